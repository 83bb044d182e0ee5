//! `git`.

mod archive;
mod checkout;
mod remote;
mod submodules;
#[cfg(test)]
mod tests;

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::invoke::{operand, parse_umask};
use crate::compat::shell_words::quote;
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Process, Result, at_most_one, parameters,
};
use crate::modules::host::paths;
use crate::modules::network::http;
use crate::wire::{Diff, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("git", Effects::Unknown, "Checks out a version of a Git repository."),
    run,
};

parameters! {
    struct Args {
        /// The repository's address.
        repo | "name": String,
        /// The folder for the checkout. It is needed unless `clone` is off.
        dest: Option<HostPath>,
        /// A branch, a tag or a commit.
        version: String = "HEAD",
        /// The name of the remote.
        remote: String = "origin",
        /// More to fetch, for a version that no branch or tag leads to.
        refspec: Option<String>,
        /// A repository on the host to borrow objects from.
        reference: Option<String>,
        /// Whether to discard local changes to tracked files, and to accept tags that moved.
        force: bool = "false",
        /// How many commits of history to fetch.
        depth: Option<i64>,
        /// Whether to clone a repository that is not there yet.
        clone: bool = "true",
        /// Whether to update a repository that is there already.
        update: bool = "true",
        /// Whether the repository has no working tree.
        bare: bool = "false",
        /// Whether to check out submodules too.
        recursive: bool = "true",
        /// Whether submodules follow their branches, instead of the commits that the repository records.
        track_submodules: bool = "false",
        /// Whether to clone only the history of `version`.
        single_branch: bool = "false",
        /// Where to keep the repository, instead of `.git`.
        separate_git_dir: Option<HostPath>,
        /// Whether `version` must have a valid GPG signature. It is checked before anything is checked out.
        verify_commit: bool = "false",
        /// The fingerprints of the only keys that may have made that signature.
        gpg_allowlist | "gpg_whitelist": Option<Vec<String>>,
        /// Whether SSH accepts any key from the server.
        accept_hostkey: bool = "false",
        /// Whether SSH accepts the key of a server that it has not met.
        accept_newhostkey: bool = "false",
        /// A private key on the host, for SSH.
        key_file: Option<HostPath>,
        /// More options for SSH, as a shell would read them.
        ssh_opts: Option<String>,
        /// The program to run instead of `git`.
        executable: Option<HostPath>,
        /// The umask for the files that Git makes, as octal digits in quotes.
        umask: Option<Json>,
        /// A `.zip`, `.tar`, `.tar.gz` or `.tgz` file to pack the version into.
        archive: Option<HostPath>,
        /// What goes before each path in the archive.
        archive_prefix: Option<String>,
    }
}

/// One run of the module.
struct Git<'a> {
    context: &'a Context<'a>,
    args: Args,
    /// A local path is a `file` URL, without which Git would ignore `depth`.
    url: String,
    dest: PathBuf,
    umask: Option<u32>,
}

fn run(context: &Context) -> Result<Outcome> {
    let git = Git::new(context, context.arguments()?)?;
    let mut outcome = converge(&git).unwrap_or_else(Outcome::from);
    // A failure repeats its command, and the address may hold a password.
    for value in outcome.fields.values_mut() {
        if let Json::String(text) = value {
            *text = text.replace(&git.url, &http::without_login(&git.url));
        }
    }
    Ok(outcome)
}

fn converge(git: &Git) -> Result<Outcome> {
    let context = git.context;
    let mut outcome = Outcome::default().with("before", Json::Null);
    let existing =
        git.args.dest.as_ref().map(|_| git.repository()).transpose()?.filter(|it| it.join("config").exists());
    match existing {
        None if context.check || !git.args.clone => {
            let after = git.remote_commit()?;
            return Ok(Outcome { changed: true, ..outcome }.with_diffs(git.diff(None, &after)).with("after", after));
        }
        None => git.create(&mut outcome)?,
        Some(repository) => {
            git.relocate(&repository, &mut outcome)?;
            git.update(&mut outcome)?;
        }
    }
    if let Some(archive) = &git.args.archive {
        outcome.changed |= (context.check && outcome.changed) || git.archive(archive)?;
    }
    Ok(outcome)
}

