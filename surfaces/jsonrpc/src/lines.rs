//! Cuts a stream of bytes into lines, and never holds more of one than the limit.

use std::collections::VecDeque;
use std::mem;

use super::id_finder::{Found, IdFinder};

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

#[derive(Debug, PartialEq)]
pub enum Line {
    Whole(Vec<u8>),
    TooLong { limit: usize, found: Found },
}

pub struct Lines {
    limit: usize,
    current: Vec<u8>,
    /// Takes the place of `current` once a line has passed the limit.
    overflow: Option<IdFinder>,
    complete: VecDeque<Line>,
    finished: bool,
}

impl Lines {
    /// The limit counts every byte before the line feed.
    pub fn new(limit: usize) -> Self {
        Self { limit, current: Vec::new(), overflow: None, complete: VecDeque::new(), finished: false }
    }

    pub fn push(&mut self, mut bytes: &[u8]) {
        while let Some(end) = memchr::memchr(b'\n', bytes) {
            self.extend(&bytes[..end]);
            self.end_line();
            bytes = &bytes[end + 1..];
        }
        self.extend(bytes);
    }

    /// Ends the stream. Its last line needs no line feed.
    pub fn finish(&mut self) {
        self.end_line();
        self.finished = true;
    }

    pub fn is_finished(&self) -> bool {
        self.finished
    }

    /// The next line that is not blank, without a byte order mark.
    pub fn pop(&mut self) -> Option<Line> {
        self.complete.pop_front()
    }

    fn extend(&mut self, bytes: &[u8]) {
        if self.overflow.is_none() && self.current.len() + bytes.len() <= self.limit {
            self.current.extend_from_slice(bytes);
        } else {
            let finder = self.overflow.get_or_insert_default();
            finder.scan(&mem::take(&mut self.current));
            finder.scan(bytes);
        }
    }

    fn end_line(&mut self) {
        let mut line = mem::take(&mut self.current);
        if line.starts_with(BYTE_ORDER_MARK) {
            line.drain(..BYTE_ORDER_MARK.len());
        }
        if let Some(finder) = self.overflow.take() {
            self.complete.push_back(Line::TooLong { limit: self.limit, found: finder.finish() });
        } else if !line.trim_ascii().is_empty() {
            self.complete.push_back(Line::Whole(line));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_are_the_same_wherever_the_stream_is_cut() {
        let stream = "\u{feff}a\r\n\n \r\n0123456789\n01234567890\n{\"a\":\"xxxxxxxxxx\",\"id\":3}\nlast";
        let expected = [
            Line::Whole("a\r".into()),
            Line::Whole("0123456789".into()),
            Line::TooLong { limit: 10, found: Found::default() },
            Line::TooLong { limit: 10, found: Found { id: Some(3.into()), is_response: None } },
            Line::Whole("last".into()),
        ];
        for piece in 1..=stream.len() {
            let mut lines = Lines::new(10);
            for bytes in stream.as_bytes().chunks(piece) {
                lines.push(bytes);
                assert!(lines.current.len() <= 10);
            }
            lines.finish();
            assert_eq!(lines.complete, expected, "in pieces of {piece}");
        }
    }
}
