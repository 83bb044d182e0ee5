//! The files in `group_vars` and `host_vars`. Each folder is listed once, and each file is read once.

use std::cell::{RefCell, RefMut};
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::plugins;
use crate::clients::python;
use crate::data::{Diagnostic, Kind, Loader, Map, Result, folders, warn};
use crate::settings::{Settings, short_name};

#[derive(Clone, Copy)]
pub enum Subject {
    Group,
    Host,
}

pub struct VariableFiles {
    enabled: bool,
    /// The settings bring some vars plugin other than `host_group_vars`.
    has_plugins: bool,
    extensions: Vec<String>,
    /// By the folder that holds them, and then by subject.
    folders: RefCell<HashMap<OsString, [Folder; 2]>>,
    /// Hosts and groups made by tasks, whose files may be younger than the listings.
    new_names: HashSet<Arc<str>>,
}

struct Folder {
    path: PathBuf,
    listing: HashSet<OsString>,
    loaded: HashMap<Arc<str>, Vec<Arc<Map>>>,
    from_plugins: HashMap<Arc<str>, Vec<Arc<Map>>>,
}

impl VariableFiles {
    pub fn new(settings: &Settings) -> VariableFiles {
        let dotted =
            |extension: &String| if extension.contains('.') { extension.clone() } else { format!(".{extension}") };
        let is_built_in = |name: &String| short_name(name) == "host_group_vars";
        let has_plugins = !settings.vars_plugins_enabled.iter().all(is_built_in)
            || settings.vars_plugins.iter().any(|folder| python::holds_vars_plugins(folder));
        VariableFiles {
            enabled: settings.vars_plugins_enabled.iter().any(is_built_in),
            has_plugins,
            extensions: settings.yaml_valid_extensions.iter().map(dotted).collect(),
            folders: RefCell::default(),
            new_names: HashSet::new(),
        }
    }

    pub fn expect_new(&mut self, name: &Arc<str>) {
        self.new_names.insert(name.clone());
    }

    /// One map for each file that the group or host has below `parent`, and then for each vars plugin.
    pub fn load(&self, parent: &Path, subject: Subject, name: &Arc<str>, loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let Some(mut folder) = self.folder(parent, subject, name)? else { return Ok(Vec::new()) };
        let mut maps = self.read_files(&mut folder, name, loader)?;
        if self.has_plugins || python::has_vars_plugins() {
            if !folder.from_plugins.contains_key(name) {
                folder.from_plugins.insert(name.clone(), plugins::variables(parent, subject, name, loader)?);
            }
            maps.extend(folder.from_plugins[name].iter().cloned());
        }
        Ok(maps)
    }

    /// The files that `load` would still have to read.
    pub fn unread(&self, parent: &Path, subject: Subject, name: &Arc<str>) -> Result<Vec<PathBuf>> {
        let folder = self.folder(parent, subject, name)?.filter(|folder| !folder.loaded.contains_key(name));
        folder.map_or(Ok(Vec::new()), |folder| self.find_files(&folder, name))
    }

    /// None for a chroot, whose name is a path and must not be taken for that of its variables.
    fn folder(&self, parent: &Path, subject: Subject, name: &str) -> Result<Option<RefMut<'_, Folder>>> {
        if name.starts_with('/') {
            return Ok(None);
        }
        let mut folders = self.folders.borrow_mut();
        if !folders.contains_key(parent.as_os_str()) {
            let listed = [Folder::list(parent.join("group_vars"))?, Folder::list(parent.join("host_vars"))?];
            folders.insert(parent.into(), listed);
        }
        Ok(RefMut::filter_map(folders, |all| Some(&mut all.get_mut(parent.as_os_str())?[subject as usize])).ok())
    }

    fn may_be_unlisted(&self, name: &Arc<str>) -> bool {
        name.contains('/') || self.new_names.contains(name)
    }

    fn find_files(&self, folder: &Folder, name: &Arc<str>) -> Result<Vec<PathBuf>> {
        let may_be_unlisted = self.may_be_unlisted(name);
        let found = std::iter::once("")
            .chain(self.extensions.iter().map(String::as_str))
            .map(|extension| format!("{name}{extension}"))
            .filter(|file| self.enabled && (may_be_unlisted || folder.listing.contains(OsStr::new(file))))
            .map(|file| folder.path.join(file))
            .find(|path| path.exists());
        found.map_or(Ok(Vec::new()), |path| folders::variable_files(&path, &self.extensions))
    }

    fn read_files(&self, folder: &mut Folder, name: &Arc<str>, loader: &Loader) -> Result<Vec<Arc<Map>>> {
        if folder.listing.is_empty() && !self.may_be_unlisted(name) {
            return Ok(Vec::new());
        }
        if let Some(maps) = folder.loaded.get(name) {
            return Ok(maps.clone());
        }
        let files = self.find_files(folder, name)?;
        let maps: Vec<_> = files.iter().filter_map(|file| load_map(file, loader).transpose()).collect::<Result<_>>()?;
        folder.loaded.insert(name.clone(), maps.clone());
        Ok(maps)
    }
}

impl Folder {
    fn list(path: PathBuf) -> Result<Folder> {
        let listing = match path.read_dir().and_then(|entries| entries.map(|entry| Ok(entry?.file_name())).collect()) {
            Ok(listing) => listing,
            Err(error) if error.kind() == ErrorKind::NotFound => HashSet::new(),
            Err(error) if error.kind() == ErrorKind::NotADirectory => {
                warn(Diagnostic::new(format!("{} is not a directory, skipping it", path.display())));
                HashSet::new()
            }
            Err(error) => return Err(Diagnostic::unreadable(&path, &error)),
        };
        Ok(Folder { path, listing, loaded: HashMap::new(), from_plugins: HashMap::new() })
    }
}

fn load_map(file: &Path, loader: &Loader) -> Result<Option<Arc<Map>>> {
    let value = loader.load(file)?;
    match &value.kind {
        Kind::Map(map) => Ok(Some(map.clone())),
        _ if !value.is_truthy() => Ok(None),
        _ => Err(value
            .error(format!("a file of variables must hold a mapping, not a {}", value.type_name()))
            .help("write each variable as 'name: value'")),
    }
}
