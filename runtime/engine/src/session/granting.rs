//! `allow`, `revoke` and `why`. They are the user's commands, and no tool reaches them.

use std::fmt;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};

use realm_core::{Code, Grant, Kind, Refusal};
use realm_sandbox::destination::Destination;
use realm_sandbox::grants::Grants;
use realm_sandbox::{AsyncChannel, Denial, environment, resolve_existing};
use serde::Serialize;

use super::Session;
use super::context::WORKSPACE_VARIABLE;
use crate::wire::Request;

#[derive(Serialize)]
pub struct Verdict {
    pub allowed: bool,
    pub rule: String,
    /// The narrowest that would allow it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub grant: Option<Grant>,
}

impl fmt::Display for Verdict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}.", if self.allowed { "allowed" } else { "denied" }, self.rule)?;
        self.grant.iter().try_for_each(|grant| write!(f, " To permit it: realm allow {grant}"))
    }
}

impl Session {
    /// `value` is as the user typed it in `cwd`. Tells whether the grant is new.
    pub async fn allow(&self, kind: Kind, value: &str, cwd: &Path) -> Result<(Grant, bool), Refusal> {
        if self.is_behind_door() {
            let asked = self
                .run_outside(vec!["allow".into(), format!("{kind:?}").to_lowercase(), value.into()])
                .await;
            return asked
                .map(|_| (Grant::new(kind, value), true))
                .map_err(|problem| Refusal::new(Code::PolicyDenied, problem));
        }
        let grant = self.normalise(kind, value, cwd)?;
        self.check_grantable(&grant)?;
        let is_new = self.change("allow", &grant, |grants| grants.0.insert(grant.clone()))?;
        if let Err(refusal) = self.reload().await {
            // A grant that the sandbox cannot honour would otherwise stop every command.
            self.change("revoke", &grant, |grants| is_new && grants.0.remove(&grant))?;
            let _ = self.reload().await;
            return Err(refusal);
        }
        Ok((grant, is_new))
    }

    pub async fn revoke(&self, kind: Kind, value: &str, cwd: &Path) -> Result<Grant, Refusal> {
        let (grant, as_listed) = (self.normalise(kind, value, cwd)?, Grant::new(kind, value));
        if !self.change("revoke", &grant, |grants| grants.0.remove(&grant) | grants.0.remove(&as_listed))? {
            return Err(Refusal::new(
                Code::NotFound,
                format!("there is no grant `{grant}`; `realm allow` lists them"),
            ));
        }
        self.reload().await?;
        self.driver.context.files().view().clear_mount_point(Path::new(&grant.value));
        Ok(grant)
    }

    pub fn grants(&self) -> Result<Vec<Grant>, Refusal> {
        crate::policy::grants(self.layout()).map(|grants| grants.0.into_iter().collect())
    }

    /// What a command would meet.
    pub fn why(&self, kind: Kind, value: &str, cwd: &Path) -> Result<Verdict, Refusal> {
        let grant = self.normalise(kind, value, cwd)?;
        self.grants()?;
        let files = self.driver.context.files();
        let deny = |action: &str, rule: &str| {
            Err(Denial::new(format!("{action} {}", grant.value), rule, Some(grant.clone())))
        };
        let is_passed = || {
            !environment::passed([(
                grant.value.clone().into(),
                self.driver.context.variable(&grant.value).unwrap_or_default(),
            )])
            .is_empty()
        };
        let verdict: Result<String, Denial> = match kind {
            Kind::Read | Kind::Write => {
                let is_granted = |kind| {
                    files.grants.values(kind).any(|granted| Path::new(&grant.value).starts_with(granted))
                };
                let rule = match is_granted(kind) || is_granted(Kind::Write) {
                    true => "it is granted",
                    false if Path::new(&grant.value).starts_with(&self.layout().workspace) => {
                        "it lies in the workspace"
                    }
                    false => "the system and toolchains are visible",
                };
                files.view().judge(kind, &self.absolute(value, cwd)).map(|()| rule.into())
            }
            _ if files.grants.0.contains(&grant) => Ok("it is granted".into()),
            Kind::Net => {
                let destinations = Destination::expand(&grant.value).unwrap_or_default();
                destinations
                    .iter()
                    .try_for_each(|it| files.grants.check_destination(&it.host, it.port).map(drop))
                    .map(|()| "it is granted".into())
            }
            Kind::Env if is_passed() => Ok("it is on the list of variables that pass".into()),
            Kind::Env => deny("passing the variable", "only listed variables without credentials come in"),
            Kind::Port => deny("publishing port", "the realm's network is private"),
            Kind::Device => files
                .view()
                .judge(Kind::Read, Path::new(&grant.value))
                .map(|()| "it is harmless".into())
                .or_else(|_| deny("using", "only harmless devices are visible")),
            Kind::Socket => deny("connecting to", "the host's sockets are closed"),
        };
        Ok(match verdict {
            Ok(rule) => Verdict { allowed: true, rule, grant: None },
            Err(Denial { rule, grant, .. }) => Verdict { allowed: false, rule, grant },
        })
    }

