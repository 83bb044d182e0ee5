//! A module that exists but is not native.

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use crate::compat::regex::Regex;
use crate::modules::python::JSON_ARGUMENTS;
use crate::modules::{Declaration, Effects};

pub struct ForeignModule {
    /// It has the full name, and no parameters: the module checks those itself.
    pub declaration: Declaration,
    pub home: Home,
    is_standalone: OnceLock<bool>,
}

pub enum Home {
    Library(PathBuf),
    ActionPlugin(PathBuf),
    Collection(String),
    Core,
    /// Only when a playbook is surveyed.
    Nowhere,
}

/// How a module takes its arguments.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Style {
    /// Through Ansible's library.
    Python,
    PowerShell,
    /// In a file of JSON.
    Binary,
    WantsJson,
    EmbeddedJson,
    /// In a file of `name=value` words.
    KeyValue,
}

impl ForeignModule {
    /// It lasts for the run, as native declarations do.
    pub(super) fn leak(name: &str, home: Home) -> &'static ForeignModule {
        let name = String::from(name).leak();
        let declaration = Declaration { name, aliases: &[], summary: "", parameters: &[], effects: Effects::Unknown };
        Box::leak(Box::new(ForeignModule { declaration, home, is_standalone: OnceLock::new() }))
    }

    /// Its file, if it runs without ansible-core.
    pub fn standalone_program(&self) -> Option<&Path> {
        let Home::Library(file) = &self.home else { return None };
        let is_standalone = || std::fs::read(file).is_ok_and(|source| Style::of(file, &source) != Style::Python);
        self.is_standalone.get_or_init(is_standalone).then_some(file)
    }
}

impl fmt::Display for Home {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Home::Library(file) | Home::ActionPlugin(file) => write!(f, "{}", file.display()),
            Home::Collection(name) => write!(f, "the collection {name}"),
            Home::Core => f.write_str("ansible-core"),
            Home::Nowhere => f.write_str("nowhere that could be found"),
        }
    }
}

impl Style {
    pub fn of(file: &Path, source: &[u8]) -> Style {
        const IMPORT: &str = r"(from|import) +(\.\.[\w.]*module_utils|ansible\.module_utils|ansible_collections\.\w+\.\w+\.plugins\.module_utils)|#<<INCLUDE_ANSIBLE_MODULE_COMMON>>";
        if source.iter().take(1024).any(|byte| matches!(byte, 0..=6 | 11 | 14..=26 | 28..=31 | 127)) {
            return Style::Binary;
        }
        let text = String::from_utf8_lossy(source);
        if Regex::new(IMPORT).and_then(|import| import.is_found(&text)).unwrap_or(false) {
            Style::Python
        } else if file.extension().is_some_and(|extension| extension == "ps1") {
            Style::PowerShell
        } else if text.contains(JSON_ARGUMENTS) {
            Style::EmbeddedJson
        } else if text.contains("WANT_JSON") {
            Style::WantsJson
        } else {
            Style::KeyValue
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_modules_text_tells_its_style() {
        let cases = [
            ("from ansible.module_utils.basic import AnsibleModule", Style::Python),
            ("from ..module_utils import api", Style::Python),
            ("import ansible_collections.a.b.plugins.module_utils.c", Style::Python),
            ("\x7fELF\0 WANT_JSON", Style::Binary),
            ("#!/bin/sh\n# WANT_JSON", Style::WantsJson),
            ("x = '<<INCLUDE_ANSIBLE_MODULE_JSON_ARGS>>'", Style::EmbeddedJson),
            ("#!/usr/bin/python\nimport json", Style::KeyValue),
        ];
        for (source, style) in cases {
            assert_eq!(Style::of(Path::new("module"), source.as_bytes()), style, "{source}");
        }
    }
}
