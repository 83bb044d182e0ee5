//! Having `apt-get` make a change, and reading what it did.

use super::policy_rc::PolicyRc;
use super::{Apt, State, Upgrade};
use crate::modules::framework::{Output, Process, Result};
use crate::modules::packages::{debian, invoke::chosen};
use crate::wire::{Diff, Outcome};

impl<'a> Apt<'a> {
    /// `verb` is `install` or `build-dep`.
    pub(super) fn install(&self, verb: &str, operands: &[impl AsRef<str>]) -> Result<Outcome> {
        if operands.is_empty() {
            Ok(Outcome::default())
        } else {
            self.transact(self.installer(verb)?.args(operands.iter().map(AsRef::as_ref)))
        }
    }

    pub(super) fn repair(&self) -> Result<Outcome> {
        self.transact(self.installer("install")?)
    }

    pub(super) fn remove(&self, names: &[String]) -> Result<Outcome> {
        if names.is_empty() {
            return Ok(Outcome::default());
        }
        let flags = chosen(&[("--purge", self.args.purge), ("--auto-remove", self.args.autoremove)]);
        self.transact(self.apt_get()?.arg("-q").args(flags).args(["remove", "--"]).args(names))
    }

    pub(super) fn upgrade(&self, kind: Upgrade) -> Result<Outcome> {
        let args = &self.args;
        let has_aptitude = || self.context.environment.find_program("aptitude").is_some();
        // aptitude has no word for these two.
        let needs_apt_get = args.force_apt_get || args.fail_on_autoremove || args.allow_downgrade;
        let process = match kind {
            Upgrade::Full | Upgrade::Safe | Upgrade::Yes if !needs_apt_get && has_aptitude() => {
                let trust = chosen(&[("--allow-untrusted", args.force || args.allow_unauthenticated)]);
                self.front_end("aptitude")?.args(trust).arg(if kind == Upgrade::Full {
                    "full-upgrade"
                } else {
                    "safe-upgrade"
                })
            }
            Upgrade::Dist | Upgrade::Full => self.acquirer()?.arg("dist-upgrade"),
            _ => self.acquirer()?.args(["upgrade", "--with-new-pkgs"]),
        };
        let outcome = self.transact(process)?;
        let printed = outcome.fields["stdout"].clone();
        Ok(outcome.with("msg", printed))
    }

    /// `verb` is `autoremove` or `autoclean`.
    pub(super) fn clean_up(&self, verb: &str) -> Result<Outcome> {
        self.transact(self.apt_get()?.args(chosen(&[("--purge", self.args.purge)])).arg(verb))
    }

    pub(super) fn clean(&self) -> Result<Outcome> {
        Ok(Outcome { changed: true, ..self.transact(self.apt_get()?.arg("clean"))? }.with("msg", ""))
    }

    pub(super) fn release(&self) -> Option<&str> {
        self.args.default_release.as_deref().filter(|release| !release.is_empty())
    }

    pub(super) fn dpkg_options(&self) -> impl Iterator<Item = String> {
        let options = self.args.dpkg_options.split(',').map(str::trim).filter(|option| !option.is_empty());
        options.map(|option| format!("--{option}"))
    }

    fn front_end(&self, program: &str) -> Result<Process<'a>> {
        let settings = self.dpkg_options().map(|option| format!("Dpkg::Options::={option}"));
        let settings = settings.chain([format!("DPkg::Lock::Timeout={}", self.args.lock_timeout)]);
        let process = debian::tool(self.context, program)?.arg("-y").args(settings.flat_map(|it| ["-o".into(), it]));
        let release = self.release().into_iter().flat_map(|release| ["-t", release]);
        Ok(process.args(release).args(chosen(&[("--simulate", self.context.check)])))
    }

    fn apt_get(&self) -> Result<Process<'a>> {
        let flags =
            [("--force-yes", self.args.force), ("--allow-change-held-packages", self.args.allow_change_held_packages)];
        Ok(self.front_end("apt-get")?.args(chosen(&flags)))
    }

    /// For anything that brings in packages.
    pub(super) fn acquirer(&self) -> Result<Process<'a>> {
        let args = &self.args;
        Ok(self.apt_get()?.args(chosen(&[
            ("--auto-remove", args.autoremove && args.state != State::BuildDep),
            ("--no-remove", args.fail_on_autoremove),
            ("--allow-unauthenticated", args.allow_unauthenticated),
            ("--allow-downgrades", args.allow_downgrade),
            ("--install-recommends", args.install_recommends == Some(true)),
            ("--no-install-recommends", args.install_recommends == Some(false)),
        ])))
    }

    fn installer(&self, verb: &str) -> Result<Process<'a>> {
        let flags = [("--only-upgrade", self.args.only_upgrade), ("--fix-broken", self.args.state == State::Fixed)];
        Ok(self.acquirer()?.args(chosen(&flags)).args([verb, "--"]))
    }

    fn transact(&self, process: Process) -> Result<Outcome> {
        let (line, _policy) = (process.line(), PolicyRc::impose(self)?);
        let output = process.run()?;
        if output.code != 0 {
            return Err(output.failure(format!("'{line}' failed: {}", output.stderr)));
        }
        Ok(self.report(did_something(&output.stdout), output))
    }

    pub(super) fn report(&self, changed: bool, output: Output) -> Outcome {
        let diff = (changed && self.context.diff).then(|| Diff::Note(plan(&output.stdout)));
        Outcome::new(changed).with("stdout", output.stdout).with("stderr", output.stderr).with_diffs(diff)
    }
}

/// `1 upgraded, 0 newly installed, 0 to remove and 3 not upgraded.`
fn is_tally(line: &str) -> bool {
    line.starts_with(|c: char| c.is_ascii_digit()) && line.contains(" upgraded, ")
}

fn did_something(printed: &str) -> bool {
    printed.lines().any(|line| {
        let is_busy =
            is_tally(line) && !line.replace("packages ", "").starts_with("0 upgraded, 0 newly installed, 0 to remove");
        is_busy || line.starts_with("Del ") || line.ends_with(" not fully installed or removed.")
    })
}

/// The part of the output that says what is going to happen.
fn plan(printed: &str) -> String {
    let lines: Vec<_> = printed.lines().collect();
    let end = lines.iter().position(|line| is_tally(line)).map_or(lines.len(), |tally| tally + 1);
    let is_preamble =
        |line: &&str| line.starts_with("Reading state information") || line.starts_with("Resolving dependencies");
    lines[lines[..end].iter().rposition(is_preamble).map_or(0, |last| last + 1)..end].join("\n")
}
