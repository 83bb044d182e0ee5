//! Finds what a module's name stands for.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Collections, FREE_FORM, ForeignModule, Home, Keyword, Level, PythonPlugins};
use crate::clients::python;
use crate::data::{Diagnostic, Value};
use crate::modules::Declaration;
use crate::settings::{Settings, short_name};
use crate::template::PluginKind;

/// The modules of ansible-core, so that one which is not native is known without starting Python.
const CORE_MODULES: &str = "add_host apt apt_key apt_repository assemble assert async_status blockinfile command copy \
    cron deb822_repository debconf debug dnf dnf5 dpkg_selections expect fail fetch file find gather_facts get_url getent \
    git group group_by hostname include_vars iptables known_hosts lineinfile mount_facts package package_facts pause ping \
    pip raw reboot replace rpm_key script service service_facts set_fact set_stats setup shell slurp stat subversion \
    systemd systemd_service sysvinit tempfile template unarchive uri user validate_argument_spec wait_for \
    wait_for_connection yum yum_repository";

/// The modules whose argument is a command line.
const COMMANDS: [&str; 6] = ["command", "shell", "raw", "script", "win_command", "win_shell"];

/// The endings of files that lie beside modules.
const NOT_MODULES: &str = ".pyc .pyo .swp .bak ~ .rpm .md .txt .rst .yaml .yml .ini";

const MOST_REDIRECTS: usize = 16;

#[derive(Clone, Copy)]
pub struct NativeModule {
    pub declaration: &'static Declaration,
    /// The parameter that takes the words of `module: some words`.
    pub free_form: Option<&'static str>,
}

#[derive(Clone)]
pub enum Module {
    Native(NativeModule),
    Foreign(&'static ForeignModule),
}

impl NativeModule {
    pub fn full_name(&self) -> String {
        let name = self.declaration.name;
        if name.contains('.') { name.into() } else { format!("ansible.builtin.{name}") }
    }

    pub fn refuse_free_form(&self, words: &Value) -> Diagnostic {
        let error = words.error(format!("Action '{}' does not support raw params.", self.full_name()));
        error.help("write each argument as key=value, with quotes around a value that has blanks")
    }
}

impl Module {
    /// What reading a task's arguments needs to know.
    pub fn interface(&self) -> NativeModule {
        match self {
            Module::Native(module) => *module,
            Module::Foreign(ForeignModule { declaration, .. }) => {
                NativeModule { declaration, free_form: is_command(declaration.name).then_some(FREE_FORM) }
            }
        }
    }
}

pub struct Catalog {
    native: HashMap<&'static str, NativeModule>,
    pub collections: Rc<Collections>,
    pub plugins: Rc<PythonPlugins>,
    /// Lets a playbook be read to its end, and surveyed, without the collections that it needs.
    pub tolerates_absence: bool,
    /// The user's own modules by name, from `library` and `action_plugins` folders.
    own: RefCell<HashMap<String, &'static ForeignModule>>,
    /// Those of ansible-core and of collections that have been asked for.
    foreign: RefCell<HashMap<String, &'static ForeignModule>>,
    projects: RefCell<HashSet<PathBuf>>,
    answers: RefCell<Answers>,
}

/// What searching the disk has shown, which `module_defaults` asks for on every host and task. Each key ends in the
/// listed collections.
#[derive(Default)]
struct Answers {
    modules: HashMap<(String, Vec<String>), Option<Module>>,
    /// By module and group.
    memberships: HashMap<(&'static str, String, Vec<String>), bool>,
}

impl Catalog {
    /// Of two native modules with one name, the later wins.
    pub fn new(native: impl Iterator<Item = NativeModule>, collections: Collections, settings: &Settings) -> Catalog {
        let names = |module: NativeModule| {
            let Declaration { name, aliases, .. } = module.declaration;
            std::iter::once(name).chain(*aliases).map(move |name| (*name, module))
        };
        let collections = Rc::new(collections);
        let catalog = Catalog {
            native: native.flat_map(names).collect(),
            plugins: Rc::new(PythonPlugins::new(collections.clone())),
            collections,
            tolerates_absence: false,
            own: RefCell::default(),
            foreign: RefCell::default(),
            projects: RefCell::default(),
            answers: RefCell::default(),
        };
        for library in &settings.library {
            python::add_library(library);
            catalog.add_own(library, Home::Library);
        }
        settings.action_plugins.iter().for_each(|folder| catalog.add_own(folder, Home::ActionPlugin));
        let configured = [&settings.filter_plugins, &settings.test_plugins, &settings.lookup_plugins];
        for (kind, folders) in PluginKind::ALL.into_iter().zip(configured) {
            folders.iter().for_each(|folder| catalog.plugins.add_folder(kind, folder));
        }
        catalog
    }

