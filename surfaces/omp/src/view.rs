//! What the user is shown.

use napi_derive::napi;
pub use realm_core::printable;
use realm_core::{Label, Status, first_checkpoint};

pub fn printable_lines(text: &str) -> String {
    text.lines().map(printable).collect::<Vec<_>>().join("\n")
}

/// The two status items.
#[napi(object)]
#[derive(Clone)]
pub struct View {
    pub label: String,
    pub detail: String,
}

impl View {
    /// OMP's terminal interface strips colour codes from a status, but a coloured emoji survives. The sign
    /// after it tells the same without colour.
    pub fn of(status: &Status) -> Self {
        let (marker, flag) = match (status.label, status.degraded) {
            (Label::Active, false) => ("🟢 ✓", ""),
            (Label::Active, true) => ("🟡 !", " (degraded)"),
            (Label::Disconnected, _) => ("🔴 ✗", ""),
        };
        let reason =
            status.first_checkpoint_files.map_or_else(|| printable(&status.reason), first_checkpoint);
        // The time comes first, since a narrow terminal cuts the end off.
        Self {
            label: format!("{marker} {}{flag}", status.label),
            detail: format!("{:.0} {reason}", status.last_transition_at),
        }
    }
}
