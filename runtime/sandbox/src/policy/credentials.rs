//! Which files count as credentials, by name and, where the name leaves doubt, by content.

use std::ffi::OsStr;
use std::path::Path;

use realm_core::secrets;

/// How much of a file decides a doubtful name. A longer file counts as a credential.
pub const INSPECTED_BYTES: u64 = 4 << 20;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Shape {
    Credential,
    /// A private key or a public certificate.
    Pem,
    /// Plain settings, unless a token is among them.
    Settings,
}

/// Lower-case names; `*` at either end matches anything.
const FILES: &[(&str, Shape, &str)] = &[
    (".env", Shape::Credential, "an application's secrets"),
    (".env.*", Shape::Credential, "an application's secrets"),
    (".env-*", Shape::Credential, "an application's secrets"),
    (".env_*", Shape::Credential, "an application's secrets"),
    ("*.env", Shape::Credential, "an application's secrets"),
    (".dev.vars", Shape::Credential, "an application's secrets"),
    (".envrc", Shape::Settings, "variables that direnv exports"),
    ("secrets.json", Shape::Credential, "an application's secrets"),
    ("secrets.toml", Shape::Credential, "an application's secrets"),
    ("secrets.yaml", Shape::Credential, "an application's secrets"),
    ("secrets.yml", Shape::Credential, "an application's secrets"),
    ("credentials", Shape::Credential, "a service's login"),
    ("credentials.json", Shape::Credential, "a service's login"),
    ("credentials.toml", Shape::Credential, "a service's login"),
    (".credentials.json", Shape::Credential, "a service's login"),
    ("service-account.json", Shape::Credential, "a cloud account's key"),
    ("service_account.json", Shape::Credential, "a cloud account's key"),
    ("kubeconfig", Shape::Credential, "a cluster's login"),
    (".git-credentials", Shape::Credential, "git's stored passwords"),
    (".netrc", Shape::Credential, "passwords for hosts"),
    (".pgpass", Shape::Credential, "database passwords"),
    (".htpasswd", Shape::Credential, "password hashes"),
    (".vault-token", Shape::Credential, "a Vault token"),
    (".dockercfg", Shape::Credential, "a container registry's login"),
    (".pypirc", Shape::Credential, "a package registry's token"),
    (".npmrc", Shape::Settings, "a package registry's token"),
    (".yarnrc.yml", Shape::Settings, "a package registry's token"),
    ("*.tfvars", Shape::Settings, "Terraform's inputs"),
    ("*.tfstate", Shape::Credential, "Terraform's state, with its secrets"),
    ("id_rsa*", Shape::Credential, "an SSH private key"),
    ("id_dsa*", Shape::Credential, "an SSH private key"),
    ("id_ecdsa*", Shape::Credential, "an SSH private key"),
    ("id_ed25519*", Shape::Credential, "an SSH private key"),
    ("*.ppk", Shape::Credential, "an SSH private key"),
    ("*.pem", Shape::Pem, "a private key"),
    ("*.key", Shape::Pem, "a private key"),
    ("*.p12", Shape::Credential, "a key store"),
    ("*.pfx", Shape::Credential, "a key store"),
    ("*.jks", Shape::Credential, "a key store"),
    ("*.keystore", Shape::Credential, "a key store"),
    ("*.kdbx", Shape::Credential, "a password database"),
];

/// Everything beneath these is a credential.
const FOLDERS: &[(&str, &str)] = &[
    (".ssh", "SSH keys"),
    (".gnupg", "GnuPG keys"),
    (".aws", "AWS logins"),
    (".azure", "Azure logins"),
    (".kube", "cluster logins"),
    (".password-store", "stored passwords"),
];

/// A name with one of these between its dots is a template, a public half or source code.
const HARMLESS_PARTS: &[&str] = &[
    "example", "examples", "sample", "template", "tmpl", "tpl", "dist", "default", "defaults", "schema",
    "pub", "md", "rs", "py", "js", "mjs", "ts", "go",
];

/// A backup holds what its original did.
const BACKUP_ENDINGS: &[&str] = &["~", ".bak", ".backup", ".old", ".orig", ".save"];

/// A name that is shaped like a credential, and what such a file holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Suspect {
    pub shape: Shape,
    pub holds: &'static str,
}

impl Suspect {
    /// For the target of a credential-shaped link.
    pub const LINKED: Self = Self { shape: Shape::Credential, holds: "secrets" };
    /// For a file that should hold certificates alone.
    pub const PEM: Self = Self { shape: Shape::Pem, holds: "a private key" };

