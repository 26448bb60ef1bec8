//! Which system calls the broker sees, and where their arguments are.

use std::ffi::OsStr;
use std::net::{Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::unix::ffi::OsStrExt;

use rustix::io::Errno;

use super::{Act, Spot};
use crate::sys;

/// The positions of a folder's descriptor, if the call takes one, and of a path.
type At = (Option<usize>, usize);

#[derive(Clone, Copy)]
enum Shape {
    Open {
        at: At,
        flags: usize,
    },
    /// The flags are behind a pointer, so the filter cannot pick out the calls that write.
    OpenWithStructure,
    Create(At),
    Rename(At, At),
    RenameWithFlags,
    Remove {
        at: At,
        is_folder: bool,
    },
    RemoveWithFlags,
    Connect,
}

const CALLS: &[(i64, Shape)] = &[
    (libc::SYS_openat, Shape::Open { at: (Some(0), 1), flags: 2 }),
    (libc::SYS_openat2, Shape::OpenWithStructure),
    (libc::SYS_mkdirat, Shape::Create((Some(0), 1))),
    (libc::SYS_mknodat, Shape::Create((Some(0), 1))),
    (libc::SYS_linkat, Shape::Create((Some(2), 3))),
    (libc::SYS_symlinkat, Shape::Create((Some(1), 2))),
    (RENAMEAT, Shape::Rename((Some(0), 1), (Some(2), 3))),
    (libc::SYS_renameat2, Shape::RenameWithFlags),
    (libc::SYS_unlinkat, Shape::RemoveWithFlags),
    (libc::SYS_connect, Shape::Connect),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_open, Shape::Open { at: (None, 0), flags: 1 }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_creat, Shape::Create((None, 0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mkdir, Shape::Create((None, 0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_mknod, Shape::Create((None, 0))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_link, Shape::Create((None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_symlink, Shape::Create((None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rename, Shape::Rename((None, 0), (None, 1))),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_unlink, Shape::Remove { at: (None, 0), is_folder: false }),
    #[cfg(target_arch = "x86_64")]
    (libc::SYS_rmdir, Shape::Remove { at: (None, 0), is_folder: true }),
];

/// The libc crate does not name it for every architecture that has it.
pub(crate) const RENAMEAT: i64 = if cfg!(target_arch = "x86_64") { 264 } else { 38 };

/// An `open` is brokered if it has any of these flags.
pub(crate) const CONDITIONAL_OPENS: [i32; 3] = [libc::O_WRONLY, libc::O_RDWR, libc::O_CREAT];

/// Each call, with the position of its flags if it is an `open`.
pub(crate) fn brokered() -> impl Iterator<Item = (i64, Option<u8>)> {
    CALLS.iter().map(|(call, shape)| {
        (*call, if let Shape::Open { flags, .. } = shape { Some(*flags as u8) } else { None })
    })
}

pub(super) fn may_write(call: &libc::seccomp_notif) -> bool {
    ![libc::SYS_connect, libc::SYS_unlinkat].contains(&call.data.nr.into())
}

pub(super) fn decode(call: &libc::seccomp_notif) -> Option<Act> {
    let arguments = call.data.args;
    let spot = |(folder, path): At| {
        let path = read_path(call.pid, arguments[path]).ok()?;
        Some(Spot { folder: folder.map_or(libc::AT_FDCWD, |at| arguments[at] as i32), path })
    };
    let open = |at, flags: u64| match flags as i32 {
        flags if flags & libc::O_CREAT != 0 && flags & libc::O_EXCL != 0 => spot(at).map(Act::Create),
        flags if CONDITIONAL_OPENS.iter().any(|flag| flags & flag != 0) => spot(at).map(Act::Write),
        _ => None,
    };
    match CALLS.iter().find(|(number, _)| *number == i64::from(call.data.nr))?.1 {
        Shape::Open { at, flags } => open(at, arguments[flags]),
        Shape::OpenWithStructure => open((Some(0), 1), u64::from_ne_bytes(read(call.pid, arguments[2])?)),
        Shape::Create(at) => spot(at).map(Act::Create),
        Shape::Rename(from, to) => Some(Act::Rename { from: spot(from)?, to: spot(to)? }),
        Shape::RenameWithFlags if arguments[4] != 0 => spot((Some(2), 3)).map(Act::Create),
        Shape::RenameWithFlags => Some(Act::Rename { from: spot((Some(0), 1))?, to: spot((Some(2), 3))? }),
        Shape::Remove { at, is_folder } => Some(Act::Remove { spot: spot(at)?, is_folder }),
        Shape::RemoveWithFlags => Some(Act::Remove {
            spot: spot((Some(0), 1))?,
            is_folder: arguments[2] as i32 & libc::AT_REMOVEDIR != 0,
        }),
        Shape::Connect => {
            let whole = read::<24>(call.pid, arguments[1]).map(Vec::from);
            internet_address(&whole.or_else(|| read::<8>(call.pid, arguments[1]).map(Vec::from))?)
                .map(Act::Connect)
        }
    }
}

fn read<const BYTES: usize>(thread: u32, address: u64) -> Option<[u8; BYTES]> {
    let mut bytes = [0; BYTES];
    (sys::read_memory(thread, address, &mut bytes).ok()? == BYTES).then_some(bytes)
}

/// Page by page, since the next one may not be mapped.
pub(crate) fn read_path(thread: u32, address: u64) -> Result<std::path::PathBuf, Errno> {
    const PAGE: usize = 4096;
    let (mut bytes, mut length) = ([0; PAGE], 0);
    while length < PAGE {
        let next = address.checked_add(length as u64).ok_or(Errno::FAULT)?;
        let end = PAGE.min(length + 256.min(PAGE - next as usize % PAGE));
        length += sys::read_memory(thread, next, &mut bytes[length..end])
            .ok()
            .filter(|read| *read > 0)
            .ok_or(Errno::FAULT)?;
        if let Ok(path) = std::ffi::CStr::from_bytes_until_nul(&bytes[..length]) {
            return Ok(OsStr::from_bytes(path.to_bytes()).into());
        }
    }
    Err(Errno::NAMETOOLONG)
}

pub(crate) fn internet_address(address: &[u8]) -> Option<SocketAddr> {
    let (&[f0, f1, p0, p1, ref ipv4 @ ..], rest) = address.split_first_chunk::<8>()?;
    let ip = match i32::from(u16::from_ne_bytes([f0, f1])) {
        libc::AF_INET => Ipv4Addr::from(*ipv4).into(),
        libc::AF_INET6 => Ipv6Addr::from(*rest.first_chunk::<16>()?).to_canonical(),
        _ => return None,
    };
    Some(SocketAddr::new(ip, u16::from_be_bytes([p0, p1])))
}
