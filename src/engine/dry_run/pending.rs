//! What a dry run has left undone on one machine, and which later tasks that bears on.

use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::actions::TaskResult;
use crate::data::{Map, Value};
use crate::modules::{Declaration, Effects};
use crate::playbook::is_command;

/// A task, as its banner names it.
pub(crate) type Title = Arc<str>;

const PACKAGE_MANAGERS: [&str; 3] = ["apt", "dnf", "package"];
/// These fill one folder, but with anything, such as a program that a later task needs.
const UNPACKERS: [&str; 3] = ["git", "unarchive", "synchronize"];
/// Check mode cannot try these, but as a rule they change nothing that another task looks at.
const PROBES: [&str; 4] = ["wait_for", "wait_for_connection", "uri", "tempfile"];
/// Writing a file does not change what these read.
const DATABASE_READERS: [&str; 2] = ["getent", "package_facts"];

/// What an attempt was about, and what its module said before `changed_when` and `failed_when` had their say.
#[derive(Clone)]
pub(crate) struct Footprint {
    pub module: &'static Declaration,
    /// The paths that it writes or examines.
    targets: Vec<PathBuf>,
    /// Other paths that decide what it does.
    inputs: Vec<PathBuf>,
    /// Of a service, user or the like.
    name: Option<Arc<str>>,
    /// It wants the newest packages, whichever those are.
    upgrades: bool,
    /// It refreshes the lists of packages.
    refreshes: bool,
    only_refreshes: bool,
    found_nothing: bool,
    /// It skipped because of `creates` or `removes`, as a real run would.
    pub is_guarded: bool,
    pub changed: bool,
    pub failed: bool,
    /// The task has `check_mode: false`.
    pub was_real: bool,
}

impl Footprint {
    pub fn new(module: &'static Declaration, arguments: &Map, result: &TaskResult, was_real: bool) -> Footprint {
        let argument = |name: &str| module.parameter(name)?.names().find_map(|name| arguments.get(name));
        let paths = |names: &[&str]| -> Vec<PathBuf> {
            let given = names.iter().filter_map(|name| argument(name)).flat_map(Value::as_items);
            given.map(|path| PathBuf::from(&*path.to_text())).collect()
        };
        let is = |value: Option<&Value>, word: &str| value.and_then(Value::as_str) == Some(word);
        let targets = paths(&["dest", "path"]);
        let upgrades = is(argument("state"), "latest") || argument("upgrade").is_some_and(Value::is_truthy);
        let refreshes = result.fields.get("cache_updated").is_some_and(Value::is_truthy);
        let has_work = upgrades || ["name", "deb"].into_iter().filter_map(argument).any(Value::is_truthy);
        let (guards, message) = (paths(&["creates", "removes"]), message_of(result));
        Footprint {
            module,
            inputs: paths(&["src", "creates", "removes", "chdir"]),
            name: argument("name").filter(|_| targets.is_empty()).map(Value::to_text),
            targets,
            upgrades,
            refreshes,
            only_refreshes: refreshes && !has_work,
            found_nothing: is(result.fields.get("state"), "absent"),
            is_guarded: result.skipped
                && guards.iter().any(|path| message.contains(path.to_string_lossy().trim_start_matches('~'))),
            changed: result.changed,
            failed: result.failed,
            was_real,
        }
    }

    pub fn only_reads(&self) -> bool {
        self.module.effects == Effects::None
    }
}

pub(crate) fn message_of(result: &TaskResult) -> Arc<str> {
    result.fields.get("msg").map(Value::to_text).unwrap_or_default()
}

/// The latest tasks of each kind that would have changed the machine.
#[derive(Default)]
pub(crate) struct Pending {
    /// After it, the machine may have any file, user or service.
    installer: Option<Title>,
    command: Option<Title>,
    /// An unpacker, a probe or a command with `changed_when: false`. It may explain a failure, but casts no doubt.
    quiet: Option<Title>,
    package_lists: Option<Title>,
    /// A change, as to a user or a service, that may leave files which the task does not name.
    unplaced: Option<Title>,
    /// Any but a probe, such a command or a refresh of the lists.
    latest: Option<Title>,
    paths: BTreeMap<PathBuf, Title>,
    names: HashMap<Arc<str>, Title>,
}

impl Pending {
    /// Notes what a task would have done. One that was not attempted has no footprint.
    pub fn add(&mut self, title: &Title, module: &str, footprint: Option<&Footprint>, is_quiet: bool) {
        if footprint.is_some_and(|footprint| footprint.only_refreshes) {
            return;
        }
        if is_command(module) && is_quiet || PROBES.contains(&module) {
            self.quiet = Some(title.clone());
            return;
        }
        let targets = footprint.map_or(&[][..], |footprint| &footprint.targets);
        if is_command(module) {
            self.command = Some(title.clone());
        } else if PACKAGE_MANAGERS.contains(&module) || module == "pip" {
            self.installer = Some(title.clone());
        } else if UNPACKERS.contains(&module) && !targets.is_empty() {
            self.quiet = Some(title.clone());
        } else if targets.is_empty() {
            self.unplaced = Some(title.clone());
        }
        self.paths.extend(targets.iter().map(|path| (path.clone(), title.clone())));
        self.names.extend(footprint.and_then(|footprint| Some((footprint.name.clone()?, title.clone()))));
        self.latest = Some(title.clone());
    }

    /// A refresh comes first within its task, so it is noted before that task is judged.
    pub fn add_refresh(&mut self, title: &Title, footprint: &Footprint) {
        if footprint.refreshes && !footprint.was_real {
            self.package_lists = Some(title.clone());
        }
    }

