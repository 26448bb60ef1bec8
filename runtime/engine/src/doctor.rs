//! Finds out whether Realm can work here, and what to do if it cannot.

use std::collections::BTreeSet;

use realm_core::Phase;
use realm_history::AuditLog;
use realm_sandbox::{CHECK_INTERVAL, Layout, Limits, Step, Strength, Tier};
use serde::Serialize;

use crate::{Session, gaps, policy};

#[derive(Serialize)]
pub struct Check {
    pub name: &'static str,
    pub ok: bool,
    pub detail: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Check {
    fn new(name: &'static str, found: Result<String, (String, String)>) -> Self {
        match found {
            Ok(detail) => Self { name, ok: true, detail, fix: None },
            Err((detail, fix)) => Self { name, ok: false, detail, fix: Some(fix) },
        }
    }
}

/// Really starts the sandbox, since nothing less shows that it can start.
pub async fn diagnose(session: &Session) -> Vec<Check> {
    let layout = session.layout();
    let policy_path = policy::path(layout);
    let policy = match policy::load(layout) {
        Ok(_) if policy_path.exists() => Ok(format!("{policy_path:?}")),
        Ok(_) => Ok(format!("the defaults, as there is no {policy_path:?}")),
        Err(fault) => Err((fault.message, "Mend the file, or remove it to get the defaults.".into())),
    };
    let log = AuditLog::in_folder(&layout.own);
    let audit = match log.open() {
        Ok(_) => Ok(format!("{:?}", log.path())),
        Err(error) => Err((format!("{:?}: {error}", log.path()), Step::StateFolder.fix())),
    };
    let limits = policy::limits(layout).map_or("unknown".into(), |Limits { processes, memory_mib }| {
        format!("{processes} processes and {memory_mib} MiB for a command; no cgroup is used, so they are checked every {CHECK_INTERVAL:?}")
    });
    session.start();
    let status = session.settled().await;
    let strength = session.strength();
    let sandbox = match (status.state, session.setup_error()) {
        (Phase::Active, _) => Ok(format!("{status}, on {}", realm_sandbox::system::name())),
        (Phase::Degraded, _) => {
            let fixes: BTreeSet<_> = strength.iter().flat_map(|it| &it.gaps).map(|gap| gap.fix()).collect();
            Err(Vec::from_iter(fixes).join(" "))
        }
        (_, Some(error)) => Err(error.step.fix()),
        _ if policy.is_err() => Err("Mend the policy first.".into()),
        _ => {
            Err(format!("Raise startupBudgetMs in {policy_path:?}. If the realm is stuck, run `realm down`."))
        }
    };
    let mut checks = vec![
        Check::new("workspace", Ok(format!("{:?}", layout.workspace))),
        Check::new("policy", policy),
        Check::new("audit log", audit),
        Check::new("limits", Ok(limits)),
        Check::new("sandbox", sandbox.map_err(|fix| (status.to_string(), fix))),
    ];
    checks.extend(strength.map(|strength| tier(layout, &strength)));
    checks
}

/// The second tier is no failure, but the way to the first is told.
fn tier(layout: &Layout, strength: &Strength) -> Check {
    let notification = if strength.has_broker { "with" } else { "without" };
    let kernel = format!("Landlock ABI {}, {notification} seccomp notification", strength.landlock_abi);
    let (detail, fix) = match &strength.tier {
        Tier::Namespaces => (format!("namespaces, {kernel}{}", gaps::footnote(layout, strength)), None),
        Tier::Landlock(why) => {
            let fix = policy::means(layout).namespaces.then(|| Step::UserNamespace.fix());
            (format!("{kernel}{}. The cause: {why}", gaps::footnote(layout, strength)), fix)
        }
    };
    Check { name: "tier", ok: true, detail, fix }
}
