//! The little that history knows of git's files. It never runs git.

use std::path::Path;

/// An absolute path lies in a linked worktree's repository.
pub fn is_inside(path: &Path) -> bool {
    path.is_absolute() || path.iter().any(|name| name == ".git")
}

pub fn is_object(path: &Path) -> bool {
    let names = path.iter().skip_while(|name| path.is_relative() && *name != ".git");
    // A branch may be called `objects/x`.
    names.take_while(|name| *name != "refs" && *name != "logs").any(|name| name == "objects")
}

pub fn is_index(path: &Path) -> bool {
    path.ends_with("index") && is_inside(path)
}

/// `git status` rewrites the index only to note file times. That is no change to anyone.
pub fn stage_the_same(one: &[u8], other: &[u8]) -> bool {
    // The index does not say whether its hashes are SHA-1 or SHA-256.
    [20, 32].into_iter().any(|hash_bytes| {
        staged(one, hash_bytes).is_some_and(|parts| Some(parts) == staged(other, hash_bytes))
    })
}

/// An index without its file times and caches, by git's `gitformat-index`.
fn staged(index: &[u8], hash_bytes: usize) -> Option<Vec<&[u8]>> {
    let number =
        |bytes: &[u8], at: usize| Some(u32::from_be_bytes(*bytes.get(at..)?.first_chunk()?) as usize);
    let (version, count) = (number(index.strip_prefix(b"DIRC")?, 0)?, number(index, 8)?);
    let (mut rest, mut parts) = (index.get(12..)?, Vec::new());
    for _ in 0..count {
        let flags_at = 40 + hash_bytes;
        let mut name_at = flags_at + if rest.get(flags_at)? & 0x40 == 0 { 2 } else { 4 };
        if version == 4 {
            name_at += rest.get(name_at..)?.iter().position(|byte| byte & 0x80 == 0)? + 1;
        }
        let name_end = name_at + rest.get(name_at..)?.iter().position(|byte| *byte == 0)?;
        parts.extend([&rest[24..28], &rest[40..name_end]]);
        rest = rest.get(if version == 4 { name_end + 1 } else { (name_end + 8) & !7 }..)?;
    }
    while rest.len() != hash_bytes {
        let (extension, after) = rest.split_at_checked(8 + number(rest, 4)?)?;
        // One with a capital letter is a cache, but for the record of resolved conflicts.
        parts.extend(Some(extension).filter(|it| !it[0].is_ascii_uppercase() || it.starts_with(b"REUC")));
        rest = after;
    }
    Some(parts)
}
