//! Typed settings from `ansible.cfg` and the environment.

mod file;
mod origins;
mod table;
#[cfg(test)]
mod tests;
mod types;
mod unused;

use std::fmt;
use std::path::Path;

pub use table::Settings;
pub use types::{
    FactCaching, Gathering, GroupNames, HashBehaviour, PatternMismatch, ResultFormat, VariableSource, short_name,
};

use crate::data::vault::PasswordSources;
use crate::data::{Map, Result, warn};
use file::ConfigFile;
use origins::{Origins, Variable};

impl Settings {
    /// The environment wins over the file, and the file over the defaults.
    pub fn load() -> Result<Settings> {
        let variable = |name: &str| std::env::var(name).ok();
        Settings::load_in(&std::env::current_dir().unwrap_or_default(), &variable)
    }

    fn load_in(directory: &Path, variable: Variable) -> Result<Settings> {
        let file = file::find(directory, variable).map(|path| ConfigFile::read(&path)).transpose()?;
        let origins = Origins { file: file.as_ref(), directory, variable };
        let settings = Settings::read(&origins, unused::read(&origins)?)?;
        file.iter().flat_map(unused::unknown_keys).for_each(warn);
        Ok(settings)
    }

    /// Every setting under its Ansible name, such as `DEFAULT_FORKS`.
    pub fn as_map(&self) -> Map {
        let mut map = self.used_as_map().with("CONFIG_FILE", types::ToValue::to_value(&self.config_file));
        map.update(&self.unused);
        map
    }

    /// The vault passwords that the command line names, together with those that the settings do.
    pub fn vault_sources(&self, ids: &[String], password_files: &[String], ask: bool) -> PasswordSources {
        let configured_file = self.vault_password_file.iter().map(|file| file.display().to_string());
        PasswordSources {
            ids: [&self.vault_identity_list, ids].concat(),
            files: password_files.iter().cloned().chain(configured_file).collect(),
            ask: ask || self.ask_vault_pass,
            confirm: false,
            default_id: Some(self.vault_identity.clone()),
            match_ids: self.vault_id_match,
        }
    }
}

impl Default for Settings {
    fn default() -> Settings {
        let origins = Origins { file: None, directory: Path::new("/"), variable: &|_| None };
        unused::read(&origins).and_then(|unused| Settings::read(&origins, unused)).expect("the defaults are valid")
    }
}

/// Leaves out the values, because some are passwords.
impl fmt::Debug for Settings {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.debug_struct("Settings").field("config_file", &self.config_file).finish_non_exhaustive()
    }
}
