//! Has an agent load Realm's plugin in a way that the workspace cannot undo.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::profile::Plugin;
use crate::session::Context;

impl Plugin {
    /// Changes the arguments after the program's name. Returns what the agent must see, or `None` if the plugin is
    /// not installed.
    pub fn load(&self, arguments: &mut Vec<OsString>, context: &Context, cwd: &Path) -> Option<Vec<PathBuf>> {
        let mut rest = arguments.clone();
        let named = self.take_extensions(&mut rest, cwd);
        let is_plugin =
            |folder: &Path| folder.join(&self.entry).is_file() && folder.join("tools.json").is_file();
        let plugin_of = |path: &Path| {
            path.canonicalize().ok()?.ancestors().take(4).find(|it| is_plugin(it)).map(Path::to_owned)
        };
        let installed = context.layout.home.join(&self.folder);
        let folder = named.iter().chain([&installed, &context.program]).find_map(|path| plugin_of(path))?;
        let others = named.into_iter().filter(|path| plugin_of(path).is_none());
        let files: Vec<_> = [folder.join(&self.entry)].into_iter().chain(others).collect();
        *arguments =
            files.iter().flat_map(|file| [self.option.clone().into(), file.into()]).chain(rest).collect();
        Some([folder].into_iter().chain(files).collect())
    }

    fn take_extensions(&self, arguments: &mut Vec<OsString>, cwd: &Path) -> Vec<PathBuf> {
        let names_one = |option: &str| self.option == option || self.replaces.iter().any(|it| it == option);
        let (mut words, mut named) = (std::mem::take(arguments).into_iter(), Vec::new());
        while let Some(word) = words.next() {
            match word.to_str().map(|word| word.split_once('=').ok_or(word)) {
                Some(Err("--")) => arguments.extend([word].into_iter().chain(&mut words)),
                Some(Ok((option, value))) if names_one(option) => named.push(cwd.join(value)),
                Some(Err(option)) if names_one(option) => {
                    named.extend(words.next().map(|value| cwd.join(value)))
                }
                _ => arguments.push(word),
            }
        }
        named
    }
}
