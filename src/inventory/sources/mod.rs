//! Reads the sources in turn, each file with the first of the enabled formats that can make sense of it.

mod constructed;
mod ini;
mod literal;
mod proxmox;
mod script;
mod tree;

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::definition::Definition;
use super::graph::Graph;
use super::{Inventory, address, plugins};
use crate::compat::regex::Regex;
use crate::data::{Diagnostic, Kind, Map, Result, Source, Value, folders, path, warn};
use crate::settings::{Settings, short_name};
use crate::template::Templar;

/// Nobody asked for it, so it may be missing.
const DEFAULT_SOURCE: &str = "/etc/ansible/hosts";

/// The names are those of Ansible's inventory plugins.
#[derive(Clone, Copy, PartialEq)]
enum Format {
    HostList,
    /// A list whose hosts may have ranges.
    AdvancedHostList,
    Script,
    /// A YAML file that names its plugin.
    Auto,
    Constructed,
    Yaml,
    Ini,
    Toml,
}

impl Format {
    /// Another plugin runs in Python once a source asks for it.
    fn named(name: &str) -> Option<Format> {
        Some(match short_name(name) {
            "host_list" => Format::HostList,
            "advanced_host_list" => Format::AdvancedHostList,
            "script" => Format::Script,
            "auto" => Format::Auto,
            "constructed" => Format::Constructed,
            name if proxmox::NAMES.contains(&name) => Format::Auto,
            "yaml" => Format::Yaml,
            "ini" => Format::Ini,
            "toml" => Format::Toml,
            _ => return None,
        })
    }

    fn accepts(self, file: &Path, settings: &Settings) -> bool {
        let extension = file.extension().map(|extension| format!(".{}", extension.display())).unwrap_or_default();
        let is_yaml = extension.is_empty() || settings.yaml_valid_extensions.contains(&extension);
        match self {
            Format::HostList | Format::AdvancedHostList => false,
            Format::Script => script::is_program(file),
            Format::Auto => extension == ".yml" || extension == ".yaml",
            Format::Constructed => is_yaml || extension == ".config",
            Format::Yaml => is_yaml,
            Format::Ini => extension != ".toml",
            Format::Toml => extension == ".toml",
        }
    }
}

pub fn read_all(inventory: &mut Inventory, templar: &Templar) -> Result<()> {
    inventory.settings.playbook_dir.iter().for_each(|folder| crate::clients::python::add_project(folder));
    let formats = inventory.settings.inventory_plugins_enabled.iter().filter_map(|name| Format::named(name)).collect();
    let (sources, empty) = (inventory.sources.clone(), inventory.graph.clone());
    let mut reader = Reader { inventory, templar, formats, empty, accepted: Vec::new() };
    for source in sources.iter().filter(|source| !source.is_empty()) {
        reader.source(source)?;
    }
    if reader.accepted.is_empty() {
        if inventory.settings.unparsed_is_failed {
            return Err(Diagnostic::new("No inventory was parsed, please check your configuration and options."));
        } else if inventory.settings.inventory_unparsed_warning {
            warn(Diagnostic::new("No inventory was parsed, only implicit localhost is available"));
        }
    }
    let graph = &inventory.graph;
    for name in graph.group_ids().map(|id| &graph.group(id).name).filter(|name| graph.listed_host(name).is_some()) {
        warn(Diagnostic::new(format!("Found both group and host with same name: {name}")));
    }
    Ok(())
}

struct Reader<'a> {
    inventory: &'a mut Inventory,
    templar: &'a Templar,
    formats: Vec<Format>,
    /// With these two, the graph can be made again as it was before a source that fails halfway.
    empty: Graph,
    accepted: Vec<Vec<Definition>>,
}