    /// By the folders on the path, then by the last name unless that is a folder, as a `.env` made by venv is.
    pub fn of_path(path: &Path, is_folder: bool) -> Option<Self> {
        path.iter()
            .find_map(Self::of_folder)
            .or_else(|| path.file_name().filter(|_| !is_folder).and_then(Self::of_file))
    }

    pub fn of_name(name: &OsStr) -> Option<Self> {
        Self::of_file(name).or_else(|| Self::of_folder(name))
    }

    /// Packages ship keys for their own tests and need them. An env file there may still be the user's.
    pub fn is_published(path: &Path) -> bool {
        super::is_in_packages(path)
            && !path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b".env"))
    }

    pub fn of_folder(name: &OsStr) -> Option<Self> {
        let (_, holds) = FOLDERS.iter().find(|(folder, _)| name.eq_ignore_ascii_case(folder))?;
        Some(Self { shape: Shape::Credential, holds })
    }

    pub fn of_file(name: &OsStr) -> Option<Self> {
        let mut name = name.as_encoded_bytes();
        while let Some(original) = BACKUP_ENDINGS.iter().find_map(|ending| without_ending(name, ending)) {
            name = original;
        }
        // Every name of a workspace comes through here, and few get further.
        let matches = |pattern: &str| match pattern.as_bytes() {
            [b'*', ..] => without_ending(name, &pattern[1..]).is_some(),
            [start @ .., b'*'] => name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start)),
            whole => name.eq_ignore_ascii_case(whole),
        };
        let &(_, shape, holds) = FILES.iter().find(|(pattern, ..)| matches(pattern))?;
        let name = String::from_utf8_lossy(name).to_ascii_lowercase();
        let is_harmless = |part: &str| HARMLESS_PARTS.contains(&part);
        // Only the part beside the pattern counts: `example.com.key` is a key.
        let harmless = name.rsplit(['.', '-']).next().is_some_and(is_harmless)
            || name.strip_suffix(".env").is_some_and(|stem| stem.rsplit('.').next().is_some_and(is_harmless))
            || ["example", "sample", "template"].iter().any(|it| {
                name.strip_prefix(".env").and_then(|rest| rest.split(['.', '_']).nth(1)) == Some(it)
            });
        (!harmless).then_some(Self { shape, holds })
    }

    /// Settles it. `content` is called only if the name leaves doubt, and gives `None` if it cannot be had.
    pub fn is_credential(self, content: impl FnOnce() -> Option<Vec<u8>>) -> bool {
        let text = || content().map(|bytes| realm_core::encoding::legible(&bytes));
        match self.shape {
            Shape::Credential => true,
            Shape::Pem => text().is_none_or(|text| {
                let is_public = ["CERTIFICATE", "PUBLIC KEY", "PARAMETERS", "X509 CRL"]
                    .iter()
                    .any(|it| text.contains(it));
                text.contains("PRIVATE KEY") || !is_public
            }),
            Shape::Settings => text().is_none_or(|text| secrets::holds_secret(&text)),
        }
    }
}

fn without_ending<'a>(name: &'a [u8], ending: &str) -> Option<&'a [u8]> {
    let (rest, end) = name.split_at_checked(name.len().checked_sub(ending.len())?)?;
    end.eq_ignore_ascii_case(ending.as_bytes()).then_some(rest)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn is_credential(path: &str, content: &str) -> bool {
        Suspect::of_path(Path::new(path), false).is_some_and(|it| it.is_credential(|| Some(content.into())))
    }

    #[test]
    fn names_decide_in_any_letter_case() {
        for path in [
            ".env",
            "api/.ENV.Local",
            "prod.env",
            ".env~",
            "a/.ssh/config",
            "id_rsa",
            "example.com.key",
            "a.key.old",
            "secrets.json.bak",
            ".env_prod",
            "a.tfstate.backup",
        ] {
            assert!(is_credential(path, "x"), "{path}");
        }
        for path in [
            ".env.example",
            "example.env",
            "id_rsa.pub",
            "src/env.rs",
            "credentials.rs",
            ".env/bin/python",
            ".env_example",
            ".env.sample.json",
        ] {
            assert!(!is_credential(path, "x"), "{path}");
        }
    }

    #[test]
    fn content_decides_a_doubtful_name() {
        assert!(!is_credential("ca.pem", "-----BEGIN CERTIFICATE-----"));
        assert!(is_credential("both.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN RSA PRIVATE KEY-----"));
        assert!(!is_credential(".npmrc", "save-exact=true"));
        assert!(is_credential(".npmrc", "//example.test/:_authToken=abc"));
    }
}
