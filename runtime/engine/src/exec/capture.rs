//! Keeps a stream's head and tail for the result, and the whole of a long one in a file.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{self, Write};

use realm_sandbox::Layout;
use tokio::sync::watch;

use crate::output::{self, MAX_FILE_BYTES};

const HEAD_BYTES: usize = 32 << 10;
const TAIL_BYTES: usize = 32 << 10;
const PROGRESS_BYTES: usize = 200;

/// How far a command has come.
#[derive(Clone, Debug, Default)]
pub struct Progress {
    /// Its output so far.
    pub bytes: u64,
    pub last_line: String,
}

/// Hears a command's output as it comes. The command waits while it does.
pub type Listener = Box<dyn Fn(&[u8]) + Send + Sync>;

impl Progress {
    pub fn listener(progress: watch::Sender<Self>) -> Listener {
        Box::new(move |chunk| {
            let end = String::from_utf8_lossy(&chunk[chunk.len().saturating_sub(PROGRESS_BYTES)..]);
            progress.send_modify(|progress| {
                progress.bytes += chunk.len() as u64;
                if let Some(line) = end.rsplit(['\n', '\r']).find(|line| !line.trim().is_empty()) {
                    progress.last_line = line.replace(char::is_control, " ");
                }
            });
        })
    }
}

pub struct Capture<'a> {
    layout: &'a Layout,
    file_name: String,
    listener: Option<&'a Listener>,
    head: Vec<u8>,
    tail: VecDeque<u8>,
    total: u64,
    /// Present once the stream has outgrown its head and tail.
    whole: Option<io::Result<(File, String)>>,
}

pub struct Captured {
    pub text: String,
    pub is_truncated: bool,
    pub path: Option<String>,
}

impl<'a> Capture<'a> {
    pub fn new(layout: &'a Layout, file_name: String, listener: Option<&'a Listener>) -> Self {
        Self { layout, file_name, listener, head: Vec::new(), tail: VecDeque::new(), total: 0, whole: None }
    }

    /// A full disk costs the file, and never the command.
    pub fn push(&mut self, chunk: &[u8]) -> io::Result<()> {
        if let Some(listener) = self.listener.filter(|_| !chunk.is_empty()) {
            listener(chunk);
        }

        self.total += chunk.len() as u64;
        if self.total > MAX_FILE_BYTES {
            let problem =
                format!("it printed more than {} GiB; send such output to a file", MAX_FILE_BYTES >> 30);
            return Err(io::Error::new(io::ErrorKind::FileTooLarge, problem));
        }
        if self.total > (HEAD_BYTES + TAIL_BYTES) as u64 {
            let whole = self.whole.take().unwrap_or_else(|| self.begin_file());
            self.whole =
                Some(whole.and_then(|(mut file, path)| file.write_all(chunk).map(|()| (file, path))));
        }
        let (to_head, to_tail) = chunk.split_at(chunk.len().min(HEAD_BYTES - self.head.len()));
        self.head.extend(to_head);
        self.tail.extend(to_tail);
        self.tail.drain(..self.tail.len().saturating_sub(TAIL_BYTES));
        Ok(())
    }

    pub fn finish(mut self) -> Captured {
        let tail = self.tail.make_contiguous();
        let Some(whole) = self.whole else {
            self.head.extend_from_slice(tail);
            return Captured {
                text: String::from_utf8_lossy(&self.head).into(),
                is_truncated: false,
                path: None,
            };
        };
        let kept = match &whole {
            Ok((_, path)) => format!("the whole is in {path}"),

            Err(error) => format!("the whole could not be kept: {error}"),
        };
        // The cuts may fall inside a character.
        let (head, tail) = (String::from_utf8_lossy(&self.head), String::from_utf8_lossy(tail));
        let (head, tail) = (head.trim_end_matches('\u{fffd}'), tail.trim_start_matches('\u{fffd}'));
        let text = format!("{head}\n[realm: output truncated, {} bytes in all; {kept}]\n{tail}", self.total);
        Captured { text, is_truncated: true, path: whole.ok().map(|(_, path)| path) }
    }

    fn begin_file(&mut self) -> io::Result<(File, String)> {
        let (mut file, path) = output::create(self.layout, &self.file_name)?;
        file.write_all(&self.head)?;
        file.write_all(self.tail.make_contiguous())?;
        Ok((file, path))
    }
}
