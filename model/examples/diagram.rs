//! Redraws the state diagram in `docs/lifecycle.md`.

use std::error::Error;
use std::fs;

use realm_model::diagram::{PAGE, redraw};

fn main() -> Result<(), Box<dyn Error>> {
    let page = redraw(&fs::read_to_string(PAGE)?).ok_or("docs/lifecycle.md has no mermaid block")?;
    Ok(fs::write(PAGE, page)?)
}