    /// The task that might have made what another finds missing. With no footprint, that one could not even start.
    pub fn maker(&self, footprint: Option<&Footprint>) -> Option<&Title> {
        let of_anything = self.sweeping().or(self.quiet.as_ref()).or(self.unplaced.as_ref());
        let Some(footprint) = footprint else { return of_anything };
        let lists = self.package_lists.as_ref().filter(|_| PACKAGE_MANAGERS.contains(&footprint.module.name));
        let of_file = if footprint.targets.is_empty() { self.latest.as_ref() } else { self.namesake(footprint) };
        self.overlapping(footprint).or(lists).or(of_anything).or(of_file)
    }

    /// The same for a file on the controller, which only a message names.
    pub fn maker_of_named(&self, message: &str) -> Option<&Title> {
        let is_named = |path: &Path| path.file_name().is_some_and(|name| message.contains(&*name.to_string_lossy()));
        let of_file = self.paths.iter().find(|(path, _)| is_named(path)).map(|(_, title)| title);
        of_file.or(self.sweeping()).or(self.quiet.as_ref())
    }

    /// The task that would have changed what a reading task, or one that ran for real, has just seen.
    pub fn outdating(&self, footprint: &Footprint) -> Option<&Title> {
        let name = footprint.module.name;
        if !(footprint.was_real || footprint.only_reads()) || ["setup", "ping"].contains(&name) {
            None
        } else if footprint.targets.is_empty() && !DATABASE_READERS.contains(&name) {
            self.latest.as_ref()
        } else {
            self.overlapping(footprint).or(self.sweeping()).or(self.unplaced.as_ref())
        }
    }

    /// The task after which a module that found nothing to change might yet change something.
    pub fn unsettling(&self, footprint: &Footprint) -> Option<&Title> {
        let goes_by_existence = footprint.found_nothing || footprint.is_guarded || is_command(footprint.module.name);
        let of_sources = self.package_lists.as_ref().or(self.latest.as_ref());
        self.overlapping(footprint)
            .or_else(|| self.names.get(footprint.name.as_ref()?))
            .or(self.installer.as_ref())
            .or(self.command.as_ref().filter(|_| goes_by_existence))
            .or(of_sources.filter(|_| footprint.upgrades))
    }

    /// A task that could have done anything.
    fn sweeping(&self) -> Option<&Title> {
        self.installer.as_ref().or(self.command.as_ref())
    }

    /// A task that would have changed one of the paths, a folder above it or something in it.
    fn overlapping(&self, footprint: &Footprint) -> Option<&Title> {
        footprint.targets.iter().chain(&footprint.inputs).find_map(|path| {
            let inside = || self.paths.range(path.clone()..).next().filter(|(other, _)| other.starts_with(path));
            path.ancestors().find_map(|path| self.paths.get(path)).or_else(|| Some(inside()?.1))
        })
    }

    /// Links and `~` give one file several paths, which only the host could tell to be the same.
    fn namesake(&self, footprint: &Footprint) -> Option<&Title> {
        let is_wanted = |path: &Path| footprint.targets.iter().any(|target| target.file_name() == path.file_name());
        self.paths.iter().find(|(path, _)| is_wanted(path)).map(|(_, title)| title)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    type Attempt<'a> = (&'a str, &'a [(&'a str, &'a str)]);

    fn footprint((module, arguments): Attempt) -> Footprint {
        let declaration = crate::modules::declarations().find(|declaration| declaration.is_named(module)).unwrap();
        let fields = Map::new().with("cache_updated", arguments.iter().any(|(name, _)| *name == "update_cache"));
        Footprint::new(declaration, &arguments.iter().copied().collect(), &TaskResult::of(fields), false)
    }

    #[test]
    fn a_change_bears_only_on_what_it_can_reach() {
        let refresh: Attempt = ("apt", &[("update_cache", "yes")]);
        let install: Attempt = ("apt", &[("pkg", "nginx"), ("update_cache", "yes")]);
        let edit: Attempt = ("lineinfile", &[("destfile", "/etc/app/conf")]);
        let service: Attempt = ("service", &[("name", "app")]);
        // The earlier task, the later one, whether it excuses a failure, and whether it casts doubt on an `ok`.
        let cases: [(Attempt, Attempt, bool, bool); 12] = [
            (refresh, ("package", &[("name", "nginx")]), true, false),
            (refresh, ("apt", &[("name", "nginx"), ("state", "latest")]), true, true),
            (refresh, edit, false, false),
            (install, edit, true, true),
            (edit, ("file", &[("name", "/etc/app/")]), true, true),
            (edit, ("file", &[("path", "/etc/app.d")]), false, false),
            (edit, ("file", &[("path", "/linked/conf")]), true, false),
            (edit, service, true, false),
            (service, service, true, true),
            (("wait_for", &[("path", "/etc/app/conf")]), edit, true, false),
            (("user", &[("name", "me")]), edit, true, false),
            (("git", &[("dest", "/opt/app")]), edit, true, false),
        ];
        for (earlier, later, excuses, unsettles) in cases {
            let (mut pending, title) = (Pending::default(), Title::from("earlier"));
            pending.add_refresh(&title, &footprint(earlier));
            pending.add(&title, earlier.0, Some(&footprint(earlier)), false);
            let found =
                (pending.maker(Some(&footprint(later))).is_some(), pending.unsettling(&footprint(later)).is_some());
            assert_eq!(found, (excuses, unsettles), "{earlier:?}, then {later:?}");
        }
    }
}
