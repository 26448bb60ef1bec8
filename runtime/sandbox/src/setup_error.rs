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

impl Step {
    pub fn failed(self, cause: impl Display) -> SetupError {
        SetupError { step: self, cause: cause.to_string() }
    }

    /// What to do about a failure of this step on this host.
    pub fn fix(self) -> String {
        let is = |name: &str, value: &str| {
            std::fs::read_to_string(format!("/proc/sys/{name}")).is_ok_and(|found| found.trim() == value)
        };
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
                     abi <abi/4.0>,\nprofile realm {program:?} flags=(unconfined) {{ userns, }}"
                )
            }
            Self::UserNamespace | Self::IdMap | Self::Network | Self::Mount => {
                "Realm needs Linux 5.19 or newer, and must be allowed to create namespaces and mount in them, \
                 which a chroot or another sandbox forbids. In Docker, add `--security-opt seccomp=unconfined \
                 --security-opt apparmor=unconfined --security-opt systempaths=unconfined`."
                    .into()
            }
            Self::Landlock => "Boot Linux 5.19 or newer with `landlock` in the `lsm=` kernel parameter.".into(),
            Self::Seccomp => "Boot a kernel that is built with CONFIG_SECCOMP_FILTER.".into(),
            Self::Privileges | Self::SelfTest => {
                "This host did not confine the sandbox as asked. Please report it, with this output.".into()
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
