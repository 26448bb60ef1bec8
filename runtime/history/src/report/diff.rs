//! `realm diff`, in the unified format.

use std::io::{self, Write};
use std::path::Path;
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use realm_core::{Refusal, printable};
use similar::{ChangeTag, TextDiff};

use super::{describe, numbers};
use crate::git;
use crate::store::Store;
use crate::timeline::{Selection, Timeline, left_out_of, net_changes};
use crate::version::{Change, Version};

const MAX_COMPARED_BYTES: u64 = 4 << 20;
/// After it the diff is still right, but may be longer than it need be.
const PATIENCE: Duration = Duration::from_millis(500);

pub struct DiffStyle {
    pub is_coloured: bool,
    /// Whether a file with this path and content is shaped like a credential.
    pub is_secret: fn(&Path, &[u8]) -> bool,
}

struct Printer<'a> {
    out: &'a mut dyn Write,
    style: &'a DiffStyle,
}

pub fn diff(
    folder: &Path,
    selection: &Selection,
    style: &DiffStyle,
    out: &mut dyn Write,
) -> io::Result<Result<(), Refusal>> {
    let timeline = Timeline::read(folder)?;
    let steps = match timeline.select(selection) {
        Ok(steps) => steps,
        Err(refusal) => return Ok(Err(refusal)),
    };
    let (store, batches, mut printer) =
        (Store::open(folder)?, timeline.batches_of(&steps), Printer { out, style });
    for (number, step) in steps.iter().filter_map(|number| timeline.steps.get_key_value(number)) {
        printer.line(AnsiColor::Yellow.on_default(), &format!("# {number}: {}", step.summary()))?;
    }
    let others = batches
        .iter()
        .flat_map(|batch| batch.steps.iter().chain(&batch.jobs))
        .filter(|it| !steps.contains(it));
    let others: std::collections::BTreeSet<_> = others.copied().collect();
    if !others.is_empty() {
        printer.note(&format!("call {} ran too, so who made these changes is not known", numbers(others)))?;
    }
    let changes = net_changes(&batches);
    for name in left_out_of(&changes, &batches).keys() {
        printer.note(&format!("{name} changed, and is left out of checkpoints"))?;
    }
    let (in_git, changes): (Vec<_>, Vec<_>) = changes.into_iter().partition(|it| git::is_inside(&it.path));
    describe(&in_git).iter().try_for_each(|line| printer.note(&format!("{} {}", line.change, line.path)))?;
    changes
        .iter()
        .filter(|it| it.left_out().is_none())
        .try_for_each(|change| printer.file(&store, change))
        .map(Ok)
}

impl Printer<'_> {
    fn file(&mut self, store: &Store, change: &Change) -> io::Result<()> {
        let (name, bold) = (change.name(), Style::new().bold());
        self.line(bold, &format!("diff --git a/{name} b/{name}"))?;
        match (change.before, change.after) {
            (None, Some(new)) => self.line(bold, &format!("new file mode {:06o}", new.mode))?,
            (Some(old), None) => self.line(bold, &format!("deleted file mode {:06o}", old.mode))?,
            (Some(old), Some(new)) if old.mode != new.mode => {
                self.line(bold, &format!("old mode {:06o}", old.mode))?;
                self.line(bold, &format!("new mode {:06o}", new.mode))?;
            }
            _ => {}
        }
        let sides = [change.before, change.after];
        let sizes = sides.map(|side| side.map_or(0, |it| it.size));
        if sizes == [0, 0]
            || change.before.zip(change.after).is_some_and(|(old, new)| old.differs_at_most_in_mode(&new))
        {
            return Ok(());
        }
        let unshown = |why: &str| format!("{why}: {} bytes before, {} after", sizes[0], sizes[1]);
        if sizes.iter().any(|size| *size > MAX_COMPARED_BYTES) {
            return self.note(&unshown("too large to show"));
        }
        let content = |side: Option<Version>| side.map_or(Ok(Vec::new()), |it| store.content(&it));
        let contents = match (content(change.before), content(change.after)) {
            (Ok(old), Ok(new)) => [old, new],
            (Err(error), _) | (_, Err(error)) => return self.note(&error.to_string()),
        };
        if contents.iter().any(|it| !it.is_empty() && (self.style.is_secret)(&change.path, it)) {
            return self.note(&unshown("shaped like a credential"));
        }
        if contents.iter().any(|it| it.contains(&0)) {
            return self.note(&unshown("binary"));
        }
        let header =
            |side: Option<Version>, prefix| side.map_or("/dev/null".into(), |_| format!("{prefix}/{name}"));
        self.line(bold, &format!("--- {}", header(change.before, "a")))?;
        self.line(bold, &format!("+++ {}", header(change.after, "b")))?;
        self.hunks(&String::from_utf8_lossy(&contents[0]), &String::from_utf8_lossy(&contents[1]))
    }

    fn hunks(&mut self, old: &str, new: &str) -> io::Result<()> {
        let diff = TextDiff::configure().timeout(PATIENCE).diff_lines(old, new);
        for hunk in diff.unified_diff().iter_hunks() {
            self.line(AnsiColor::Cyan.on_default(), &hunk.header().to_string())?;
            for change in hunk.iter_changes() {
                let style = match change.tag() {
                    ChangeTag::Delete => AnsiColor::Red.on_default(),
                    ChangeTag::Insert => AnsiColor::Green.on_default(),
                    ChangeTag::Equal => Style::new(),
                };
                self.line(style, &format!("{}{}", change.tag(), change.value().trim_end_matches('\n')))?;
                if change.missing_newline() {
                    self.line(Style::new(), "\\ No newline at end of file")?;
                }
            }
        }
        Ok(())
    }

    fn note(&mut self, text: &str) -> io::Result<()> {
        self.line(Style::new().dimmed(), &format!("# {text}"))
    }

    /// Tabs, and the carriage return that ends a line, cannot hide anything.
    fn line(&mut self, style: Style, text: &str) -> io::Result<()> {
        let style = if self.style.is_coloured { style } else { Style::new() };
        let (text, ending) = text.strip_suffix('\r').map_or((text, ""), |text| (text, "\r"));
        let shown: Vec<_> = text.split('\t').map(printable).collect();
        writeln!(self.out, "{style}{}{style:#}{ending}", shown.join("\t"))
    }
}