    pub(super) fn add_playbook_directory(&self, directory: &Path) {
        self.add_project(directory);
        self.collections.add_playbook_directory(directory);
        self.answers.take();
    }

    /// Notes the modules and plugins that a playbook's or a role's folder brings.
    pub(super) fn add_project(&self, directory: &Path) {
        if !self.projects.borrow_mut().insert(directory.into()) {
            return;
        }
        python::add_project(directory);
        self.add_own(&directory.join("library"), Home::Library);
        self.add_own(&directory.join("action_plugins"), Home::ActionPlugin);
        for kind in PluginKind::ALL {
            self.plugins.add_folder(kind, &directory.join(format!("{}_plugins", kind.noun())));
        }
    }

    /// The first module of a name wins, but an action plugin stands in front of it.
    fn add_own(&self, folder: &Path, home: fn(PathBuf) -> Home) {
        let is_ps1 = |entry: &walkdir::DirEntry| entry.path().extension().is_some_and(|extension| extension == "ps1");
        let walk = walkdir::WalkDir::new(folder)
            .follow_links(true)
            .sort_by_key(move |entry| (is_ps1(entry), entry.path().to_owned()));
        for entry in walk.into_iter().flatten().filter(|entry| entry.file_type().is_file()) {
            let file = entry.file_name().to_string_lossy();
            if NOT_MODULES.split(' ').any(|ending| file.ends_with(ending)) {
                continue;
            }
            let name = file.rsplit_once('.').map_or(&*file, |(stem, _)| stem);
            let home = home(entry.path().into());
            if matches!(home, Home::ActionPlugin(_)) || !self.own.borrow().contains_key(name) {
                self.own.borrow_mut().insert(name.into(), ForeignModule::leak(&format!("ansible.legacy.{name}"), home));
                self.answers.take();
            }
        }
    }

    fn foreign(&self, full_name: &str, home: Home) -> Module {
        let mut known = self.foreign.borrow_mut();
        Module::Foreign(known.entry(full_name.into()).or_insert_with(|| ForeignModule::leak(full_name, home)))
    }

    /// Whether `module_defaults` reaches a module as `group/NAME`. Ansible's own groups, which have short names,
    /// are those of the same name in the module's collection.
    pub fn is_in_group(&self, module: NativeModule, group: &str, level: &Level) -> bool {
        let key = (module.declaration.name, group.to_owned(), listed_collections(level));
        if let Some(known) = self.answers.borrow().memberships.get(&key) {
            return *known;
        }
        let is_member = self.search_group(module, group, level);
        self.answers.borrow_mut().memberships.insert(key, is_member);
        is_member
    }

    fn search_group(&self, module: NativeModule, group: &str, level: &Level) -> bool {
        let (group, own) = (short_name(group), module.full_name());
        let mut homes = listed_collections(level);
        homes.extend(self.collections.locate(&own).map(|(collection, ..)| collection.into()));
        let groups = match group.contains('.') {
            true => vec![group.into()],
            false => homes.iter().map(|home| format!("{home}.{group}")).collect(),
        };
        let is_it = |found: Module| found.interface().declaration.name == module.declaration.name;
        self.collections.group_members(groups).iter().filter_map(|member| self.find(member, level)).any(is_it)
    }

