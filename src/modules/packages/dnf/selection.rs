//! From the names that a task gives to the commands that dnf must run.

use super::{Dnf, State};
use crate::modules::framework::{Failure, Result};
use crate::modules::host::{upload::Upload, wildcard::Wildcard};
use crate::modules::network::http;
use crate::modules::packages::invoke::operand;
use crate::modules::packages::redhat::rpm::{self, Package};

pub struct Request {
    /// What dnf is told.
    operand: String,
    /// What is in it, if that is a file.
    file: Option<Package>,
    _download: Option<Upload>,
}

impl Request {
    fn is_group(&self) -> bool {
        self.operand.starts_with('@')
    }

    /// Only dnf knows all that it stands for.
    fn is_open_ended(&self) -> bool {
        self.file.is_none() && (self.is_group() || self.operand.contains(['*', '?', '[']))
    }

    /// Whether it seems to ask for another version of something that is installed.
    fn may_replace(&self, installed: &[Package]) -> bool {
        let is_version = |rest: &str| match rest.strip_prefix('-') {
            Some(version) => version.starts_with(|c: char| c.is_ascii_digit()),
            None => rest.trim_start().starts_with(['<', '=']),
        };
        installed.iter().any(|package| match &self.file {
            Some(file) => file.name == package.name,
            None => self.operand.strip_prefix(&package.name).is_some_and(is_version),
        })
    }
}

/// A verb and its operands.
type Step<'r> = (&'static str, Vec<&'r str>);

impl Dnf<'_> {
    pub(super) fn request(&self, name: &str) -> Result<Request> {
        let (context, name) = (self.context, operand("A package's name", name)?);
        if name.contains(' ') && !name.contains(['@', '<', '=', '>']) && !name.ends_with(".rpm") {
            let advice =
                "To operate on several packages, pass a comma separated string of packages or a list of packages.";
            return Err(Failure::new(format!(
                "It appears that a space separated string of packages was passed in as an argument. {advice}"
            )));
        }
        let download =
            name.contains("://").then(|| http::download(context, name, "package.rpm", self.args.validate_certs));
        let (path, download) = download.transpose()?.unzip();
        let operand = path.map_or(name.into(), |path| path.to_string());
        let listing = operand
            .ends_with(".rpm")
            .then(|| rpm::query(context, "/")?.args(["--nomanifest", "--package", &operand]).succeed());
        let file = listing.transpose()?.and_then(|listing| Package::parse(listing.stdout.trim_end()));
        Ok(Request { operand, file, _download: download })
    }

    pub(super) fn steps<'r>(
        &self,
        state: State,
        requests: &'r [Request],
        installed: &[Package],
    ) -> Result<Vec<Step<'r>>> {
        if state == State::Latest && matches!(requests, [only] if only.operand == "*") {
            return Ok(vec![("upgrade", Vec::new())]);
        }
        let mut steps = ["remove", "upgrade", "install"].map(|verb| (verb, Vec::new()));
        for request in requests {
            let is_installed = self.is_installed(request, installed)?;
            let is_file = request.file.is_some();
            let [removes, upgrades, installs] = match state {
                State::Absent | State::Removed => [is_installed || request.is_group(), false, false],
                State::Latest if self.args.update_only && !is_file => {
                    [false, is_installed || request.is_group(), false]
                }
                State::Latest => [false, is_installed && !is_file, !is_installed || request.is_open_ended()],
                State::Present | State::Installed => [false, false, !is_installed || request.is_open_ended()],
            };
            let installs = installs && !self.is_forbidden_downgrade(request, installed)?;
            let name = request.file.as_ref().filter(|_| removes).map_or(&*request.operand, |file| &file.name);
            for ((_, operands), applies) in steps.iter_mut().zip([removes, upgrades, installs]) {
                operands.extend(applies.then_some(name));
            }
        }
        let autoremove = self.args.autoremove.then(|| ("autoremove", Vec::new()));
        Ok(steps.into_iter().filter(|(_, operands)| !operands.is_empty()).chain(autoremove).collect())
    }

    fn is_installed(&self, request: &Request, installed: &[Package]) -> Result<bool> {
        let (name, pattern) = (&*request.operand, Wildcard::new(&request.operand));
        let has_wildcards = request.is_open_ended();
        let candidates = || installed.iter().filter(|package| has_wildcards || name.contains(&package.name));
        Ok(match &request.file {
            Some(file) => installed.contains(file),
            None if candidates().any(|package| package.is_named(&pattern)) => true,
            None if request.is_open_ended() => false,
            None if name.contains(['<', '=', '>']) => {
                !self.succeed("repoquery", &["--quiet", "--installed", "--whatprovides", name])?.trim().is_empty()
            }
            None => rpm::query(self.context, &self.args.installroot)?.args(["--whatprovides", name]).run()?.code == 0,
        })
    }

    /// dnf would go back to an older version unasked, so a rehearsal finds out first.
    fn is_forbidden_downgrade(&self, request: &Request, installed: &[Package]) -> Result<bool> {
        let is_in_doubt = !self.args.allow_downgrade && request.may_replace(installed);
        Ok(is_in_doubt && self.transact("install", &[&request.operand], true)?.downgrades())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    /// Stands for a host that has `app-2-1`, which provides `virtual`.
    const RPM: &str = "case $* in *--all) echo 'app|(none)|2|1|noarch';; *' virtual') ;; *) exit 1;; esac";
    /// Notes its command, and has only an older `app` to offer.
    const DNF: &str = r#"for word; do case $word in --setopt=*) ;; *) printf '%s ' "$word" >> log;; esac; done
        case $* in *app-1) printf 'Downgrading:\n app noarch 1-1 local 6 k\n';; esac"#;

    #[test]
    fn dnf_is_started_only_for_what_is_lacking() {
        let mut scratch = Scratch::default();
        scratch.environment = vec![("PATH".into(), scratch.path("").display().to_string())];
        for (name, script) in [("rpm", RPM), ("dnf", DNF)] {
            // Another process writes them, so that no program started meanwhile holds them open.
            scratch.succeed("shell", json!({"cmd": format!("PATH=/usr/bin:/bin; cat > {name}; chmod +x {name}"), "stdin": format!("#!/bin/sh\n{script}")}));
        }
        let cases = [
            (json!({"name": ["app, virtual", "app-2"]}), "", false),
            (json!({"name": "other", "state": "absent"}), "", false),
            (
                json!({"name": "app,other", "enablerepo": "a,b"}),
                "--enablerepo=a --enablerepo=b install --assumeyes other ",
                false,
            ),
            (json!({"name": "app,other", "state": "latest", "update_only": true}), "upgrade --assumeyes app ", false),
            (json!({"name": "app-1"}), "install --assumeno app-1 ", false),
            (json!({"name": "app-1", "allow_downgrade": true}), "install --assumeyes app-1 ", true),
        ];
        for (args, expected, changed) in cases {
            scratch.write("log", "");
            assert_eq!(
                (scratch.succeed("yum", args.clone()).changed, &*scratch.read("log")),
                (changed, expected),
                "{args}"
            );
        }
    }
}
