//! When a running call reports progress.

use std::time::Duration;

use realm_engine::Progress;
use tokio::sync::watch;
use tokio::time::{Instant, sleep, timeout};

/// The least time before a report, so that quick calls make none and chatty ones few.
const THROTTLE: Duration = Duration::from_millis(200);
/// The most time before a report, so that a client's timer does not give up on a silent command.
const HEARTBEAT: Duration = Duration::from_secs(2);

pub struct Reports {
    output: watch::Receiver<Progress>,
    began: Instant,
}

#[derive(Debug, PartialEq)]
pub struct Report {
    /// MCP wants a number that rises with every report, which the size of the output does not.
    pub seconds: f64,
    pub message: String,
}

impl Reports {
    pub fn new(output: watch::Receiver<Progress>) -> Self {
        Self { output, began: Instant::now() }
    }

    pub async fn next(&mut self) -> Report {
        sleep(THROTTLE).await;
        // However the wait ends, with output, silence or a closed channel, a report is due.
        let _ = timeout(HEARTBEAT - THROTTLE, self.output.changed()).await;
        let message = match &*self.output.borrow_and_update() {
            Progress { bytes: 0, .. } => "no output yet".into(),
            Progress { bytes, last_line } => format!("{bytes} bytes of output: {last_line}"),
        };
        Report { seconds: self.began.elapsed().as_millis() as f64 / 1000.0, message }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[tokio::test(start_paused = true)]
    async fn a_burst_is_one_report_and_silence_is_a_heartbeat() {
        let (output, watched) = watch::channel(Progress::default());
        let mut reports = Reports::new(watched);
        assert_eq!(reports.next().await, Report { seconds: 2.0, message: "no output yet".into() });

        for bytes in 1..=100 {
            output.send_replace(Progress { bytes, last_line: format!("line {bytes}") });
        }
        let message = "100 bytes of output: line 100";
        assert_eq!(reports.next().await, Report { seconds: 2.2, message: message.into() });
        assert_eq!(reports.next().await, Report { seconds: 4.2, message: message.into() });
    }
}
