//! Process 1 of OMP's namespaces: `realm-omp-rig MODEL_SOCKET PROGRAM [ARGUMENT]...`.
//!
//! It brings loopback up, hands the test a listener on it, and runs the program.

use std::io::{self, IoSlice};
use std::mem::MaybeUninit;
use std::net::{Ipv4Addr, TcpListener};
use std::os::fd::AsFd;
use std::os::unix::net::UnixStream;
use std::process::{Command, ExitCode};

use rustix::net::{AddressFamily, SendAncillaryBuffer, SendAncillaryMessage, SendFlags, SocketType};
use rustix::process::{Pid, WaitOptions};

fn main() -> io::Result<ExitCode> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let ([socket, program, arguments @ ..], 1) = (&arguments[..], std::process::id()) else {
        return Err(io::Error::other("only the rig starts this, in namespaces of its own"));
    };
    raise_loopback()?;
    rustix::thread::clear_ambient_capability_set()?;

    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, realm_omp_rig::MODEL_PORT))?;
    let (mut space, listeners) =
        ([MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))], [listener.as_fd()]);
    let mut attached = SendAncillaryBuffer::new(&mut space);
    attached.push(SendAncillaryMessage::ScmRights(&listeners));
    let test = UnixStream::connect(socket)?;
    rustix::net::sendmsg(test, &[IoSlice::new(b"!")], &mut attached, SendFlags::empty())?;

    let child = Pid::from_child(&Command::new(program).args(arguments).spawn()?);
    loop {
        if let Some((_, status)) = rustix::process::wait(WaitOptions::empty())?.filter(|it| it.0 == child) {
            return Ok(ExitCode::from(status.exit_status().unwrap_or(128) as u8));
        }
    }
}

/// One `RTM_NEWLINK` request that sets `IFF_UP` on interface 1; see rtnetlink(7).
fn raise_loopback() -> io::Result<()> {
    let (length, new_link, request, loopback, up) = (32u32, 16u16, 1u16, 1u32, 1u32);
    let header =
        [&length.to_ne_bytes()[..], &new_link.to_ne_bytes(), &request.to_ne_bytes(), &[0; 8]].concat();
    let link = [0, loopback, up, up].map(u32::to_ne_bytes).concat();
    let socket = rustix::net::socket(AddressFamily::NETLINK, SocketType::RAW, None)?;
    rustix::net::send(socket, &[header, link].concat(), SendFlags::empty())?;
    Ok(())
}
