//! Which branches a git command acts on. The repository is read as files, and git is never run.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::shell::{Invocation, UNKNOWN};
use crate::site::{open_plain, read_text};
use crate::words::among;

const MAX_BYTES: u64 = 1 << 20;
/// A branch is a file.
const MAX_NAME_BYTES: usize = realm_core::os_path::MAX_BYTES;
/// Stands for every branch.
const ALL: &str = "*";

pub fn acts_on(git: &Invocation, branches: &[String]) -> bool {
    let is_named = |branch: &String| {
        let branch = branch.to_lowercase();
        branch == ALL || branches.iter().any(|it| fast_glob::glob_match(it, &branch))
    };
    targets(git).iter().any(is_named)
}

fn targets(git: &Invocation) -> Vec<String> {
    let operands: Vec<_> = git.words.iter().skip(1).map(|word| word.written.as_str()).collect();
    let current = || git.branch.as_deref().map(String::from).or_else(|| current_branch(&git.cwd));
    if git.is("git branch") || git.is("git checkout") || git.is("git switch") {
        return operands.into_iter().map(String::from).collect();
    }
    if !git.is("git push") {
        let rebased = operands.get(1).filter(|_| git.is("git rebase") && !git.has("--onto"));
        return rebased.map(|it| (*it).into()).or_else(current).into_iter().collect();
    }
    match operands.get(1..).unwrap_or_default() {
        _ if git.has("--all --branches") => vec![ALL.into()],
        [] if git.has("--tags") => Vec::new(),
        [] => current().into_iter().collect(),
        refspecs => {
            let destination = |refspec: &&str| match refspec.rsplit(':').next()?.trim_start_matches('+') {
                "HEAD" | "@" => current(),
                name => Some(name.trim_start_matches("refs/heads/").into()),
            };
            refspecs.iter().filter_map(destination).collect()
        }
    }
}

pub fn switched_to(invocation: &Invocation) -> Option<Arc<str>> {
    let switches = (invocation.is("git checkout") && !invocation.has("--")) || invocation.is("git switch");
    let name = &invocation.words.get(1).filter(|it| switches && it.written.len() <= MAX_NAME_BYTES)?.written;
    let is_file = !invocation.has("-b --create") && (name == "." || invocation.cwd.join(name).is_file());
    (!is_file).then(|| if among(name, "- HEAD") { UNKNOWN } else { name }.into())
}

pub fn current_branch(folder: &Path) -> Option<String> {
    let repository = git_folder(folder)?;
    let head = match read_text(&repository.join("HEAD"), MAX_BYTES).ok()?.trim().strip_prefix("ref: ")? {
        "refs/heads/.invalid" => head_in_tables(&repository.join("reftable"))?,
        head => head.into(),
    };
    Some(head.strip_prefix("refs/heads/")?.into())
}

/// The reftable format. The newest table that has HEAD counts, and its records are sorted, so HEAD is near its start.
fn head_in_tables(folder: &Path) -> Option<String> {
    const SYMBOLIC: u8 = 3;
    // No prefix in common with the name before, and then the length of this one beside the record's kind.
    let is_head = |start: &[u8]| matches!(start, [0, kind, b'H', b'E', b'A', b'D'] if kind >> 3 == 4);
    let record = read_text(&folder.join("tables.list"), MAX_BYTES).ok()?.lines().rev().find_map(|table| {
        let mut bytes = Vec::new();
        open_plain(&folder.join(table)).ok()?.take(2 * MAX_NAME_BYTES as u64).read_to_end(&mut bytes).ok()?;
        Some(bytes.split_off(bytes.windows(6).position(is_head)?))
    })?;
    let mut rest = record.get(6..).filter(|_| record[1] & 7 == SYMBOLIC)?;
    let (_update, length) = (take_number(&mut rest)?, take_number(&mut rest)?);
    String::from_utf8(rest.get(..length)?.into()).ok()
}

fn take_number(bytes: &mut &[u8]) -> Option<usize> {
    let digits = bytes.split_off(..=bytes.iter().take(8).position(|byte| byte & 0x80 == 0)?)?;
    digits.iter().map(|byte| usize::from(byte & 0x7f)).reduce(|high, low| (high + 1) << 7 | low)
}

fn git_folder(folder: &Path) -> Option<PathBuf> {
    let entry = folder.ancestors().map(|it| it.join(".git")).find(|it| it.exists())?;
    match read_text(&entry, MAX_BYTES) {
        Ok(link) => Some(entry.parent()?.join(link.trim().strip_prefix("gitdir: ")?)),
        Err(_) => Some(entry),
    }
}
