//! The files in `group_vars` and `host_vars`. Each folder is listed once, and each file is read once.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};
use std::ffi::{OsStr, OsString};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::plugins;
use crate::clients::python;
use crate::data::{Diagnostic, Kind, Loader, Map, Result, warn};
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
        // A chroot's name is a path, and must not be taken for that of its variables.
        if name.starts_with('/') {
            return Ok(Vec::new());
        }
        let mut folders = self.folders.borrow_mut();
        if !folders.contains_key(parent.as_os_str()) {
            let listed = [Folder::list(parent.join("group_vars"))?, Folder::list(parent.join("host_vars"))?];
            folders.insert(parent.into(), listed);
        }
        let folder = &mut folders.get_mut(parent.as_os_str()).expect("it was just listed")[subject as usize];
        let mut maps = if self.enabled { self.read_files(folder, name, loader)? } else { Vec::new() };
        if self.has_plugins || python::has_vars_plugins() {
            if !folder.from_plugins.contains_key(name) {
                folder.from_plugins.insert(name.clone(), plugins::variables(parent, subject, name, loader)?);
            }
            maps.extend(folder.from_plugins[name].iter().cloned());
        }
        Ok(maps)
    }

    fn read_files(&self, folder: &mut Folder, name: &Arc<str>, loader: &Loader) -> Result<Vec<Arc<Map>>> {
        let maybe_unlisted = name.contains('/') || self.new_names.contains(name);
        if folder.listing.is_empty() && !maybe_unlisted {
            return Ok(Vec::new());
        }
        if let Some(maps) = folder.loaded.get(name) {
            return Ok(maps.clone());
        }
        let found = std::iter::once("")
            .chain(self.extensions.iter().map(String::as_str))
            .map(|extension| format!("{name}{extension}"))
            .filter(|file| maybe_unlisted || folder.listing.contains(OsStr::new(file)))
            .map(|file| folder.path.join(file))
            .find(|path| path.exists());
        let files = found.map_or(Ok(Vec::new()), |path| files_below(&path, &self.extensions))?;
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

/// The file itself, or the files of variables at any depth in the folder, in the order in which they apply.
pub fn variable_files(path: &Path) -> Result<Vec<PathBuf>> {
    files_below(path, &[".yml", ".yaml", ".json"])
}

fn files_below(path: &Path, extensions: &[impl AsRef<str>]) -> Result<Vec<PathBuf>> {
    let is_wanted = |path: &Path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let fits = || extensions.iter().any(|extension| name.ends_with(extension.as_ref())) && path.is_file();
        !name.starts_with('.') && !name.ends_with('~') && (!name.contains('.') || fits())
    };
    Ok(walk(path, &is_wanted)?.into_iter().filter(|path| !path.is_dir()).collect())
}

/// The files and empty folders in a tree, sorted by name. What is not wanted is neither listed nor entered.
pub fn walk(root: &Path, is_wanted: &dyn Fn(&Path) -> bool) -> Result<Vec<PathBuf>> {
    let entries = walkdir::WalkDir::new(root).follow_links(true).sort_by_file_name().into_iter();
    let mut files: Vec<PathBuf> = Vec::new();
    for entry in entries.filter_entry(|entry| entry.depth() == 0 || is_wanted(entry.path())) {
        match entry {
            Ok(entry) => {
                files.pop_if(|last| entry.path().parent() == Some(last));
                files.push(entry.into_path());
            }
            // A dangling link, such as an editor's lock file.
            Err(error) if error.depth() > 0 && error.path().is_some_and(|path| !path.exists()) => {}
            Err(error) => return Err(Diagnostic::new(format!("cannot list {}: {error}", root.display()))),
        }
    }
    Ok(files)
}
