//! Finds the workspace and Realm's own folders.

use std::ffi::OsStr;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use realm_core::{Code, Refusal};
use realm_sandbox::{Layout, resolve_existing};
use sha2::{Digest, Sha256};

use crate::Options;

#[derive(Debug, thiserror::Error)]
pub enum LayoutError {
    #[error("cannot use {0:?} as the workspace: {1}")]
    Workspace(PathBuf, io::Error),
    #[error("HOME must name a folder below the root, by its absolute path")]
    NoHome,
    #[error(
        "{0:?} is the home folder or lies above it, so it cannot be a workspace; \
         change to a project's folder, or name one with --workspace"
    )]
    AboveHome(PathBuf),
    #[error(
        "the workspace {workspace:?} overlaps {folder:?}, which commands must not reach; \
         choose another workspace, or move that folder with {variable}"
    )]
    Overlaps { workspace: PathBuf, folder: PathBuf, variable: &'static str },
}

pub fn find(options: &Options) -> Result<Layout, LayoutError> {
    let (chosen, cwd) = (options.workspace.as_deref(), options.cwd.as_path());
    let path_in = |variable: &str| options.variables.get(OsStr::new(variable)).map(PathBuf::from);
    let is_usable = |home: &PathBuf| home.is_absolute() && home.parent().is_some();
    let home_as_given =
        path_in("HOME").or_else(std::env::home_dir).filter(is_usable).ok_or(LayoutError::NoHome)?;
    let home = resolve_existing(&home_as_given);

    let start = cwd.join(realm_core::os_path::at_home(chosen.unwrap_or(cwd), &home));
    let start = start.join(".").canonicalize().map_err(|error| LayoutError::Workspace(start, error))?;
    // A repository of dotfiles in the home folder does not make all of it one project.
    let mut below_home = start.ancestors().take_while(|folder| !home.starts_with(folder));
    let workspace =
        below_home.find(|folder| chosen.is_none() && is_worktree(folder)).unwrap_or(&start).to_owned();
    if home.starts_with(&workspace) {
        return Err(LayoutError::AboveHome(workspace));
    }

    let own_folder = |variable: &'static str, default: &str| {
        // The XDG specification has relative and empty values ignored.
        let base = path_in(variable).filter(|base| base.is_absolute());
        let folder = resolve_existing(&base.unwrap_or_else(|| home.join(default)).join("realm"));
        if folder.starts_with(&workspace) || workspace.starts_with(&folder) {
            return Err(LayoutError::Overlaps { workspace: workspace.clone(), folder, variable });
        }
        Ok(folder)
    };
    let (state, config) =
        (own_folder("XDG_STATE_HOME", ".local/state")?, own_folder("XDG_CONFIG_HOME", ".config")?);
    let own = state
        .join("workspaces")
        .join(hex::encode(&Sha256::digest(workspace.as_os_str().as_encoded_bytes())[..8]));
    Ok(Layout { workspace, home, home_as_given, state, config, own })
}

pub fn check_workspace(Layout { workspace, .. }: &Layout) -> Result<(), Refusal> {
    let gone = || Refusal::new(Code::NotFound, format!("the workspace {workspace:?} was moved or deleted"));
    workspace.is_dir().then_some(()).ok_or_else(gone)
}

/// Someone else's `.git` in a shared folder such as `/tmp` must not widen the workspace.
fn is_worktree(folder: &Path) -> bool {
    let owner = |path: &Path| path.symlink_metadata().map(|it| it.uid()).ok();
    owner(&folder.join(".git"))
        .is_some_and(|git| git == rustix::process::geteuid().as_raw() || Some(git) == owner(folder))
}
