//! Stands at the realm process's socket and says only what a path tells it to.

use std::collections::BTreeMap;
use std::io;
use std::os::fd::{AsFd, OwnedFd};
use std::os::unix::net::UnixListener;

use jiff::Timestamp;
use realm_core::CallId;
use realm_sandbox::{Channel, Gap, Layout, Step, Strength, Tier};

use crate::wire::{self, Aftermath, Ending, Greeting, Interrupt, Job, Notice, Recorded, Request};

/// The opening and the hello.
const OPENING_MESSAGES: usize = 2;

pub struct StandIn {
    listener: UnixListener,
    /// Each with the number of messages that it has brought.
    links: Vec<(Channel, usize)>,
    announced: Vec<Channel>,
    commands: BTreeMap<CallId, Channel>,
}

impl StandIn {
    pub fn new(layout: &Layout) -> Self {
        std::fs::create_dir_all(&layout.own).unwrap();
        let listener = realm_sandbox::system::listen(&wire::socket(layout)).unwrap();
        Self { listener, links: Vec::new(), announced: Vec::new(), commands: BTreeMap::new() }
    }

    /// Takes what has arrived, without waiting. Returns how many sessions are welcomed, and what runs.
    pub fn attend(&mut self) -> (usize, Vec<CallId>) {
        self.links.extend(self.listener.accept().map(|(socket, _)| (channel(socket.into()), 0)));
        self.links.retain_mut(|(link, messages)| is_open(serve(link, messages, &mut self.announced)));
        for mut channel in std::mem::take(&mut self.announced) {
            match channel.receive::<Job>() {
                Ok((job, _)) => {
                    let number = job.command.argv[0].to_str().unwrap().parse().unwrap();
                    self.commands.insert(CallId(number), channel);
                }
                Err(error) if error.kind() == io::ErrorKind::WouldBlock => self.announced.push(channel),
                Err(_) => {}
            }
        }
        self.commands
            .retain(|_, channel| is_open(channel.receive::<Interrupt>().and_then(|_| exit(channel))));
        let welcomed = self.links.iter().filter(|(_, messages)| *messages >= OPENING_MESSAGES);
        (welcomed.count(), self.commands.keys().copied().collect())
    }

    pub fn report(&self, gap: bool) {
        let gaps = gap.then_some(Gap::Landlock).into_iter().collect();
        let strength = Strength { tier: Tier::Namespaces, gaps, landlock_abi: 1, has_broker: true };
        self.tell(&Notice::Health { strength, since: Timestamp::now(), checkpoints: Default::default() });
    }

    pub fn fail_to_start(&self) {
        self.tell(&Notice::Failed(Step::SelfTest.failed("as the path says")));
    }

    pub fn take_down(&self) {
        self.tell(&Notice::Stopped);
    }

    /// The commands' sockets close first, which is the order that could mislead a session.
    pub fn die(&mut self) {
        self.commands.clear();
        self.links.clear();
    }

    pub fn finish(&self, call: CallId) {
        exit(&self.commands[&call]).unwrap();
    }

    /// Any descriptor will do for the terminals.
    fn tell(&self, notice: &Notice) {
        self.links[0].0.send(notice, &[self.listener.as_fd()]).unwrap();
    }
}

fn serve(link: &mut Channel, messages: &mut usize, announced: &mut Vec<Channel>) -> io::Result<()> {
    loop {
        if *messages < OPENING_MESSAGES {
            link.receive::<()>()?;
        } else {
            match link.receive()? {
                (Request::Exec, sockets) => announced.extend(sockets.into_iter().map(channel)),
                (Request::Span, mut sockets) => enclose(Channel::new(sockets.remove(0)))?,
                _ => {}
            }
        }
        *messages += 1;
        if *messages == OPENING_MESSAGES {
            link.send(&Greeting::Welcome, &[])?;
        }
    }
}

/// Answers ahead, and keeps the socket open until the write is over.
fn enclose(span: Channel) -> io::Result<()> {
    span.send(&Ok::<_, ()>(Some(1u64)), &[])?;
    span.send(&Recorded::default(), &[])?;
    std::thread::spawn(move || {
        let mut span = span;
        while span.receive::<()>().is_ok() {}
    });
    Ok(())
}

fn exit(command: &Channel) -> io::Result<()> {
    command.send(&(Ending::Exited(0), Aftermath::default()), &[])
}

fn channel(socket: OwnedFd) -> Channel {
    rustix::io::ioctl_fionbio(&socket, true).unwrap();
    Channel::new(socket)
}

fn is_open(result: io::Result<()>) -> bool {
    result.err().is_none_or(|error| error.kind() == io::ErrorKind::WouldBlock)
}
