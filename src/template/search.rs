//! Finds the files that tasks and lookups name.

use std::path::{Path, PathBuf};

use super::Scope;
use super::python::path::{expand_user, normalize};
use crate::data::{Diagnostic, Result};

/// The folder that relative paths fall back on.
pub fn base_folder(scope: &Scope) -> PathBuf {
    scope.get("playbook_dir").map_or(".".into(), |folder| PathBuf::from(&*folder.to_text()))
}

/// The folders of the task's roles and files, then the playbook's.
pub fn search_folders(scope: &Scope) -> Vec<PathBuf> {
    let listed = scope.get("ansible_search_path").unwrap_or_default();
    let mut folders: Vec<_> = listed.as_items().iter().map(|folder| PathBuf::from(&*folder.to_text())).collect();
    let base = base_folder(scope);
    if !folders.contains(&base) {
        folders.push(base);
    }
    folders
}

/// Looks for `name` as Ansible does: in `subfolder` (`files`, `templates`, `vars`) of each folder in
/// `ansible_search_path` and of `playbook_dir`, then in the folder itself. The error lists where it looked.
pub fn find_file(subfolder: &str, name: &str, scope: &Scope) -> Result<PathBuf> {
    let candidates = candidates(subfolder, name, scope);
    if let Some(found) = candidates.iter().find(|path| !name.is_empty() && path.exists()) {
        return Ok(found.clone());
    }
    let searched: String = candidates.iter().map(|path| format!("\n\t{}", path.display())).collect();
    Err(Diagnostic::new(format!(
        "Could not find or access '{name}'\nSearched in:{searched} on the Ansible Controller."
    )))
}

fn candidates(subfolder: &str, name: &str, scope: &Scope) -> Vec<PathBuf> {
    if name.starts_with(['/', '~']) {
        return vec![normalize(&expand_user(name)).into()];
    }
    let names_subfolder = name.split('/').next() == Some(subfolder);
    let within = |folder: &Path| {
        let below = (!names_subfolder).then(|| folder.join(subfolder).join(name));
        below.into_iter().chain([folder.join(name)])
    };
    search_folders(scope).iter().flat_map(|folder| within(folder)).collect()
}
