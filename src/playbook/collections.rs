//! The Galaxy collections that the user has installed, found without starting Python.

use std::cell::{OnceCell, RefCell};
use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::clients::python;
use crate::data::{Loader, Value, without_warnings};

pub struct Collections {
    loader: Rc<Loader>,
    /// Folders that hold an `ansible_collections`, most specific first.
    roots: RefCell<Vec<PathBuf>>,
    /// The same for those that came with Python's packages; looked for only when needed.
    python_roots: OnceCell<Vec<PathBuf>>,
    /// Each collection's `meta/runtime.yml`, by its folder.
    runtimes: RefCell<HashMap<PathBuf, Value>>,
}

impl Collections {
    pub fn new(loader: Rc<Loader>, roots: &[PathBuf], search_python: bool) -> Collections {
        let parent_of_tree = |root: &PathBuf| match root.parent() {
            Some(parent) if root.ends_with("ansible_collections") => parent.into(),
            _ => root.clone(),
        };
        let python_roots = if search_python { OnceCell::new() } else { Vec::new().into() };
        Collections {
            loader,
            roots: RefCell::new(roots.iter().map(parent_of_tree).collect()),
            python_roots,
            runtimes: RefCell::default(),
        }
    }

    pub(super) fn add_playbook_directory(&self, directory: &Path) {
        let root = directory.join("collections");
        if root.is_dir() && !self.roots.borrow().contains(&root) {
            self.roots.borrow_mut().insert(0, root);
        }
    }

    /// Splits `namespace.collection.rest` and finds the collection's folder.
    pub(super) fn locate<'n>(&self, full_name: &'n str) -> Option<(&'n str, &'n str, PathBuf)> {
        let (at, _) = full_name.match_indices('.').nth(1)?;
        let (collection, rest) = (&full_name[..at], &full_name[at + 1..]);
        // A path such as `../app` has two dots too.
        if collection.contains('/') || full_name.split('.').any(str::is_empty) {
            return None;
        }
        let folder = Path::new("ansible_collections").join(collection.replace('.', "/"));
        let found = self.search(|root| Some(root.join(&folder)).filter(|path| path.is_dir()))?;
        Some((collection, rest, found))
    }

    /// The collection that holds a fully named module, or redirects its action.
    pub(super) fn with_module<'n>(&self, full_name: &'n str) -> Option<&'n str> {
        let (collection, module, folder) = self.locate(full_name)?;
        (has_module(&folder, module) || self.redirect(&folder, "action", module).is_some()).then_some(collection)
    }

    /// Some collection that holds a module of this short name.
    pub(super) fn any_with_module(&self, module: &str) -> Option<String> {
        self.search(|root| {
            let mut folders =
                subfolders(&root.join("ansible_collections")).flat_map(|namespace| subfolders(&namespace));
            collection_of(&folders.find(|folder| has_module(folder, module))?)
        })
    }

    pub(super) fn module_redirect(&self, full_name: &str) -> Option<String> {
        let (_, module, folder) = self.locate(full_name)?;
        self.redirect(&folder, "modules", module)
    }

    /// Where the collection in `folder` sends a plugin of this kind.
    pub(super) fn redirect(&self, folder: &Path, kind: &str, name: &str) -> Option<String> {
        Some(self.runtime(folder).get("plugin_routing")?.get(kind)?.get(name)?.get("redirect")?.to_string())
    }

    /// The full names of the modules in some action groups, and in those that they extend.
    pub(super) fn group_members(&self, mut groups: Vec<String>) -> Vec<String> {
        let (mut members, mut seen) = (Vec::new(), HashSet::new());
        while let Some(group) = groups.pop() {
            let Some((collection, name, folder)) = self.locate(&group).filter(|_| seen.insert(group.clone())) else {
                continue;
            };
            let in_full = |name: &Value| match name.to_text().matches('.').count() {
                0 | 1 => format!("{collection}.{name}"),
                _ => name.to_string(),
            };
            let runtime = self.runtime(&folder);
            for entry in
                runtime.get("action_groups").and_then(|all| all.get(name)).into_iter().flat_map(Value::as_items)
            {
                match entry.get("metadata") {
                    Some(metadata) => {
                        groups.extend(metadata.get("extend_group").into_iter().flat_map(Value::as_items).map(in_full))
                    }
                    None => members.push(in_full(entry)),
                }
            }
        }
        members
    }

    fn runtime(&self, folder: &Path) -> Value {
        let load = || without_warnings(|| self.loader.load(&folder.join("meta/runtime.yml"))).unwrap_or_default();
        self.runtimes.borrow_mut().entry(folder.into()).or_insert_with(load).clone()
    }

    fn search<T>(&self, look: impl Fn(&PathBuf) -> Option<T>) -> Option<T> {
        let configured = self.roots.borrow().iter().find_map(&look);
        configured.or_else(|| self.python_roots.get_or_init(python_package_folders).iter().find_map(&look))
    }
}

/// The name of the collection that a path lies in.
pub(super) fn collection_of(path: &Path) -> Option<String> {
    let mut below = path.iter().skip_while(|part| *part != "ansible_collections").skip(1);
    Some(format!("{}.{}", below.next()?.to_str()?, below.next()?.to_str()?))
}

fn has_module(collection: &Path, module: &str) -> bool {
    let file = module.replace('.', "/");
    [("modules", ".py"), ("action", ".py"), ("modules", ".ps1"), ("modules", "")]
        .iter()
        .any(|(kind, extension)| collection.join(format!("plugins/{kind}/{file}{extension}")).is_file())
}

fn subfolders(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    folder.read_dir().into_iter().flatten().flatten().map(|entry| entry.path())
}

/// The package folders of the Python that has ansible-core, the user's and the system's.
fn python_package_folders() -> Vec<PathBuf> {
    let prefixes = python::locate().into_iter().filter_map(|python| Some(python.parent()?.parent()?.to_owned()));
    let prefixes = prefixes.chain(std::env::var_os("HOME").map(|home| Path::new(&home).join(".local")));
    let libraries =
        prefixes.chain(["/usr/local".into(), "/usr".into()]).flat_map(|prefix| subfolders(&prefix.join("lib")));
    libraries
        .filter(|library| library.file_name().is_some_and(|name| name.to_string_lossy().starts_with("python3")))
        .flat_map(|python| ["site-packages", "dist-packages"].map(|packages| python.join(packages)))
        .filter(|packages| packages.join("ansible_collections").is_dir())
        .collect()
}
