//! The engine's session with no surface before it, which all surfaces are compared with.

use std::collections::HashMap;
use std::time::Duration;

use realm_core::Outcome;
use realm_engine::Session;
use serde_json::{Value, json};
use tokio::runtime::{Builder, Runtime};
use tokio::task::JoinHandle;
use tokio::time::timeout;

use crate::{Detail, Kind, Script, Surface, World, world};

const PATIENCE: Duration = Duration::from_secs(60);

pub const DISPATCHER: Kind =
    Kind { name: "the dispatcher", detail: Detail::Whole, sayable: Script::clone, open };

struct Dispatcher {
    session: Session,
    calls: HashMap<u64, JoinHandle<Outcome>>,
    runtime: Runtime,
}

fn open(world: &World) -> Box<dyn Surface> {
    let runtime = Builder::new_multi_thread().worker_threads(1).enable_all().build().unwrap();
    let session = runtime.block_on(async { Session::open(world::options(&world.stage)) }).unwrap();
    session.start();
    Box::new(Dispatcher { session, calls: HashMap::new(), runtime })
}

impl Surface for Dispatcher {
    fn send(&mut self, _: &World, calls: &[(u64, Value)]) {
        for (number, call) in calls.iter().cloned() {
            let session = self.session.clone();
            self.calls.insert(number, self.runtime.spawn(async move { session.call(call).await }));
        }
    }

    fn receive(&mut self, world: &World, number: u64) -> Value {
        let call = self.calls.remove(&number).unwrap();
        let outcome = self.runtime.block_on(async { timeout(PATIENCE, call).await });
        let said = json!(outcome.expect("the call got no answer").unwrap()).to_string();
        serde_json::from_str(&world.hear(&said)).unwrap()
    }

    fn cancel(&mut self, _: &World, number: u64) {
        self.calls.remove(&number).unwrap().abort();
    }
}
