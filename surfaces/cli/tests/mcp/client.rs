//! A raw MCP client: JSON lines over a pair of sockets, which is what Node gives a server for stdio.

use std::io::{BufRead, BufReader, Write};
use std::net::Shutdown;
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::{Child, Command};
use std::time::Duration;

use serde_json::{Value, json};

const PATIENCE: Duration = Duration::from_secs(60);

pub struct Client {
    pub server: Child,
    input: UnixStream,
    output: BufReader<UnixStream>,
}

impl Client {
    pub fn spawn(mut command: Command) -> Self {
        let (input, stdin) = UnixStream::pair().unwrap();
        let (output, stdout) = UnixStream::pair().unwrap();
        input.set_write_timeout(Some(PATIENCE)).unwrap();
        output.set_read_timeout(Some(PATIENCE)).unwrap();
        let server = command.stdin(OwnedFd::from(stdin)).stdout(OwnedFd::from(stdout)).spawn().unwrap();
        Self { server, input, output: BufReader::with_capacity(1 << 18, output) }
    }

    /// Shakes hands and returns the server's side of it.
    pub fn initialize(&mut self, version: &str) -> Value {
        let mut reply = self.ask(&initialize(version));
        assert!(reply["result"].is_object(), "{reply}");
        self.send(&json!({"jsonrpc": "2.0", "method": "notifications/initialized"}));
        reply["result"].take()
    }

    /// Sends a request, and expects the very next message to answer it.
    pub fn ask(&mut self, request: &Value) -> Value {
        self.send(request);
        let reply = self.receive();
        assert_eq!(reply["id"], request["id"], "{reply}");
        reply
    }

    pub fn send(&mut self, message: &Value) {
        self.send_bytes(format!("{message}\n").as_bytes());
    }

    pub fn send_bytes(&mut self, bytes: &[u8]) {
        self.input.write_all(bytes).unwrap();
    }

    pub fn receive(&mut self) -> Value {
        parse(&self.receive_line().expect("the server closed its output"))
    }

    pub fn receive_line(&mut self) -> Option<Vec<u8>> {
        let mut line = Vec::new();
        let count = self.output.read_until(b'\n', &mut line).expect("the server did not answer");
        (count > 0).then_some(line)
    }

    /// Closes the server's input, and returns all that it still says before it exits with success.
    pub fn finish(mut self) -> Vec<Value> {
        self.input.shutdown(Shutdown::Write).unwrap();
        let rest = std::iter::from_fn(|| self.receive_line()).map(|line| parse(&line)).collect();
        let status = self.server.wait().unwrap();
        assert!(status.success(), "the server ended with {status}");
        rest
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        let _ = self.server.kill();
        let _ = self.server.wait();
    }
}

/// Fails on anything but a JSON-RPC message, so every test also checks that stdout carries nothing else.
pub fn parse(line: &[u8]) -> Value {
    let message: Value = serde_json::from_slice(line).unwrap();
    assert_eq!(message["jsonrpc"], "2.0", "{message}");
    message
}

pub fn request(id: impl Into<Value>, method: &str, params: Value) -> Value {
    json!({"jsonrpc": "2.0", "id": id.into(), "method": method, "params": params})
}

pub fn initialize(version: &str) -> Value {
    let client = json!({"name": "realm-test", "version": "0"});
    request(0, "initialize", json!({"protocolVersion": version, "capabilities": {}, "clientInfo": client}))
}

pub fn tool_call(id: impl Into<Value>, name: &str, arguments: Value) -> Value {
    request(id, "tools/call", json!({"name": name, "arguments": arguments}))
}

/// A figure of the process's memory in KiB, from a file such as `status` or `smaps_rollup`.
pub fn memory_kib(pid: u32, file: &str, field: &str) -> u64 {
    let text = std::fs::read_to_string(format!("/proc/{pid}/{file}")).unwrap();
    let value = text.lines().find_map(|line| line.strip_prefix(field)?.strip_prefix(':')).unwrap();
    value.trim_end_matches("kB").trim().parse().unwrap()
}
