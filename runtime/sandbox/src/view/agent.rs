//! What an agent's profile adds to the view.

use std::os::unix::fs::MetadataExt;

use super::{DOOR, Source, View};
use crate::Extras;

impl View {
    pub(super) fn add_extras(&mut self) {
        // A file that cannot be read has also failed the loading of the grants.
        let Ok(Some(Extras { shown, links, program, .. })) = Extras::load(&self.layout) else { return };
        shown.iter().for_each(|path| self.show(path));
        for (at, target) in links {
            if !self.reveals(&at) {
                self.add(at, Source::Link(target));
            }
        }
        if let Some(program) = program.and_then(|it| self.location(it)).filter(|it| !self.reveals(it)) {
            // Behind a link, it finds the rest of its installation by its real path.
            if let Some(real) = self.resolve_on_host(&program) {
                self.show_linked_program(&real);
                if !self.reveals(&program) {
                    self.add(program, Source::Link(real));
                }
            }
        }
        if let Ok(door) = self.layout.door().metadata() {
            self.add(DOOR, Source::Shown { from: self.layout.door(), identity: (door.dev(), door.ino()) });
        }
    }
}
