//! The files in a folder of variables or of inventories.

use std::path::{Path, PathBuf};

use super::{Diagnostic, Result};

/// The file itself, or the files of variables at any depth in the folder, in the order in which they apply.
pub fn variable_files(path: &Path, extensions: &[impl AsRef<str>]) -> Result<Vec<PathBuf>> {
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
