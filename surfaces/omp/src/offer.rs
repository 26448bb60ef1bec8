//! Offers the user the grant that a refused command would need.

use std::sync::{Mutex, MutexGuard, PoisonError};

use napi_derive::napi;
use realm_core::{Grant, Refusal};
use realm_engine::Session;

use crate::view::printable;

/// A dialog starts on the first.
const NO: &str = "No";
const ONCE: &str = "Once, for the next command";
const ALWAYS: &str = "Yes, for this workspace";

#[napi(object)]
pub struct Dialog {
    pub title: String,
    pub options: Vec<String>,
}

#[derive(Default)]
pub struct Offers(Mutex<Grants>);

#[derive(Default)]
struct Grants {
    wanted: Option<Grant>,
    /// By their dialog's title. Each is asked about one time, unless it was allowed once.
    asked: Vec<(String, Grant)>,
    /// Kept here until the next command starts, so that they end with OMP.
    once: Vec<Grant>,
}

impl Offers {
    pub fn note(&self, grant: Option<Grant>) {
        self.grants().wanted = grant;
    }

    pub fn take_dialog(&self, session: &Session) -> Option<Dialog> {
        let mut grants = self.grants();
        let grant = grants.wanted.take().filter(|wanted| grants.asked.iter().all(|(_, it)| it != wanted))?;
        let title = format!("The sandbox refused a command. Allow `{}`?", printable(&grant.to_string()));
        grants.asked.push((title.clone(), grant));
        // The launcher could not hold a confined agent to giving a grant back.
        let options = [NO, ONCE, ALWAYS].into_iter().filter(|it| *it != ONCE || !session.is_behind_door());
        Some(Dialog { title, options: options.map(Into::into).collect() })
    }

    /// Returns what the model is told.
    pub async fn answer(&self, session: &Session, title: &str, choice: Option<&str>) -> Option<String> {
        let grant = {
            let mut grants = self.grants();
            let index = grants.asked.iter().position(|(asked, _)| asked == title)?;
            if ![Some(ONCE), Some(ALWAYS)].contains(&choice) {
                return Some(format!("realm: the user did not allow `{}`.", grants.asked[index].1));
            }
            grants.asked.remove(index).1
        };
        if choice == Some(ONCE) {
            self.grants().once.push(grant.clone());
            return Some(format!(
                "realm: the user allowed `{grant}` for the next command only. Run it again."
            ));
        }
        Some(match allow(session, &grant).await {
            Ok(_) => format!("realm: the user allowed `{grant}`. Run the command again."),
            Err(refusal) => format!("realm: {refusal}"),
        })
    }

    /// Puts in force what was allowed once, until the result is dropped.
    pub async fn lend(&self, session: &Session) -> Loan {
        let mut loan = Loan { session: session.clone(), grants: Vec::new() };
        let once = std::mem::take(&mut self.grants().once);
        for grant in once {
            loan.grants.extend(allow(session, &grant).await.is_ok_and(|is_new| is_new).then_some(grant));
        }
        loan
    }

    fn grants(&self) -> MutexGuard<'_, Grants> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Loan {
    session: Session,
    grants: Vec<Grant>,
}

impl Loan {
    pub async fn end(mut self) {
        revoke(self.session.clone(), std::mem::take(&mut self.grants)).await;
    }
}

/// For a command that is aborted.
impl Drop for Loan {
    fn drop(&mut self) {
        if !self.grants.is_empty() {
            napi::bindgen_prelude::spawn(revoke(self.session.clone(), std::mem::take(&mut self.grants)));
        }
    }
}

async fn allow(session: &Session, grant: &Grant) -> Result<bool, Refusal> {
    session.allow(grant.kind, &grant.value, &session.layout().workspace).await.map(|(_, is_new)| is_new)
}

async fn revoke(session: Session, grants: Vec<Grant>) {
    for Grant { kind, value } in grants {
        // The user may have revoked it meanwhile.
        let _ = session.revoke(kind, &value, &session.layout().workspace).await;
    }
}