    pub fn find(&self, name: &str, level: &Level) -> Option<Module> {
        let key = (name.to_owned(), listed_collections(level));
        if let Some(known) = self.answers.borrow().modules.get(&key) {
            return known.clone();
        }
        let found = self.search(name, &key.1);
        self.answers.borrow_mut().modules.insert(key, found.clone());
        found
    }

    fn search(&self, name: &str, listed: &[String]) -> Option<Module> {
        if let Some(short) = name.strip_prefix("ansible.builtin.") {
            return self.builtin(short);
        }
        let short = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        if short.contains('.') {
            return self.in_collection(short);
        }
        listed
            .iter()
            .find_map(|collection| self.in_collection(&format!("{collection}.{short}")))
            .or_else(|| self.own.borrow().get(short).copied().map(Module::Foreign))
            .or_else(|| self.builtin(short))
    }

    /// Modules that once were Ansible's own still answer to their short names.
    fn builtin(&self, short: &str) -> Option<Module> {
        match self.native.get(short) {
            Some(module) => Some(Module::Native(*module)),
            None if CORE_MODULES.split(' ').any(|name| name == short) => {
                Some(self.foreign(&format!("ansible.builtin.{short}"), Home::Core))
            }
            None => {
                let collection = self.collections.any_with_module(short)?;
                Some(self.foreign(&format!("{collection}.{short}"), Home::Collection(collection)))
            }
        }
    }

    fn in_collection(&self, full_name: &str) -> Option<Module> {
        let mut name = full_name.to_owned();
        for _ in 0..MOST_REDIRECTS {
            if let Some(module) = self.native.get(&*name) {
                return Some(Module::Native(*module));
            } else if let Some(short) = name.strip_prefix("ansible.builtin.") {
                return self.builtin(short);
            }
            match self.collections.module_redirect(&name) {
                Some(target) => name = target,
                None => {
                    return Some(self.foreign(&name, Home::Collection(self.collections.with_module(&name)?.into())));
                }
            }
        }
        None
    }

    pub(super) fn absent(&self, name: &Value) -> Result<Module, Diagnostic> {
        if self.tolerates_absence {
            Ok(Module::Foreign(ForeignModule::leak(&name.to_text(), Home::Nowhere)))
        } else {
            Err(self.unknown(name))
        }
    }

    pub fn unknown(&self, name: &Value) -> Diagnostic {
        let typed = name.to_text();
        let short = short_name(&typed);
        let error = name.error(format!("couldn't resolve module/action '{typed}'"));
        let error = match short.splitn(3, '.').collect::<Vec<_>>()[..] {
            _ if short == "include" => error.help("write include_tasks or import_tasks"),
            [namespace, collection, _] => error.help(format!("is the collection {namespace}.{collection} installed?")),
            _ => error.help("check the spelling, and that its collection or library folder is in place"),
        };
        let structural = ["meta", "include_tasks", "import_tasks", "include_role", "import_role"];
        error.suggest(short, self.native.keys().copied().chain(CORE_MODULES.split(' ')).chain(structural))
    }
}

pub fn is_command(name: &str) -> bool {
    COMMANDS.contains(&short_name(name).trim_start_matches("ansible.windows."))
}

/// Where short names are looked for first. A role does not inherit the play's list.
pub(super) fn listed_collections(level: &Level) -> Vec<String> {
    let of_role = level.role.iter().flat_map(|role| role.collections.iter().cloned());
    let inherited = level.values(Keyword::Collections).next().into_iter().flat_map(Value::as_items);
    of_role.chain(inherited.map(Value::to_string)).filter(|name| !name.starts_with("ansible.builtin")).collect()
}
