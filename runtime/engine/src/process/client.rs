//! Serves one session's connection.

use std::fs::File;
use std::io::{self, Write};
use std::os::fd::OwnedFd;
use std::rc::Rc;

use realm_sandbox::Channel;
use realm_sandbox::environment::Environment;
use tokio::task::spawn_local;

use super::job;
use super::realm::{Client, End};
use crate::exec::Stream;
use crate::wire::{Greeting, Hello, Notice, Opening, Request, VERSION};

pub async fn greet(client: Client) -> io::Result<()> {
    let Client { realm, channel } = &client;
    match channel.receive().await?.0 {
        Opening::Down => {
            realm.end(End::ByUser);
            // The connection closes with the process, which is the answer.
            std::mem::forget(client.channel);
            Ok(())
        }
        Opening::Attach { version } if version != VERSION && realm.uses() > 1 => {
            channel.send(&Greeting::OtherVersion(VERSION.into()), &[]).await
        }
        Opening::Attach { version } if version != VERSION || !realm.is_sound() => {
            realm.end(End::Quietly);
            channel.send(&Greeting::TryAgain, &[]).await
        }
        Opening::Attach { .. } => {
            let (hello, _): (Hello, _) = channel.receive().await?;
            channel.send(&Greeting::Welcome, &[]).await?;
            attend(client, hello.env).await
        }
    }
}

/// Returns when the session hangs up.
pub async fn attend(client: Client, env: Environment) -> io::Result<()> {
    let Client { realm, channel } = &client;
    let env = Rc::new(env);
    realm.subscribe(&client);
    channel
        .send(
            &Notice::Health { gap: realm.sandbox.gap.clone(), since: realm.since },
            &[realm.sandbox.terminals()],
        )
        .await?;
    loop {
        let (request, attached) = channel.receive().await?;
        let mut attached = attached.into_iter();
        match (request, attached.next()) {
            (Request::Accept, _) => realm.is_accepted.set(true),
            (Request::Pin, _) => realm.is_pinned.set(true),
            (Request::Exec, Some(socket)) => {
                spawn_local(job::run(realm.begin_use(), Channel::new(socket).into_async()?, Rc::clone(&env)));
            }
            (Request::Relay { limit }, Some(source)) => {
                drop(spawn_local(relay(source, attached.next().map(File::from), limit)))
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

/// Reads to the end whatever becomes of the file, so that the writer never blocks.
async fn relay(source: OwnedFd, mut file: Option<File>, mut room: u64) -> io::Result<()> {
    let keep = |chunk: &[u8]| {
        let kept = &chunk[..room.min(chunk.len() as u64) as usize];
        room -= kept.len() as u64;
        file = file.take().and_then(|mut file| file.write_all(kept).ok().map(|()| file));
        if kept.len() < chunk.len()
            && let Some(mut file) = file.take()
        {
            let _ = writeln!(file, "\n[realm: the log is full, and later output is dropped]");
        }
        Ok(())
    };
    Stream::new(source)?.pump(keep).await
}
