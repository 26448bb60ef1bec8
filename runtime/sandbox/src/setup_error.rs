//! Which step of a start failed, and how to mend it.

use std::fmt::Display;

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("could not {step}: {cause}")]
pub struct SetupError {
    pub step: Step,
    pub cause: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
pub enum Step {
    #[error("prepare the state folder")]
    StateFolder,
    #[error("start the realm process")]
    RealmProcess,
    #[error("create the user namespace")]
    UserNamespace,
    #[error("map the user's ids into the user namespace")]
    IdMap,
    #[error("set up the private network")]
    Network,
    #[error("mount the sandbox's files")]
    Mount,
    #[error("drop privileges")]
    Privileges,
    #[error("apply Landlock")]
    Landlock,
    #[error("apply the seccomp filter")]
    Seccomp,
    #[error("pass the self-test")]
    SelfTest,
}

impl SetupError {
    /// As opposed to a fault in what was to be mounted, which the other tier would only hide.
    pub(crate) fn is_forbidden_by_the_host(&self) -> bool {
        let is_refusal = [libc::EPERM, libc::EACCES, libc::ENOSYS, libc::ENOSPC]
            .iter()
            .any(|code| self.cause.ends_with(&format!("(os error {code})")));
        self.step == Step::Network || self.step == Step::Mount && is_refusal
    }
}

impl Step {
    pub fn failed(self, cause: impl Display) -> SetupError {
        SetupError { step: self, cause: cause.to_string() }
    }

    /// What to do about a failure of this step on this host.
    pub fn fix(self) -> String {
        self.fix_given(|name, value| {
            std::fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|found| found.trim() == value)
        })
    }

    /// `is` tells whether a kernel setting has a value.
    fn fix_given(self, is: impl Fn(&str, &str) -> bool) -> String {
        match self {
            Self::StateFolder => "Make the state folder writable, with free space, and keep it and the policy \
                                  outside the workspace. XDG_STATE_HOME and XDG_CONFIG_HOME move them."
                .into(),
            Self::RealmProcess => "Run `realm down`, then `realm up`.".into(),
            Self::UserNamespace if is("user/max_user_namespaces", "0") => {
                "User namespaces are switched off. Run `sudo sysctl -w user.max_user_namespaces=15000`.".into()
            }
            Self::UserNamespace if is("kernel/unprivileged_userns_clone", "0") => {
                "User namespaces are for root only. Run `sudo sysctl -w kernel.unprivileged_userns_clone=1`.".into()
            }
            Self::UserNamespace | Self::IdMap | Self::Network | Self::Mount
                if is("kernel/apparmor_restrict_unprivileged_userns", "1") =>
            {
                let program = std::env::current_exe().unwrap_or_else(|_| "/path/to/realm".into());
                format!(
                    "AppArmor restricts user namespaces. Save this as /etc/apparmor.d/realm, then run \
                     `sudo apparmor_parser -r /etc/apparmor.d/realm`:\n\
                     abi <abi/4.0>,\nprofile realm {program:?} flags=(unconfined) {{\n  userns,\n}}"
                )
            }
            Self::UserNamespace | Self::IdMap | Self::Network | Self::Mount => {
                "For namespaces, Realm must be allowed to create them and mount in them, \
                 which a container, a chroot or another sandbox forbids. In Docker, add `--security-opt seccomp=unconfined \
                 --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
                    .into()
            }
            Self::Landlock => "Boot Linux 5.19 or newer with `landlock` in the `lsm=` kernel parameter.".into(),
            Self::Seccomp => "Boot a kernel that is built with CONFIG_SECCOMP_FILTER.".into(),
            Self::Privileges | Self::SelfTest => {
                "This host did not confine the sandbox as asked. Without namespaces it takes Linux 5.19 or newer with \
                 `landlock` in the `lsm=` kernel parameter. If you have that, please report this output.".into()
            }
        }
    }
}

pub(crate) trait During<T> {
    fn during(self, step: Step) -> Result<T, SetupError>;
}

impl<T, E: Display> During<T> for Result<T, E> {
    fn during(self, step: Step) -> Result<T, SetupError> {
        self.map_err(|cause| step.failed(cause))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_fix_follows_the_hosts_setting() {
        let program = format!("profile realm {:?} flags=(unconfined)", std::env::current_exe().unwrap());
        for (setting, fix) in [
            (("kernel/apparmor_restrict_unprivileged_userns", "1"), program.as_str()),
            (("kernel/unprivileged_userns_clone", "0"), "kernel.unprivileged_userns_clone=1"),
            (("user/max_user_namespaces", "0"), "user.max_user_namespaces=15000"),
            (("", ""), "In Docker"),
        ] {
            assert!(
                Step::UserNamespace.fix_given(|name, value| (name, value) == setting).contains(fix),
                "{fix}"
            );
        }
    }
}
