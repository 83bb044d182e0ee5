//! Bringing the working tree to the version.

use super::Git;
use super::remote::Target;
use crate::modules::framework::Result;
use crate::wire::Outcome;

impl Git<'_> {
    pub(super) fn create(&self, outcome: &mut Outcome) -> Result<()> {
        let target = self.clone_repository()?.map_or_else(|| self.target(), Ok)?;
        if let Err(failure) = self.verify(&target) {
            return self.discard_clone().and(Err(failure));
        }
        self.switch(&target)?;
        self.conclude(None, outcome)
    }

    pub(super) fn update(&self, outcome: &mut Outcome) -> Result<()> {
        let before = self.commit("HEAD")?;
        outcome.set("before", before.clone());
        if !self.args.update {
            outcome.set("after", before);
            return Ok(());
        }
        if self.has_local_changes()? {
            let message = format!("Local modifications exist in the destination: {}", self.dest.display());
            if !self.args.force {
                return Err(outcome.clone().fail(format!("{message} (force=no).")));
            }
            outcome.set("msg", message);
            outcome.changed = true;
        }
        let has_moved = self.point_remote()?;
        outcome.set("remote_url_changed", has_moved);
        outcome.changed |= has_moved;
        if self.context.check {
            self.record(before.as_deref(), self.next_commit()?, outcome);
            return Ok(());
        }
        let target = self.target()?;
        self.fetch(&target)?;
        self.verify(&target)?;
        self.switch(&target)?;
        self.conclude(before.as_deref(), outcome)
    }

    fn conclude(&self, before: Option<&str>, outcome: &mut Outcome) -> Result<()> {
        if self.args.recursive && !self.args.bare && self.update_submodules()? {
            outcome.set("submodules_changed", true);
            outcome.changed = true;
        }
        self.record(before, self.commit("HEAD")?.unwrap_or_default(), outcome);
        Ok(())
    }

    fn record(&self, before: Option<&str>, after: String, outcome: &mut Outcome) {
        outcome.changed |= before != Some(&after);
        outcome.diffs.extend(self.diff(before, &after));
        outcome.set("after", after);
    }

    pub(super) fn commit(&self, name: &str) -> Result<Option<String>> {
        self.ask(&["rev-parse", "--verify", "--quiet", &format!("{name}^{{commit}}")])
    }

    fn has_local_changes(&self) -> Result<bool> {
        if self.args.bare {
            return Ok(false);
        }
        // A submodule that follows its branch is meant to be ahead of what is recorded.
        let submodules = self.args.track_submodules.then_some("--ignore-submodules");
        let status = self.git(&["status", "--porcelain", "--untracked-files=no"])?.env("GIT_OPTIONAL_LOCKS", "0");
        Ok(!status.args(submodules).succeed()?.stdout.is_empty())
    }

    /// What was fetched, under a name that nothing local can shadow.
    fn revision(&self, target: &Target) -> String {
        match target {
            Target::Branch(branch) if self.args.bare => format!("refs/heads/{branch}"),
            Target::Branch(branch) => format!("refs/remotes/{}/{branch}", self.args.remote),
            Target::Tag => format!("refs/tags/{}", self.args.version),
            Target::Commit => self.args.version.clone(),
        }
    }

    fn switch(&self, target: &Target) -> Result<()> {
        let revision = self.revision(target);
        let checkout = match target {
            _ if self.args.bare => return Ok(()),
            Target::Branch(branch) => self.git(&["checkout", "--force", "-B", branch, &revision, "--"])?,
            Target::Tag | Target::Commit => self.git(&["checkout", "--force", &revision, "--"])?,
        };
        let (line, output) = (checkout.line(), checkout.run()?);
        if output.code == 0 {
            Ok(())
        } else {
            Err(output.failure(format!("Failed to checkout {}", self.args.version)).with("cmd", line))
        }
    }

    fn verify(&self, target: &Target) -> Result<()> {
        if !self.args.verify_commit {
            return Ok(());
        }
        let revision = self.revision(target);
        let is_annotated = self.ask(&["cat-file", "-t", &revision])?.as_deref() == Some("tag");
        let output =
            self.git(&[if is_annotated { "verify-tag" } else { "verify-commit" }, "--raw", &revision])?.run()?;
        if output.code != 0 {
            return Err(
                output.failure(format!("Failed to verify GPG signature of commit/tag \"{}\"", self.args.version))
            );
        }
        // The line starts with the key that signed, and ends with that key's primary key.
        let valid = output.stderr.lines().find_map(|line| line.strip_prefix("[GNUPG:] VALIDSIG ")).unwrap_or_default();
        let [signer, primary] = [valid.split(' ').next(), valid.split(' ').next_back()].map(Option::unwrap_or_default);
        let allowed = self.args.gpg_allowlist.as_deref().unwrap_or_default();
        let names_it =
            |entry: &String| !entry.is_empty() && [signer, primary].iter().any(|key| key.eq_ignore_ascii_case(entry));
        if allowed.is_empty() || allowed.iter().any(names_it) {
            return Ok(());
        }
        Err(output.failure(format!("The gpg_allowlist does not include the public key \"{signer}\" for this commit")))
    }
}
