//! Ansible's INI inventories: `[group]`, `[group:vars]` and `[group:children]`.

use std::collections::HashSet;
use std::sync::Arc;

use indexmap::IndexMap;

use super::literal;
use crate::compat::shell_words::{self, Comments};
use crate::data::{Diagnostic, Map, Marks, Origin, Result, Source, Value};
use crate::inventory::definition::Definition;
use crate::inventory::graph::Graph;

pub fn read(source: &'static Source, earlier: &Graph) -> Result<Vec<Definition>> {
    let mut reader = Reader {
        earlier,
        marks: if source.is_secret() { Marks::SECRET } else { Marks::NONE },
        definitions: Vec::new(),
        group: "ungrouped".into(),
        section: Section::Hosts,
        seen: HashSet::new(),
        undeclared: IndexMap::new(),
    };
    for (offset, line) in lines(source) {
        let origin = source.at(offset);
        reader.line(line, origin).map_err(|error| error.at(origin))?;
    }
    reader.end_section();
    match reader.undeclared.into_iter().next() {
        None => Ok(reader.definitions),
        Some((name, Undeclared { origin, parents })) => {
            let message = match parents.first() {
                Some(parent) => format!("Section [{parent}:children] includes undefined group '{name}'."),
                None => format!("Section [{name}:vars] not valid for undefined group '{name}'."),
            };
            let others = reader.seen.iter().map(|seen| &**seen).filter(|&seen| seen != &*name);
            Err(Diagnostic::new(message).at(origin).help(format!("add a section [{name}]")).suggest(&name, others))
        }
    }
}

/// Whether a file that no format could read was more likely meant as INI than as YAML or JSON.
pub fn resembles(source: &Source) -> bool {
    lines(source).next().is_some_and(|(_, line)| !line.ends_with(':') && !line.starts_with(['-', '{']))
}

/// Those that are neither empty nor comments, trimmed, with their offsets.
fn lines(source: &Source) -> impl Iterator<Item = (usize, &str)> {
    let trimmed = source.lines().map(|(offset, line)| (offset + line.len() - line.trim_start().len(), line.trim()));
    trimmed.filter(|(_, line)| !line.is_empty() && !line.starts_with(['#', ';']))
}

enum Section {
    Hosts,
    Children,
    Variables(Map),
}

/// A group that was referred to before its own section.
struct Undeclared {
    origin: Origin,
    parents: Vec<Arc<str>>,
}

struct Reader<'a> {
    earlier: &'a Graph,
    marks: Marks,
    definitions: Vec<Definition>,
    group: Arc<str>,
    section: Section,
    seen: HashSet<Arc<str>>,
    undeclared: IndexMap<Arc<str>, Undeclared>,
}

impl Reader<'_> {
    fn line(&mut self, line: &str, origin: Origin) -> Result<()> {
        let header = line.strip_prefix('[').and_then(|rest| rest.split_once(']'));
        if let Some((title, _)) = header.filter(|(_, after)| after.is_empty() || after.trim_start().starts_with('#')) {
            return self.start_section(title, origin);
        }
        match &mut self.section {
            Section::Hosts => self.host(line, origin),
            Section::Children => self.child(line, origin),
            Section::Variables(variables) => {
                let (name, text) = line.split_once('=').ok_or_else(|| Diagnostic::new("Expected key=value"))?;
                variables.set(Value::from(name.trim()).at(origin), literal::read(text.trim(), origin, self.marks));
                Ok(())
            }
        }
    }

    fn start_section(&mut self, title: &str, origin: Origin) -> Result<()> {
        let (name, kind) = title.split_once(':').unwrap_or((title, "hosts"));
        if name.is_empty() || title.contains(char::is_whitespace) {
            return Err(Diagnostic::new(format!("Invalid section entry: '[{title}]'"))
                .help("it must have a name without spaces"));
        }
        self.end_section();
        self.group = name.into();
        self.section = match kind {
            "hosts" => Section::Hosts,
            "children" => Section::Children,
            "vars" => Section::Variables(Map::new()),
            _ => {
                let error = Diagnostic::new(format!("Section [{title}] has unknown type: {kind}"));
                return Err(error.help("the types are 'vars' and 'children'").suggest(kind, ["vars", "children"]));
            }
        };
        self.definitions.push(Definition::group(&self.group));
        if kind != "vars" {
            if let Some(Undeclared { origin, parents }) = self.undeclared.swap_remove(name) {
                self.definitions
                    .extend(parents.iter().map(|parent| Definition::child(parent, &self.group, Some(origin))));
            }
        } else if !self.is_known(name) {
            self.undeclared.entry(name.into()).or_insert(Undeclared { origin, parents: Vec::new() });
        }
        self.seen.insert(self.group.clone());
        Ok(())
    }

    fn end_section(&mut self) {
        if let Section::Variables(variables) = std::mem::replace(&mut self.section, Section::Hosts) {
            self.definitions.push(Definition::Group { name: self.group.clone(), variables: Some(variables.into()) });
        }
    }

    fn is_known(&self, group: &str) -> bool {
        self.seen.contains(group) || self.earlier.group_defined_as(group).is_some()
    }

    fn child(&mut self, line: &str, origin: Origin) -> Result<()> {
        let (name, after) = line.split_once(char::is_whitespace).unwrap_or((line, "#"));
        if name.contains([':', ']']) || !after.trim_start().starts_with('#') {
            return Err(Diagnostic::new("Expected group name"));
        }
        if self.is_known(name) {
            self.definitions.push(Definition::child(&self.group, &name.into(), Some(origin)));
        } else {
            let undeclared = self.undeclared.entry(name.into()).or_insert(Undeclared { origin, parents: Vec::new() });
            undeclared.parents.push(self.group.clone());
        }
        Ok(())
    }

    fn host(&mut self, line: &str, origin: Origin) -> Result<()> {
        let words = shell_words::split(line, Comments::Drop)
            .map_err(|error| Diagnostic::new(format!("Error parsing host definition: {error}")))?;
        let Some((entry, assignments)) = words.split_first() else { return Ok(()) };
        if entry.ends_with(':') || entry == "---" {
            return Err(Diagnostic::new(format!("Invalid host pattern '{entry}' supplied"))
                .help("a ':' must be followed by a port; a YAML inventory's name must end in .yml or .yaml"));
        }
        let mut variables = Map::new();
        for assignment in assignments {
            let (name, text) = assignment.split_once('=').ok_or_else(|| {
                let column = line.find(&format!(" {assignment}")).map_or(0, |at| at + 1);
                Diagnostic::new("Expected key=value host variable assignment")
                    .at(origin.source().at(origin.offset() + column))
                    .help("put no spaces around '=', and quotes around a value that has spaces")
            })?;
            variables.set(Value::from(name).at(origin), literal::read(text, origin, self.marks));
        }
        let variables = (!variables.is_empty()).then(|| variables.into());
        Definition::add_hosts(&mut self.definitions, entry, &self.group, variables)
    }
}
