//! What `version` means to the remote, and fetching it.

use super::Git;
use crate::modules::framework::{Explain, Failure, Process, Result};
use crate::modules::host::paths;
use crate::modules::packages::invoke::operand;

pub enum Target {
    /// What `HEAD` stands for is a branch too.
    Branch(String),
    Tag,
    /// Anything that the remote has no name for.
    Commit,
}

impl Git<'_> {
    /// For a repository that exists.
    pub(super) fn target(&self) -> Result<Target> {
        match &*self.args.version {
            "HEAD" => self.followed_branch().map(Target::Branch),
            version => Ok(self.look_up(version, true)?.0),
        }
    }

    /// The branch that is checked out, or else the one that the remote started with.
    fn followed_branch(&self) -> Result<String> {
        let remote = format!("refs/remotes/{}/", self.args.remote);
        for (head, prefix) in [("HEAD".into(), "refs/heads/"), (format!("{remote}HEAD"), &remote)] {
            if let Some(branch) =
                self.ask(&["symbolic-ref", "-q", &head])?.as_deref().and_then(|it| it.strip_prefix(prefix))
            {
                return operand("A branch's name", branch).map(String::from);
            }
        }
        let listing = self.list_remote(true)?.args(["--symref", &self.url, "HEAD"]).succeed()?.stdout;
        let branch = listing.strip_prefix("ref: refs/heads/").and_then(|rest| rest.split('\t').next());
        operand("A branch's name", branch.ok_or_else(|| Failure::new("Could not determine the remote's branch"))?)
            .map(String::from)
    }

    /// From inside a checkout, its settings for credentials and proxies apply.
    fn list_remote(&self, inside: bool) -> Result<Process<'_>> {
        Ok(if inside { self.git(&[])? } else { self.program()? }.arg("ls-remote"))
    }

    /// One round trip tells what a name is, and its commit.
    pub(super) fn look_up(&self, name: &str, inside: bool) -> Result<(Target, Option<String>)> {
        let meanings = [
            (if name == "HEAD" { name.into() } else { format!("refs/heads/{name}") }, Target::Branch(name.into())),
            (format!("refs/tags/{name}^{{}}"), Target::Tag),
            (format!("refs/tags/{name}"), Target::Tag),
        ];
        let listing =
            self.list_remote(inside)?.arg(&self.url).args(meanings.iter().map(|(full, _)| full)).succeed()?.stdout;
        let commit =
            |full: &str| listing.lines().find_map(|line| line.strip_suffix(full)?.strip_suffix('\t')).map(String::from);
        let found = meanings.into_iter().find_map(|(full, target)| Some((target, Some(commit(&full)?))));
        Ok(found.unwrap_or((Target::Commit, None)))
    }

    /// The commit that a clone would have.
    pub(super) fn remote_commit(&self) -> Result<String> {
        self.look_up(&self.args.version, false)?.1.map_or_else(|| self.unfetched_commit(), Ok)
    }

    /// The commit that an update would lead to.
    pub(super) fn next_commit(&self) -> Result<String> {
        let name = if self.args.version == "HEAD" { self.followed_branch()? } else { self.args.version.clone() };
        let known = self.look_up(&name, true)?.1.map_or_else(|| self.commit(&name), |commit| Ok(Some(commit)))?;
        known.map_or_else(|| self.unfetched_commit(), Ok)
    }

    fn unfetched_commit(&self) -> Result<String> {
        let version = &self.args.version;
        let could_be_commit = version.len() >= 4 && version.chars().all(|c| c.is_ascii_hexdigit());
        if could_be_commit || self.args.refspec.is_some() || version.starts_with("refs/") {
            return Ok(version.clone());
        }
        Err(Failure::new(format!("Could not determine remote revision for {version}")))
    }

    /// Whether the remote had another address.
    pub(super) fn point_remote(&self) -> Result<bool> {
        let remote = &self.args.remote;
        let current = self.ask(&["config", "--get", &format!("remote.{remote}.url")])?;
        let place = |url: &str| paths::real(url.trim_start_matches("file://").as_ref());
        let differs = current.as_deref().is_none_or(|current| place(current) != place(&self.url));
        if differs && !self.context.check {
            self.git(&["remote", if current.is_some() { "set-url" } else { "add" }, remote, &self.url])?.succeed()?;
        }
        Ok(differs)
    }

    /// Nothing is checked out yet if the signature must be checked first.
    pub(super) fn clone_repository(&self) -> Result<Option<Target>> {
        let args = &self.args;
        let target =
            (args.version != "HEAD").then(|| self.look_up(&args.version, false)).transpose()?.map(|(target, _)| target);
        let is_named = matches!(target, Some(Target::Branch(_) | Target::Tag));
        let is_shallow = args.depth.is_some() && (target.is_none() || is_named || args.refspec.is_some());
        if args.depth.is_some() && !is_shallow {
            self.context.warn(
                "Ignoring depth argument. Shallow clones are only available for HEAD, branches, tags or in combination with refspec.",
            );
        }
        let options = [
            Some(if args.bare { "--bare".into() } else { format!("--origin={}", args.remote) }),
            self.depth().filter(|_| is_shallow),
            (is_named && (is_shallow || args.single_branch)).then(|| format!("--branch={}", args.version)),
            args.single_branch.then(|| "--single-branch".into()),
            args.verify_commit.then(|| "--no-checkout".into()),
            args.reference.as_ref().filter(|it| !it.is_empty()).map(|reference| format!("--reference={reference}")),
            args.separate_git_dir.as_ref().map(|path| format!("--separate-git-dir={}", paths::real(path).display())),
        ];
        self.program()?
            .arg("clone")
            .args(options.into_iter().flatten())
            .args(["--", &self.url])
            .arg(&self.dest)
            .succeed()?;
        if args.bare {
            self.point_remote()?;
        }
        if let Some(refspec) = &args.refspec {
            self.git(&["fetch"])?.args(self.depth()).args([&args.remote, refspec]).succeed()?;
        }
        Ok(target)
    }

    /// Without it, a later run would find the unverified clone and take its empty tree for local changes.
    pub(super) fn discard_clone(&self) -> Result<()> {
        let repository = self.repository()?;
        std::fs::remove_dir_all(&repository).could_not("remove", repository.display())?;
        let _ = std::fs::remove_file(self.dest.join(".git"));
        Ok(())
    }

    pub(super) fn fetch(&self, target: &Target) -> Result<()> {
        let (args, remote) = (&self.args, &self.args.remote);
        let heads = if args.bare { "heads".into() } else { format!("remotes/{remote}") };
        let wanted = match target {
            Target::Branch(branch) => Some(format!("+refs/heads/{branch}:refs/{heads}/{branch}")),
            Target::Tag => Some(format!("+refs/tags/{0}:refs/tags/{0}", args.version)),
            Target::Commit => None,
        };
        let fetch = self.git(&["fetch"])?.args(args.force.then_some("--force"));
        let fetch = match self.depth().filter(|_| wanted.is_some() || args.refspec.is_some()) {
            Some(depth) => fetch.args([&depth, remote]).args(wanted),
            None if args.bare => fetch.args([remote, "+refs/heads/*:refs/heads/*", "+refs/tags/*:refs/tags/*"]),
            None => {
                // A clone of one branch would not bring another by itself.
                let branch = wanted.filter(|_| matches!(target, Target::Branch(_)));
                let configured =
                    self.ask(&["config", "--get-all", &format!("remote.{remote}.fetch")])?.unwrap_or_default();
                fetch.args(["--tags", "--", remote]).args(configured.lines()).args(branch)
            }
        };
        let output = fetch.args(&args.refspec).run()?;
        if output.code == 0 {
            return Ok(());
        }
        Err(output.failure(format!("Failed to download remote objects and refs: {} {}", output.stdout, output.stderr)))
    }

    fn depth(&self) -> Option<String> {
        self.args.depth.map(|depth| format!("--depth={depth}"))
    }
}
