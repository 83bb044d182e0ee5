//! Where the text of a setting comes from: the environment, the file or its default.

use std::path::{Path, PathBuf};

use super::file::ConfigFile;
use crate::data::{Diagnostic, Origin, Result, path};

/// Looks up an environment variable.
pub type Variable<'a> = &'a dyn Fn(&str) -> Option<String>;

/// The names that a setting goes by. Lists are separated by spaces, and their last name wins.
pub struct Declaration {
    pub name: &'static str,
    /// Without `ANSIBLE_`. A leading `$` marks a name that has no such prefix.
    pub variables: &'static str,
    /// `section.key`, or just the key in `[defaults]`.
    pub keys: &'static str,
    /// `{home}` stands for Ansible's folder.
    pub default: &'static str,
}

const HOME: Declaration = Declaration { name: "ANSIBLE_HOME", variables: "HOME", keys: "home", default: "~/.ansible" };

impl Declaration {
    pub fn variables(&self) -> impl DoubleEndedIterator<Item = String> {
        let full = |name: &str| name.strip_prefix('$').map_or_else(|| format!("ANSIBLE_{name}"), Into::into);
        self.variables.split_whitespace().map(full)
    }

    pub fn keys(&self) -> impl DoubleEndedIterator<Item = (&'static str, &'static str)> + use<> {
        section_keys(self.keys)
    }
}

pub fn section_keys(list: &str) -> impl DoubleEndedIterator<Item = (&str, &str)> {
    list.split_whitespace().map(|key| key.split_once('.').unwrap_or(("defaults", key)))
}

pub struct Origins<'a> {
    pub file: Option<&'a ConfigFile>,
    pub directory: &'a Path,
    pub variable: Variable<'a>,
}

/// A setting's text before it has a type.
pub struct Raw<'a> {
    pub text: String,
    /// The name that the user set it by.
    pub name: String,
    /// Its place, if it is from the file.
    pub origin: Option<Origin>,
    origins: &'a Origins<'a>,
}

impl Origins<'_> {
    pub fn read<T>(&self, declaration: &Declaration, parse: impl Fn(&Raw) -> Result<T>) -> Result<T> {
        match self.given(declaration) {
            // Shell scripts export empty variables to mean "not set".
            Some(raw) if raw.text.is_empty() && raw.origin.is_none() => {
                parse(&raw).or_else(|_| parse(&self.default(declaration)))
            }
            Some(raw) => parse(&raw),
            None => parse(&self.default(declaration)),
        }
    }

    pub fn given(&self, declaration: &Declaration) -> Option<Raw<'_>> {
        let raw = |text, name, origin| Raw { text, name, origin, origins: self };
        let from_environment =
            declaration.variables().rev().find_map(|name| Some(raw((self.variable)(&name)?, name, None)));
        from_environment.or_else(|| {
            let file = self.file?;
            let entry = declaration.keys().rev().find_map(|(section, key)| file.ini.get(section, key))?;
            Some(raw(entry.value.clone()?, entry.key.clone(), Some(file.source.at(entry.offset))))
        })
    }

    pub fn default(&self, declaration: &Declaration) -> Raw<'_> {
        let mut text = declaration.default.to_owned();
        if text.contains("{home}") {
            let home = self.given(&HOME).unwrap_or_else(|| self.default(&HOME));
            text = text.replace("{home}", &home.path(&home.text).to_string_lossy());
        }
        Raw { text, name: declaration.name.into(), origin: None, origins: self }
    }
}

impl Raw<'_> {
    /// A path in the file starts at the file's folder, any other at the current one.
    pub fn path(&self, text: &str) -> PathBuf {
        let Origins { file, directory, variable } = *self.origins;
        let base =
            file.filter(|_| self.origin.is_some()).and_then(|file| file.source.path().parent()).unwrap_or(directory);
        path::resolve(&text.replace("{{CWD}}", &directory.to_string_lossy()), base, variable)
    }

    pub fn invalid(&self, expected: &str) -> Diagnostic {
        Diagnostic::new(format!("Invalid value '{}' for the setting {}: expected {expected}", self.text, self.name))
            .at(self.origin)
    }

    pub fn unsupported(&self) -> Diagnostic {
        Diagnostic::new(format!("this value of the setting {} is not supported", self.name)).at(self.origin)
    }
}
