//! Finds what a module's name stands for.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use super::{Collections, Keyword, Level};
use crate::data::{Diagnostic, Value};
use crate::modules::Declaration;
use crate::settings::short_name;

/// The modules of ansible-core, so that one which is not native is refused as such and not as a misspelling.
const CORE_MODULES: &str = "add_host apt apt_key apt_repository assemble assert async_status blockinfile command copy \
    cron deb822_repository debconf debug dnf dnf5 dpkg_selections expect fail fetch file find gather_facts get_url getent \
    git group group_by hostname include_vars iptables known_hosts lineinfile mount_facts package package_facts pause ping \
    pip raw reboot replace rpm_key script service service_facts set_fact set_stats setup shell slurp stat subversion \
    systemd systemd_service sysvinit tempfile template unarchive uri user validate_argument_spec wait_for \
    wait_for_connection yum yum_repository";

/// The modules whose argument is a command line.
const COMMANDS: [&str; 6] = ["command", "shell", "raw", "script", "win_command", "win_shell"];

#[derive(Clone, Copy)]
pub struct NativeModule {
    pub declaration: &'static Declaration,
    /// The parameter that takes the words of `module: some words`.
    pub free_form: Option<&'static str>,
}

#[derive(Clone)]
pub enum Module {
    Native(NativeModule),
    /// It exists, as Python or another program that we do not run. The text says where.
    Foreign(String),
}

impl NativeModule {
    pub fn refuse_free_form(&self, words: &Value) -> Diagnostic {
        let error =
            words.error(format!("Action 'ansible.builtin.{}' does not support raw params.", self.declaration.name));
        error.help("write each argument as key=value, with quotes around a value that has blanks")
    }
}

impl Module {
    /// `name` is the module's name in the task.
    pub fn into_native(self, name: &Value) -> Result<NativeModule, Diagnostic> {
        match self {
            Module::Native(module) => Ok(module),
            Module::Foreign(source) => Err(name
                .error(format!("the module '{name}' is not supported"))
                .help(format!("it comes from {source}, and runbook has no native version of it"))),
        }
    }
}

pub struct Catalog {
    native: HashMap<&'static str, NativeModule>,
    pub collections: Collections,
    /// Lets a playbook be read to its end, and surveyed, without the collections that it needs.
    pub tolerates_absence: bool,
    /// The user's own modules by name, from `library` folders.
    own: RefCell<HashMap<String, PathBuf>>,
    searched: RefCell<HashSet<PathBuf>>,
}

impl Catalog {
    /// Of two native modules with one name, the later wins.
    pub fn new(native: impl Iterator<Item = NativeModule>, collections: Collections, libraries: &[PathBuf]) -> Catalog {
        let names = |module: NativeModule| {
            let Declaration { name, aliases, .. } = module.declaration;
            std::iter::once(name).chain(*aliases).map(move |name| (*name, module))
        };
        let native = native.flat_map(names).collect();
        let catalog = Catalog {
            native,
            collections,
            tolerates_absence: false,
            own: RefCell::default(),
            searched: RefCell::default(),
        };
        libraries.iter().for_each(|library| catalog.add_library(library));
        catalog
    }

    /// Notes the modules that a playbook's or a role's folder brings.
    pub(super) fn add_project(&self, directory: &Path) {
        for folder in ["library", "action_plugins"] {
            self.add_library(&directory.join(folder));
        }
    }

    fn add_library(&self, library: &Path) {
        if !self.searched.borrow_mut().insert(library.into()) {
            return;
        }
        for entry in walkdir::WalkDir::new(library).follow_links(true).into_iter().flatten() {
            if let Some(name) = entry.path().file_stem().and_then(|stem| stem.to_str())
                && entry.file_type().is_file()
            {
                self.own.borrow_mut().entry(name.into()).or_insert_with(|| entry.path().into());
            }
        }
    }

    pub fn find(&self, name: &str, level: &Level) -> Option<Module> {
        if let Some(short) = name.strip_prefix("ansible.builtin.") {
            return self.builtin(short);
        }
        let short = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        if short.contains('.') {
            return self.in_collection(short);
        }
        let mut listed = listed_collections(level).into_iter();
        listed
            .find_map(|collection| self.in_collection(&format!("{collection}.{short}")))
            .or_else(|| self.own.borrow().get(short).map(|path| Module::Foreign(path.display().to_string())))
            .or_else(|| self.builtin(short))
    }

    /// Modules that once were Ansible's own still answer to their short names.
    fn builtin(&self, short: &str) -> Option<Module> {
        match self.native.get(short) {
            Some(module) => Some(Module::Native(*module)),
            None if CORE_MODULES.split(' ').any(|name| name == short) => Some(Module::Foreign("ansible-core".into())),
            None => {
                self.collections.any_with_module(short).map(|name| Module::Foreign(format!("the collection {name}")))
            }
        }
    }

    fn in_collection(&self, full_name: &str) -> Option<Module> {
        if let Some(module) = self.native.get(full_name) {
            return Some(Module::Native(*module));
        }
        self.collections.with_module(full_name).map(|name| Module::Foreign(format!("the collection {name}")))
    }

    pub(super) fn absent(&self, name: &Value) -> Result<Module, Diagnostic> {
        if self.tolerates_absence {
            Ok(Module::Foreign("nowhere that could be found".into()))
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
