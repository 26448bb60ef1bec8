//! Serves one session's connection.

use std::fs::File;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use realm_sandbox::{AsyncChannel, Channel};
use tokio::task::spawn_local;

use super::realm::{Client, End, Use};
use super::{job, span};
use crate::exec::pass_on_for_good;
use crate::wire::{Greeting, Hello, Notice, Opening, Request, VERSION};

/// How long a new session waits to hear whether checkpoints work again.
const RETRY_PATIENCE: Duration = Duration::from_secs(1);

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
            attend(client, hello).await
        }
    }
}

/// Returns when the session hangs up.
pub async fn attend(client: Client, hello: Hello) -> io::Result<()> {
    let Client { realm, channel } = &client;
    let hello = Rc::new(hello);
    realm.subscribe(&client);
    let mut standing = realm.historian.standing.subscribe();
    if standing.borrow().failure.is_some() {
        let _ = tokio::time::timeout(RETRY_PATIENCE, spawn_local(Rc::clone(&realm.historian).retry())).await;
    }
    let health = |checkpoints| Notice::Health {
        strength: realm.sandbox.strength.clone(),
        since: realm.since,
        checkpoints,
    };
    let first = health(standing.borrow_and_update().clone());
    channel.send(&first, &[realm.sandbox.terminals()]).await?;
    loop {
        let (request, attached) = tokio::select! {
            biased;
            Ok(()) = standing.changed() => {
                let notice = health(standing.borrow_and_update().clone());
                // A session that has left may still have requests waiting here, as `realm up` does.
                let _ = channel.send(&notice, &[]).await;
                continue;
            }
            received = channel.receive() => received?,
        };
        let mut attached = attached.into_iter();
        match (request, attached.next()) {
            (Request::Accept, _) => realm.is_accepted.set(true),
            (Request::Pin, _) => realm.is_pinned.set(true),
            (Request::Reload, Some(socket)) => {
                spawn_local(reload(realm.begin_use(), Channel::new(socket).into_async()?, Rc::clone(&hello)));
            }
            (Request::Exec, Some(socket)) => {
                spawn_local(job::run(
                    realm.begin_use(),
                    Channel::new(socket).into_async()?,
                    Rc::clone(&hello),
                ));
            }
            (Request::Span, Some(socket)) => {
                spawn_local(span::enclose(realm.begin_use(), Channel::new(socket).into_async()?));
            }
            (Request::Undo, Some(socket)) => {
                spawn_local(span::undo(realm.begin_use(), Channel::new(socket).into_async()?));
            }
            (Request::Relay { limit }, Some(source)) => {
                let target = attached.next().map(File::from);
                std::thread::Builder::new().spawn(move || pass_on_for_good(source.into(), target, limit))?;
            }
            _ => return Err(io::ErrorKind::InvalidData.into()),
        }
    }
}

async fn reload(realm: Use, answer: AsyncChannel, launcher: Rc<Hello>) -> io::Result<()> {
    let done = async { realm.sandbox.prepare(&launcher.env).await.and(realm.sandbox.publish().await) };
    let done = done.await.map_err(|error| error.to_string());
    realm.historian.grants_changed().await;
    answer.send(&done, &[]).await
}