impl Reader<'_> {
    fn source(&mut self, source: &str) -> Result<()> {
        let list_format =
            self.formats.iter().find(|format| matches!(format, Format::HostList | Format::AdvancedHostList));
        if let Some(&format) = list_format.filter(|_| source.contains(',') && !Path::new(source).exists()) {
            let outcome = host_list(source, format).and_then(|definitions| self.accept(source, definitions));
            return outcome.or_else(|error| self.skip(source, Some(error)));
        }
        let path = path::absolute(source);
        if path.is_dir() {
            self.inventory.source_dirs.push(path.clone());
            let leaves = files_in(&path, &self.inventory.settings)?;
            let read =
                |leaf: &PathBuf| if leaf.is_dir() { self.skip(&leaf.to_string_lossy(), None) } else { self.file(leaf) };
            return leaves.iter().try_for_each(read);
        }
        self.inventory.source_dirs.extend(path.parent().map(PathBuf::from));
        if path == Path::new(DEFAULT_SOURCE) && !path.exists() { Ok(()) } else { self.file(&path) }
    }

    fn file(&mut self, file: &Path) -> Result<()> {
        let name = file.to_string_lossy();
        let mut failures = Vec::new();
        let mut content = Content { file, templar: self.templar, text: None };
        if Format::Constructed.accepts(file, &self.inventory.settings)
            && !script::is_program(file)
            && let Some(plugin) = content.document().ok().as_ref().and_then(python_plugin)
        {
            // Going on without its hosts would look like success.
            let listing = plugins::listing(plugin, file, self.templar.loader())
                .map_err(|error| error.context(format!("The inventory plugin '{plugin}' failed")))?;
            return self.accept(&name, script::definitions(&listing, |_| Ok(Value::NULL))?);
        }
        for format in self.formats.clone() {
            if !format.accepts(file, &self.inventory.settings) {
                continue;
            }
            let Some(outcome) = self.read(format, &mut content).transpose() else { continue };
            match outcome.and_then(|definitions| self.accept(&name, definitions)) {
                Ok(()) => return Ok(()),
                Err(error) => failures.push((format, error)),
            }
        }
        // Only the complaint of the format that the file was meant to have is of any use.
        let seems_ini = file.extension().is_none() && content.text().is_ok_and(ini::resembles);
        let meant =
            failures.into_iter().find(|&(format, _)| !seems_ini || matches!(format, Format::Script | Format::Ini));
        self.skip(&name, meant.map(|(_, error)| error))
    }

    /// None if the file turns out not to be meant for this format.
    fn read(&self, format: Format, content: &mut Content) -> Result<Option<Vec<Definition>>> {
        let inventory = &*self.inventory;
        match format {
            Format::HostList | Format::AdvancedHostList => Ok(None),
            Format::Script => script::read(content.file, self.templar.loader(), &inventory.settings).map(Some),
            Format::Auto | Format::Constructed => {
                let document = content.document()?;
                let read = |name: &Value| if is_proxmox(name) { proxmox::read } else { constructed::read };
                plugin(&document).map(|name| read(name)(&document, inventory, self.templar)).transpose()
            }
            Format::Yaml => tree::read_yaml(&content.document()?).map(Some),
            Format::Ini => ini::read(content.text()?, &inventory.graph).map(Some),
            Format::Toml => tree::read_toml(content.text()?).map(Some),
        }
    }

    fn accept(&mut self, source: &str, mut definitions: Vec<Definition>) -> Result<()> {
        definitions.insert(0, Definition::Source(Some(source.into())));
        let graph = &mut self.inventory.graph;
        if let Err(error) = definitions.iter().try_for_each(|definition| graph.apply(definition).map(drop)) {
            graph.clone_from(&self.empty);
            self.accepted.iter().flatten().try_for_each(|definition| graph.apply(definition).map(drop))?;
            return Err(error);
        }
        self.accepted.push(definitions);
        Ok(())
    }

    fn skip(&self, source: &str, cause: Option<Diagnostic>) -> Result<()> {
        let explain = |summary: String| cause.map_or(Diagnostic::new(&summary), |cause| cause.context(&summary));
        if self.inventory.settings.any_unparsed_is_failed {
            return Err(explain(format!("Completely failed to parse inventory source {source}")));
        }
        warn(explain(format!("Unable to parse {source} as an inventory source")));
        Ok(())
    }
}

/// A file that is read only once, since it may be a pipe.
struct Content<'a> {
    file: &'a Path,
    templar: &'a Templar,
    text: Option<Result<&'static Source>>,
}

impl Content<'_> {
    fn text(&mut self) -> Result<&'static Source> {
        self.text.get_or_insert_with(|| self.templar.loader().read_source(self.file)).clone()
    }

    fn document(&mut self) -> Result<Value> {
        self.templar.loader().parse(self.text()?)
    }
}

fn plugin(document: &Value) -> Option<&Value> {
    document.get("plugin").filter(|plugin| plugin.is_truthy())
}

fn is_proxmox(plugin: &Value) -> bool {
    proxmox::NAMES.contains(&&*plugin.to_text())
}

fn python_plugin(document: &Value) -> Option<&Value> {
    plugin(document)
        .filter(|name| !is_proxmox(name))
        .filter(|name| name.as_str().is_some_and(|name| short_name(name) != "constructed"))
}

fn host_list(list: &str, format: Format) -> Result<Vec<Definition>> {
    let group: Arc<str> = "ungrouped".into();
    let mut definitions = Vec::new();
    for entry in list.split(',').map(str::trim).filter(|entry| !entry.is_empty()) {
        if format == Format::AdvancedHostList {
            Definition::add_hosts(&mut definitions, entry, &group, None)?;
        } else {
            let (name, port) = address::split_port(entry)?;
            definitions.push(Definition::Host { name: name.into(), group: Some(group.clone()), port, variables: None });
        }
    }
    Ok(definitions)
}

fn files_in(folder: &Path, settings: &Settings) -> Result<Vec<PathBuf>> {
    let compile = |pattern: &String| {
        Regex::new(pattern).map_err(|error| Diagnostic::new(format!("invalid inventory ignore pattern: {error}")))
    };
    let patterns: Vec<_> = settings.inventory_ignore_patterns.iter().map(compile).collect::<Result<_>>()?;
    folders::walk(folder, &|path| {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        !name.starts_with('.')
            && !matches!(&*name, "host_vars" | "group_vars" | "vars_plugins")
            && !settings.inventory_ignore_extensions.iter().any(|extension| name.ends_with(extension))
            && !patterns.iter().any(|pattern| pattern.is_found(&name).unwrap_or(false))
    })
}

/// The name of a host or a group in a YAML or JSON document.
fn name_of(value: &Value, what: &str) -> Result<Arc<str>> {
    match value.as_str() {
        Some("") => Err(value.error(format!("{what} must not be empty"))),
        Some(_) => Ok(value.to_text()),
        None => Err(value.error(format!("{what} {} must be a string", value.repr())).help("put it in quotes")),
    }
}

/// None for anything empty.
fn map_of(value: &Value, what: &str) -> Result<Option<Arc<Map>>> {
    match &value.kind {
        Kind::Map(map) => Ok(Some(map.clone())),
        _ if !value.is_truthy() => Ok(None),
        _ => Err(value.error(format!("{what} must be a mapping, not a {}", value.type_name()))),
    }
}
