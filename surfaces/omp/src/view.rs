//! What the user is shown.

use napi_derive::napi;
use realm_core::{Label, Status};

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
        // The time comes first, since a narrow terminal cuts the end off.
        Self {
            label: format!("{marker} {}{flag}", status.label),
            detail: format!("{:.0} {}", status.last_transition_at, printable(&status.reason)),
        }
    }
}

pub fn printable(text: &str) -> String {
    text.chars().map(|c| if c.is_control() { c.escape_default().to_string() } else { c.into() }).collect()
}
