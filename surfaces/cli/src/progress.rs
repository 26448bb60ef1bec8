//! A line on the terminal while work goes on, which is wiped at its end.

use std::io::{self, IsTerminal, Write};
use std::time::Duration;

#[derive(Default)]
pub struct Line {
    is_shown: bool,
}

impl Line {
    pub fn show(&mut self, text: &str) {
        self.is_shown |= io::stderr().is_terminal() && write!(io::stderr(), "\rrealm: {text}").is_ok();
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        if self.is_shown {
            let _ = write!(io::stderr(), "\r\x1b[K");
        }
    }
}

/// Counts the seconds of work that cannot tell how far it is. The work must print nothing.
pub async fn timed<T>(doing: &str, work: impl Future<Output = T>) -> T {
    let (mut work, mut line, mut seconds) = (std::pin::pin!(work), Line::default(), 0);
    loop {
        match tokio::time::timeout(Duration::from_secs(1), &mut work).await {
            Ok(done) => return done,
            Err(_) => seconds += 1,
        }
        line.show(&format!("{doing}, {seconds} s"));
    }
}