impl<'a> Git<'a> {
    fn new(context: &'a Context<'a>, mut args: Args) -> Result<Git<'a>> {
        args.refspec.take_if(|refspec| refspec.is_empty());
        args.depth.take_if(|depth| *depth == 0);
        for path in
            [&mut args.dest, &mut args.key_file, &mut args.executable, &mut args.archive, &mut args.separate_git_dir]
        {
            path.take_if(|path| path.as_str().is_empty());
        }
        at_most_one(&[("separate_git_dir", args.separate_git_dir.is_some()), ("bare", args.bare)])?;
        at_most_one(&[("accept_hostkey", args.accept_hostkey), ("accept_newhostkey", args.accept_newhostkey)])?;
        if args.archive_prefix.is_some() && args.archive.is_none() {
            return Err(Failure::new("missing parameter(s) required by 'archive_prefix': archive"));
        }
        if args.dest.is_none() && args.clone {
            return Err(Failure::new("the destination directory must be specified unless clone=no"));
        }
        let refspec = args.refspec.as_deref().unwrap_or_default();
        for (what, word) in
            [("repo", &*args.repo), ("version", &args.version), ("remote", &args.remote), ("refspec", refspec)]
        {
            operand(what, word)?;
        }
        let quoted = || Failure::new("umask must be defined as a quoted octal integer");
        let umask = args.umask.as_ref().map(|umask| parse_umask(umask.as_str().ok_or_else(quoted)?)).transpose()?;
        let repo = if args.repo.starts_with('~') { context.environment.expand(&args.repo) } else { args.repo.clone() };
        let url = if repo.starts_with('/') { format!("file://{repo}") } else { repo };
        let dest = std::path::absolute(args.dest.clone().unwrap_or_else(|| context.environment.path(".")));
        Ok(Git { context, url, dest: paths::normal(&dest.could_not("find", "dest")?), umask, args })
    }

    /// Git, in the call's own directory.
    fn program(&self) -> Result<Process<'a>> {
        let git = match &self.args.executable {
            Some(program) => self.context.command([program.as_str()]).env("LC_ALL", "C"),
            None => self.context.tool("git")?,
        };
        Ok(git.env("GIT_SSH_COMMAND", self.ssh_command()).env("GIT_TERMINAL_PROMPT", "0").umask(self.umask))
    }

    /// Git, in the checkout.
    fn git(&self, words: &[&str]) -> Result<Process<'a>> {
        Ok(self.program()?.directory(&self.dest).args(words))
    }

    /// What a command prints, if it succeeds.
    fn ask(&self, words: &[&str]) -> Result<Option<String>> {
        let output = self.git(words)?.run()?;
        Ok((output.code == 0).then(|| output.stdout.trim_end().into()))
    }

    /// Git hands this to a shell, which is how `ssh_opts` is documented to be read.
    fn ssh_command(&self) -> String {
        let (args, variable) = (&self.args, |name| self.context.environment.get(name));
        let ssh = variable("GIT_SSH").or_else(|| variable("GIT_SSH_COMMAND")).unwrap_or("ssh".into());
        let words = [
            Some(ssh),
            variable("GIT_SSH_OPTS"),
            args.ssh_opts.clone(),
            args.accept_hostkey.then(|| "-o StrictHostKeyChecking=no".into()),
            args.accept_newhostkey.then(|| "-o StrictHostKeyChecking=accept-new".into()),
            Some("-o BatchMode=yes".into()),
            args.key_file
                .as_ref()
                .map(|key| format!("-i {} -o IdentitiesOnly=yes", quote(&paths::real(key).to_string_lossy()))),
        ];
        words.into_iter().flatten().collect::<Vec<_>>().join(" ")
    }

    /// Where the repository's own files are, or would be.
    fn repository(&self) -> Result<PathBuf> {
        let place = if self.args.bare { self.dest.clone() } else { self.dest.join(".git") };
        let Ok(pointer) = std::fs::read_to_string(&place) else { return Ok(place) };
        let elsewhere = pointer.trim_end().strip_prefix("gitdir: ").map(|path| self.dest.join(path));
        elsewhere.filter(|path| path.is_dir()).ok_or_else(|| {
            Failure::new(
                "Current repo does not have a valid reference to a separate Git dir or it refers to the invalid path",
            )
        })
    }

    fn relocate(&self, repository: &Path, outcome: &mut Outcome) -> Result<()> {
        let wanted = self.args.separate_git_dir.as_ref().map(|path| paths::real(path));
        let Some(wanted) = wanted.filter(|wanted| *wanted != paths::real(repository)) else { return Ok(()) };
        if wanted.exists() {
            return Err(Failure::new(format!("Separate-git-dir path {} already exists.", wanted.display())));
        }
        if repository.join("modules").exists() {
            return Err(Failure::new(
                "separate_git_dir cannot move a repository that has submodules, which would lose their way",
            ));
        }
        outcome.changed = true;
        if !self.context.check {
            self.git(&["init", "--separate-git-dir"])?.arg(&wanted).succeed()?;
            outcome.set("git_dir_before", repository.to_string_lossy());
            outcome.set("git_dir_now", wanted.to_string_lossy());
        }
        Ok(())
    }

    fn diff(&self, before: Option<&str>, after: &str) -> Option<Diff> {
        let note = match before {
            _ if !self.context.diff || before == Some(after) => return None,
            None => format!(">> Newly checked out {after}"),
            Some(before) => match self.ask(&["diff", before, after, "--"]) {
                Ok(Some(patch)) if patch.is_empty() => format!(">> No visual differences between {before} and {after}"),
                Ok(Some(patch)) => patch,
                _ => format!(">> From {before} to {after}, which has not been fetched"),
            },
        };
        Some(Diff::Note(note))
    }
}
