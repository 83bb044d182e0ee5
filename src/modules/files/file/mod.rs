//! `file`.

mod links;
mod removal;
#[cfg(test)]
mod tests;
mod times;

use std::collections::HashSet;
use std::fs::{self, File};

use times::{Time, TimeArgs, Times};

use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, choices, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::diff::{Changes, Side};
use crate::modules::host::paths::{self, Presence};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "file",
        Effects::Converges,
        "Makes or removes folders, links and empty files, and sets their attributes.",
    ),
    run,
};

choices! {
    enum State { Absent = "absent", Directory = "directory", File = "file", Hard = "hard", Link = "link", Touch = "touch" }
}

parameters! {
    struct Args {
        /// The path to manage.
        path | "dest" | "name": HostPath,
        /// What it should be. `file` never creates anything; `touch` does. The default is what is there now.
        state: Option<State>,
        /// What a link points at.
        src: Option<HostPath>,
        /// Whether everything inside a folder gets the attributes too.
        recurse: bool = "false",
        /// Whether a link may replace a file or an empty folder, or point at something missing.
        force: bool = "false",
        /// Whether attributes go to a link's target instead of the link.
        follow: bool = "true",
        /// For Ansible's action plugins: change nothing, and return whether the file `appears_binary`.
        _diff_peek: Option<bool>,
    }
    + times: TimeArgs
    + attributes: Attributes
}

fn run(context: &Context) -> Result<Outcome> {
    let mut args: Args = context.arguments()?;
    if args._diff_peek.is_some() {
        let outcome = Outcome::new(false).with("appears_binary", Side::of_file("", &args.path).is_binary());
        return Ok(outcome.with("path", &args.path).describing(context, &args.path));
    }
    args.src = args.src.filter(|src| !src.as_str().is_empty());
    if let (Some(src), Some(State::Hard)) = (&args.src, args.state)
        && args.path.is_dir()
    {
        args.path = args.path.child(src.name());
    }
    let state = args.state.map_or_else(|| args.default_state(), Ok)?;
    if args.recurse && state != State::Directory {
        return Err(refusal(&args.path, "recurse option requires state to be 'directory'"));
    }
    if args.src.is_some() && !matches!(state, State::Link | State::Hard) {
        return Err(refusal(&args.path, "src option requires state to be 'link' or 'hard'"));
    }
    let times =
        args.times.resolve(if state == State::Touch { Time::Now } else { Time::Preserve }, &context.environment)?;
    let task = Task { context, args: &args, times };
    let outcome = match state {
        State::Absent => task.remove(),
        State::Directory => task.directory(),
        State::File => task.existing_file(),
        State::Hard => task.hard_link(),
        State::Link => task.symbolic_link(),
        State::Touch => task.touch(),
    };
    if context.check && state != State::Absent && !outcome.as_ref().is_ok_and(|outcome| !outcome.changed) {
        task.warn_of_missing_accounts();
    }
    outcome
}

impl Args {
    fn default_state(&self) -> Result<State> {
        Ok(match Presence::at(&self.path)? {
            Presence::Absent if self.recurse => State::Directory,
            Presence::Absent | Presence::File => State::File,
            Presence::Directory => State::Directory,
            Presence::Hard => State::Hard,
            Presence::Link => State::Link,
        })
    }
}

fn refusal(path: &HostPath, message: impl Into<String>) -> Failure {
    Failure::new(message).with("path", path)
}

struct Task<'a> {
    context: &'a Context<'a>,
    args: &'a Args,
    times: Times,
}

