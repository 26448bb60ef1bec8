//! Sends a surface the very lines that its host sent, and expects the very lines that it answered.

use serde_json::{Value, json};

use super::{Entry, Meaning, Protocol, Transcript, content, frame_of, line_of};
use crate::client::Client;
use crate::runner::{Runner, poll};
use crate::surfaces::POLL;
use crate::surfaces::jsonrpc::{Dialect, Replies};
use crate::{Detail, Observed, Step, World, hosts};

/// Characters before a difference.
const CONTEXT: usize = 100;

impl Transcript {
    /// Names the first line that differs.
    pub fn replay(&self, world: World) -> Result<(), String> {
        match self.dialect() {
            Some(dialect) => self.replay_lines(dialect, world),
            None if self.protocol == Protocol::Omp => self.replay_in_omp(world),
            None => Ok(()),
        }
    }

    fn replay_lines(&self, dialect: Dialect, world: World) -> Result<(), String> {
        let mut runner = Runner::new(world);
        let mut server = None;
        let mut has_cancelled = false;
        for (index, entry) in self.entries.iter().enumerate() {
            let world = &runner.world;
            match (entry, &mut server) {
                (Entry::Step(Step::Open), _) => {
                    let command = world.realm(&[if dialect == Dialect::Acp { "acp" } else { "mcp" }]);
                    server = Some(Replies::new(Client::spawn(command)));
                }
                (Entry::Host(frame), Some(server)) => {
                    let line = line_of(&world.normaliser.localise(frame.clone())) + "\n";
                    server.client.send_bytes(line.as_bytes());
                    has_cancelled = matches!(self.meaning(entry), Some(Meaning::Cancel(_)));
                }
                (Entry::Realm(frame), Some(server)) if content(frame).get("method").is_none() => {
                    let line = server.line(world, &content(frame)["id"]);
                    same_line(index, &world.normaliser.normalise(frame_of(&line)), frame)?;
                }
                (Entry::Step(Step::Settle(standing)), Some(server)) => runner.settle(true, |world| {
                    poll(*standing, || {
                        server.client.send(&self.poll_request(dialect));
                        dialect.outcome(&server.frame(world, POLL)).unwrap()["ok"].clone()
                    })
                }),
                (Entry::Step(step), _) => runner.take(step),
                _ => {}
            }
            // A cancellation has no reply to wait for, but it has an audit entry.
            if std::mem::take(&mut has_cancelled) && self.end().is_some() {
                runner.world.new_audit_entries();
            }
        }
        self.end().map_or(Ok(()), |end| {
            let shown = |run: &Observed| Observed { audit: Vec::new(), ..run.clone() };
            shown(&runner.finish()).agrees_with(&shown(end), Detail::Whole)
        })
    }

    /// With what the host put in `_meta`, which is where a host without a handshake names its revision.
    fn poll_request(&self, dialect: Dialect) -> Value {
        let mut request = dialect.call(POLL, &json!({"status": {}}));
        let mut frames = self.entries.iter().filter_map(Entry::frame);
        if let Some(meta) =
            frames.find_map(|frame| frame.pointer("/params/_meta")).filter(|_| dialect == Dialect::Mcp)
        {
            request["params"]["_meta"] = meta.clone();
        }
        request
    }

    /// The plugin lives inside its host, so the host is given the same turns again and recorded again.
    fn replay_in_omp(&self, world: World) -> Result<(), String> {
        let again = hosts::OMP_PLUGIN.record(&self.script(), world);
        let (lines, recorded) = (again.in_call_order(), self.in_call_order());
        lines
            .iter()
            .zip(&recorded)
            .enumerate()
            .try_for_each(|(index, (line, recorded))| same_line(index, line, recorded))?;
        // Whether a call met OMP's early gate is up to the machine, so the audit log's gist must do.
        let ends = again.end().zip(self.end());
        ends.map_or(Ok(()), |(now, recorded)| now.agrees_with(recorded, Detail::Part))
    }

    /// Which of several calls ended first is chance.
    fn in_call_order(&self) -> Vec<Value> {
        let mut entries = self.entries.clone();
        for run in entries.chunk_by_mut(|one, next| matches!((one, next), (Entry::Realm(_), Entry::Realm(_))))
        {
            run.sort_by_key(|entry| entry.frame().and_then(|frame| frame["id"].as_u64()));
        }
        entries
            .iter()
            .map(|entry| if let Entry::End(_) = entry { json!("end") } else { json!(entry) })
            .collect()
    }
}

/// A tool listing is one very long line, so only the place of the difference is shown.
fn same_line(index: usize, said: &Value, recorded: &Value) -> Result<(), String> {
    let (said, recorded, number) = (line_of(said), line_of(recorded), index + 2);
    if said == recorded {
        return Ok(());
    }
    let shared = said.chars().zip(recorded.chars()).take_while(|(one, other)| one == other).count();
    let [said, recorded] = [said, recorded]
        .map(|line| String::from_iter(line.chars().skip(shared.saturating_sub(CONTEXT)).take(3 * CONTEXT)));
    Err(format!("line {number} differs:\n  now      {said}\n  recorded {recorded}"))
}
