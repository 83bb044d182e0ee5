//! Finding a role's folder, and the files in it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::catalog::listed_collections;
use super::file::suggest_sibling;
use super::reader::{Loaded, expect_variables};
use super::{Level, LoadError, Reader};
use crate::data::{Map, Value, folders, path};

const EXTENSIONS: [&str; 3] = [".yml", ".yaml", ".json"];

pub(super) struct RoleFolder<'a> {
    reader: Reader<'a>,
    pub name: Arc<str>,
    pub collection: Option<String>,
    pub path: PathBuf,
}

impl<'a> Reader<'a> {
    pub(super) fn find_role(&self, name: &Value, level: &Level) -> Loaded<RoleFolder<'a>> {
        let text = name.to_text();
        let listed = listed_collections(level).into_iter().map(|collection| format!("{collection}.{text}"));
        for full_name in std::iter::once(text.to_string()).chain(listed) {
            if let Some((collection, role, folder)) = self.catalog.collections.locate(&full_name)
                && let path = folder.join("roles").join(role.replace('.', "/"))
                && path.is_dir()
            {
                return Ok(RoleFolder { reader: *self, name: role.into(), collection: Some(collection.into()), path });
            }
        }
        let playbook_dir = &level.play.directory;
        let mut folders = vec![playbook_dir.join("roles")];
        folders.extend(self.settings.roles_path.iter().cloned());
        folders.extend(level.role.iter().filter_map(|role| Some(role.path.parent()?.into())));
        folders.push(playbook_dir.clone());
        let searched = folders
            .iter()
            .map(|folder| path::within(folder, &text))
            .find(|path| path.is_dir())
            .map(|path| (text.clone(), path));
        let as_path = || {
            let path = Some(path::absolute(&text)).filter(|path| path.is_dir())?;
            Some((path.file_name()?.to_string_lossy().into(), path))
        };
        let Some((name, path)) = searched.or_else(as_path) else {
            let places: Vec<_> = folders.iter().map(|folder| folder.to_string_lossy()).collect();
            let error = name.error(format!("The role '{text}' was not found in: {}", places.join(":")));
            return Err(LoadError::Missing(suggest_sibling(error, &path::within(&folders[0], &text))));
        };
        let path = path.canonicalize().unwrap_or(path);
        self.catalog.add_project(&path);
        Ok(RoleFolder { reader: *self, name, collection: None, path })
    }
}

impl RoleFolder<'_> {
    /// The content of `main`, which may be absent, or of the `chosen` file, which may not.
    pub fn file(&self, subfolder: &str, chosen: Option<&Value>) -> Loaded<Value> {
        match self.locate(subfolder, chosen, Path::is_file)? {
            Some(path) => self.reader.load(&path),
            None => Ok(Value::NULL),
        }
    }

    pub fn optional_file(&self, subfolder: &str, name: &str) -> Loaded<Option<Value>> {
        self.spelling(subfolder, name, Path::is_file).map(|path| self.reader.load(&path)).transpose()
    }

    /// Like `file`, but a folder of files serves too.
    pub fn variables(&self, subfolder: &str, chosen: Option<&Value>) -> Loaded<Arc<Map>> {
        let Some(path) = self.locate(subfolder, chosen, Path::exists)? else { return Ok(Arc::default()) };
        let mut merged: Option<Arc<Map>> = None;
        for file in folders::variable_files(&path, &EXTENSIONS)? {
            let vars = expect_variables(&self.reader.load(&file)?, &format!("a role's {subfolder} file"))?;
            match (&mut merged, vars) {
                (Some(merged), Some(vars)) => self.reader.settings.hash_behaviour.combine(Arc::make_mut(merged), &vars),
                (None, vars) => merged = vars,
                (Some(_), None) => {}
            }
        }
        Ok(merged.unwrap_or_default())
    }

    fn locate(&self, subfolder: &str, chosen: Option<&Value>, fits: fn(&Path) -> bool) -> Loaded<Option<PathBuf>> {
        let Some(chosen) = chosen else { return Ok(self.spelling(subfolder, "main", fits)) };
        let (name, inside) = (chosen.to_text(), self.path.join(subfolder));
        let exact = Some(inside.join(&*name)).filter(|path| fits(path));
        let error = match exact.or_else(|| self.spelling(subfolder, &name, fits)).map(|path| path::normalize(&path)) {
            Some(path) if path.starts_with(&inside) => return Ok(Some(path)),
            Some(path) => chosen.error(format!(
                "Failed loading '{}' for role ({}) as it is not inside the expected role path: '{}'",
                path.display(),
                self.name,
                inside.display()
            )),
            None => suggest_sibling(
                chosen.error(format!("Could not find specified file in role: {subfolder}/{name}")),
                &inside.join(&*name),
            ),
        };
        Err(LoadError::Missing(error))
    }

    fn spelling(&self, subfolder: &str, name: &str, fits: fn(&Path) -> bool) -> Option<PathBuf> {
        EXTENSIONS
            .iter()
            .chain(&[""])
            .map(|extension| self.path.join(subfolder).join(format!("{name}{extension}")))
            .find(|path| fits(path))
    }
}