impl Task<'_> {
    fn existing_file(&self) -> Result<Outcome> {
        let path = self.subject();
        match Presence::at(&path)? {
            Presence::File | Presence::Hard => Ok(self.report("path", &path, self.adjust(&path)?)),
            other => {
                Err(refusal(&path, format!("file ({path}) is {other}, cannot continue"))
                    .with("state", other.to_string()))
            }
        }
    }

    fn directory(&self) -> Result<Outcome> {
        let path = self.subject();
        let mut changes = Changes::default();
        let mut inside = false;
        match Presence::at(&path)? {
            Presence::Absent if path.as_str().is_empty() => return Err(refusal(&path, "path is empty")),
            Presence::Absent => {
                changes.record("state", "absent", "directory");
                if !self.context.check {
                    changes.merge(paths::make_folders(self.context, &path, &self.args.attributes)?);
                    changes.merge(self.times.apply(self.context, &path)?);
                }
            }
            Presence::Directory => {
                changes = self.adjust(&path)?;
                inside = self.args.recurse && self.adjust_contents(&path)?;
            }
            other => return Err(refusal(&path, format!("{path} already exists as a {other}"))),
        }
        let mut outcome = self.report("path", &path, changes);
        outcome.changed |= inside;
        Ok(outcome)
    }

    fn touch(&self) -> Result<Outcome> {
        let path = &self.args.path;
        let before = Presence::at(path)?;
        let creates = before == Presence::Absent && !self.context.check;
        if creates {
            let created = File::options().append(true).create(true).open(path);
            created.map_err(|error| refusal(path, "Error, could not touch target.").because(&error))?;
        }
        let subject = self.subject();
        if before == Presence::Link && !subject.is_symlink() {
            subject.metadata().could_not("touch", &subject)?;
        }
        let mut changes = self.adjust(&subject).inspect_err(|_| _ = creates.then(|| fs::remove_file(path)))?;
        if before == Presence::Absent || changes.any() {
            changes.record("state", before.to_string(), "touch");
        }
        Ok(self.report("dest", path, changes))
    }

    /// What attributes go to.
    fn subject(&self) -> HostPath {
        if self.args.follow { paths::through_link(&self.args.path) } else { self.args.path.clone() }
    }

    fn adjust(&self, path: &HostPath) -> Result<Changes> {
        let mut changes = self.args.attributes.apply(self.context, path)?;
        changes.merge(self.times.apply(self.context, path)?);
        Ok(changes)
    }

    /// Whether anything under the folder changed. Each folder is entered once, however many links lead to it.
    fn adjust_contents(&self, top: &HostPath) -> Result<bool> {
        let (mut changed, mut entered, mut pending) = (false, HashSet::new(), vec![top.clone()]);
        while let Some(folder) = pending.pop() {
            if !entered.insert(paths::identity(&folder.metadata().could_not("examine", &folder)?)) {
                continue;
            }
            for entry in folder.read_dir().could_not("list", &folder)? {
                let entry = entry.could_not("list", &folder)?;
                let (mut path, mut kind) = (folder.child(entry.file_name()), entry.file_type().ok());
                changed |= self.adjust_if_still_there(&path)?;
                if self.args.follow && kind.is_some_and(|kind| kind.is_symlink()) && path.exists() {
                    path = paths::through_link(&path);
                    kind = path.metadata().ok().map(|metadata| metadata.file_type());
                    changed |= self.adjust_if_still_there(&path)?;
                }
                pending.extend(kind.is_some_and(|kind| kind.is_dir()).then_some(path));
            }
        }
        Ok(changed)
    }

    /// A running service may remove its files while the folder is being walked.
    fn adjust_if_still_there(&self, path: &HostPath) -> Result<bool> {
        match self.adjust(path) {
            Err(_) if paths::look(path)?.is_none() => Ok(false),
            adjusted => Ok(adjusted?.any()),
        }
    }

    /// `key` is the name that the path is returned under.
    fn report(&self, key: &str, path: &HostPath, changes: Changes) -> Outcome {
        let outcome = Outcome::new(changes.any()).with(key, path).describing(self.context, path);
        outcome.with_diffs(self.context.diff.then(|| changes.into_diff(path.as_str())))
    }

    fn warn_of_missing_accounts(&self) {
        let (accounts, Attributes { owner, group, .. }) = (&self.context.accounts, &self.args.attributes);
        let user_exists =
            |name: &str| name.parse().map_or_else(|_| accounts.user_named(name), |uid| accounts.user(uid)).is_some();
        let group_exists =
            |name: &str| name.parse().map_or_else(|_| accounts.group_named(name), |gid| accounts.group(gid)).is_some();
        let missing = [
            ("user", "uid", owner.as_deref().filter(|name| !user_exists(name))),
            ("group", "gid", group.as_deref().filter(|name| !group_exists(name))),
        ];
        for (kind, id, name) in missing {
            let Some(name) = name else { continue };
            let label = if name.parse::<u32>().is_ok() { format!("with {id} {name}") } else { name.into() };
            self.context.warn(format!("failed to look up {kind} {label}. Create {kind} up to this point in real play"));
        }
    }
}
