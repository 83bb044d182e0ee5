//! The filters, tests and lookups that a project and its collections bring, found without starting Python.

use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, HashMap};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::Collections;
use crate::clients::python::{self, Conversation, Reach};
use crate::data::{Map, Result, Value, warn};
use crate::template::{PluginKind, Plugins, Scope, Templar};

pub struct PythonPlugins {
    collections: Rc<Collections>,
    /// The project's own files, by kind.
    files: RefCell<[Vec<PathBuf>; 3]>,
    overrides: RefCell<[HashMap<String, bool>; 3]>,
    /// Where each plugin that something has named comes from, by its kind and name.
    named: RefCell<BTreeMap<String, String>>,
    was_named: Cell<bool>,
}

impl PythonPlugins {
    pub fn new(collections: Rc<Collections>) -> PythonPlugins {
        let (files, overrides, named, was_named) = Default::default();
        PythonPlugins { collections, files, overrides, named, was_named }
    }

    pub fn add_folder(&self, kind: PluginKind, folder: &Path) {
        for file in python_files(folder) {
            self.files.borrow_mut()[kind as usize].push(file);
            self.overrides.borrow_mut()[kind as usize].clear();
        }
    }

    pub fn named(&self) -> BTreeMap<String, String> {
        self.named.borrow().clone()
    }

    /// Whether a template has named a plugin since this was last asked.
    pub fn take_need(&self) -> bool {
        self.was_named.take()
    }

    /// A lookup has the name of its file. A file of filters or tests names them somewhere in its text.
    fn home(&self, kind: PluginKind, name: &str) -> Option<String> {
        let provides = |file: &Path, name: &str| match kind {
            PluginKind::Lookup => file.file_stem().is_some_and(|stem| stem == name),
            _ => text_of(file).split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name),
        };
        let name = name.strip_prefix("ansible.legacy.").unwrap_or(name);
        let Some((collection, rest, folder)) = self.collections.locate(name) else {
            let own = self.files.borrow()[kind as usize].iter().find(|file| provides(file, name)).cloned();
            return own.map(|file| file.display().to_string());
        };
        let short = rest.rsplit('.').next()?;
        let is_there = self.collections.redirect(&folder, kind.noun(), rest).is_some()
            || python_files(&folder.join("plugins").join(kind.noun())).any(|file| provides(&file, short));
        is_there.then(|| format!("the collection {collection}"))
    }

    fn takes_over(&self, kind: PluginKind, name: &str) -> bool {
        if kind == PluginKind::Lookup {
            return self.home(kind, name).is_some();
        }
        // Only Python can tell a filter's name from some other key.
        let keys = [format!("'{name}':"), format!("\"{name}\":"), format!(" {name}={name}")];
        let may_define =
            |file: &PathBuf| Some(text_of(file)).is_some_and(|text| keys.iter().any(|key| text.contains(key)));
        let Some(file) = self.files.borrow()[kind as usize].iter().find(|file| may_define(file)).cloned() else {
            return false;
        };
        let answer = python::call("templating.is_own", Map::new().with("kind", kind.noun()).with("name", name));
        answer.map(|is_own| is_own.is_truthy()).unwrap_or_else(|error| {
            let (noun, file) = (kind.noun(), file.display());
            warn(error.context(format!("the native {noun} '{name}' is used, though {file} may replace it")));
            false
        })
    }
}

impl Plugins for PythonPlugins {
    fn has(&self, kind: PluginKind, name: &str) -> bool {
        let title = format!("{} {name}", kind.noun());
        if !self.named.borrow().contains_key(&title) {
            let Some(home) = self.home(kind, name) else { return false };
            self.named.borrow_mut().insert(title, home);
        }
        self.was_named.set(true);
        true
    }

    fn overrides(&self, kind: PluginKind, name: &str) -> bool {
        if self.files.borrow()[kind as usize].is_empty() || name.contains('.') {
            return false;
        }
        let known = self.overrides.borrow()[kind as usize].get(name).copied();
        known.unwrap_or_else(|| {
            let overrides = self.takes_over(kind, name);
            self.overrides.borrow_mut()[kind as usize].insert(name.into(), overrides);
            overrides
        })
    }

    fn call(
        &self,
        kind: PluginKind,
        name: &str,
        arguments: (Value, Map),
        within: Option<(&Templar, &Scope)>,
    ) -> Result<Value> {
        within.map_or(Ok(()), |(templar, _)| python::share_passwords(templar.loader()))?;
        let mut conversation = Conversation::new(within.map(|(templar, scope)| Reach { templar, scope }));
        let call = Map::new().with("name", name).with("positional", arguments.0).with("named", arguments.1);
        let result = match kind {
            PluginKind::Lookup => python::converse(&mut conversation, "templating.lookup", call),
            _ => python::converse(&mut conversation, "templating.apply", call.with("kind", kind.noun())),
        };
        Ok(result?.marked(conversation.marks()))
    }
}

fn python_files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = walkdir::WalkDir::new(folder).follow_links(true).sort_by_file_name().into_iter().flatten();
    entries.map(walkdir::DirEntry::into_path).filter(|file| file.extension().is_some_and(|extension| extension == "py"))
}

fn text_of(file: &Path) -> String {
    String::from_utf8_lossy(&std::fs::read(file).unwrap_or_default()).into()
}