    /// One spelling for each grant, so that it can be found again.
    fn normalise(&self, kind: Kind, value: &str, cwd: &Path) -> Result<Grant, Refusal> {
        let invalid = |problem: &str| Refusal::new(Code::SchemaInvalid, format!("{value:?}: {problem}"));
        let value = value.trim_end_matches(['\r', '\n']);
        let value = match kind {
            _ if value.is_empty() => return Err(invalid("the value is empty")),
            Kind::Net => match &Destination::expand(value.trim()).map_err(|problem| invalid(&problem))?[..] {
                [one] => one.to_string(),
                _ => value.trim().to_ascii_lowercase(),
            },
            Kind::Port => value
                .trim()
                .parse::<std::num::NonZeroU16>()
                .map_err(|_| invalid("a port is from 1 to 65535"))?
                .to_string(),
            Kind::Env if value.contains(['=', '\0']) => {
                return Err(invalid("give the variable's name alone"));
            }
            Kind::Env => value.trim().trim_start_matches('$').into(),
            _ => resolve_existing(&self.absolute(value, cwd))
                .components()
                .as_path()
                .to_str()
                .ok_or_else(|| invalid("it leads to a name that is not UTF-8"))?
                .into(),
        };
        Ok(Grant { kind, value })
    }

    fn absolute(&self, path: &str, cwd: &Path) -> PathBuf {
        cwd.join(realm_core::os_path::at_home(path.as_ref(), &self.layout().home))
    }

    fn check_grantable(&self, grant: &Grant) -> Result<(), Refusal> {
        let refuse =
            |code, problem: &str| Err(Refusal::new(code, format!("`{grant}` cannot be granted: {problem}")));
        let path = Path::new(&grant.value);
        if matches!(grant.kind, Kind::Net | Kind::Port | Kind::Env) {
            return Ok(());
        }
        if let Some(rule) = self.layout().forbids(grant.kind, path) {
            return refuse(Code::PolicyDenied, rule);
        }
        let is_device = |kind: &std::fs::FileType| kind.is_char_device() || kind.is_block_device();
        match (grant.kind, path.metadata().map(|it| it.file_type())) {
            // Where commands can write already, a grant lets them create a protected name.
            (Kind::Write, Err(_)) if self.driver.context.files().view().is_writable(path) => Ok(()),
            (_, Err(error)) => refuse(Code::NotFound, &error.to_string()),
            (Kind::Device, Ok(kind)) if !(is_device(&kind) || kind.is_dir() && path.starts_with("/dev")) => {
                refuse(Code::SchemaInvalid, "it is no device")
            }
            (Kind::Socket, Ok(kind)) if !kind.is_socket() => refuse(Code::SchemaInvalid, "it is no socket"),
            (Kind::Read | Kind::Write, Ok(kind)) if !kind.is_file() && !kind.is_dir() => refuse(
                Code::SchemaInvalid,
                "it is neither a file nor a folder; grant it as a `socket` or a `device`",
            ),
            _ => Ok(()),
        }
    }

    fn change(
        &self,
        verb: &str,
        grant: &Grant,
        change: impl FnOnce(&mut Grants) -> bool,
    ) -> Result<bool, Refusal> {
        let context = &self.driver.context;
        // A command that clears the variable changes only a file in the realm's own home folder.
        if context.variable(WORKSPACE_VARIABLE).is_some() {
            return Err(Refusal::new(
                Code::PolicyDenied,
                "only the user can change grants, from outside the realm",
            ));
        }
        context
            .recorder
            .granted(verb, grant)
            .map_err(|problem| Refusal::new(Code::AuditWriteFailed, problem))?;
        Grants::update(&context.layout, change)
            .map_err(|error| Refusal::io(&Grants::path(&context.layout), &error))
    }

    /// Returns when a realm that this session has joined follows the stored grants.
    async fn reload(&self) -> Result<(), Refusal> {
        let Some(link) = self.driver.link() else { return Ok(()) };
        let asked = async {
            let (channel, far) = AsyncChannel::pair()?;
            link.send(&Request::Reload, &[far.as_fd()]).await?;
            drop(far);
            channel.receive::<Result<(), String>>().await
        };
        // A realm that has ended meanwhile has nothing left to change.
        asked.await.map_or(Ok(()), |(done, _)| done.map_err(|problem| Refusal::new(Code::IoFailed, problem)))
    }
}
