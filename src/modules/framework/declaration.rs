//! What a module says about itself, once. Validation and reference text both come from here.

use super::Arguments;

#[derive(Debug)]
pub struct Declaration {
    pub name: &'static str,
    /// Other short names, and full names outside `ansible.builtin`.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    pub parameters: &'static [Parameter],
    pub effects: Effects,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub name: &'static str,
    pub aliases: &'static [&'static str],
    pub kind: ParameterType,
    pub required: bool,
    /// As a playbook would write it.
    pub default: Option<&'static str>,
    pub choices: &'static [&'static str],
    pub help: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum ParameterType {
    Str,
    Path,
    Bool,
    Int,
    Float,
    List,
    Dict,
    Raw,
}

/// What running a module can do to a host, which decides whether it counts against `forks`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Effects {
    /// It only reads.
    None,
    /// When a probe finds nothing to change, a real run would do nothing and return the same. Where that does not
    /// hold, the module calls `Context::disturb` first.
    Converges,
    /// Anything, as a command can.
    Unknown,
}

impl Declaration {
    pub const fn new<A: Arguments>(name: &'static str, effects: Effects, summary: &'static str) -> Declaration {
        Declaration { name, aliases: &[], summary, parameters: A::PARAMETERS, effects }
    }

    pub const fn also_named(mut self, aliases: &'static [&'static str]) -> Declaration {
        self.aliases = aliases;
        self
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name == name || self.aliases.contains(&name)
    }

    /// The parameter with this name or alias.
    pub fn parameter(&self, name: &str) -> Option<&'static Parameter> {
        self.parameters.iter().find(|parameter| parameter.names().any(|known| known == name))
    }

    /// Without those that only an action passes, which are optional and start with `_`.
    pub fn public_parameters(&self) -> impl Iterator<Item = &'static Parameter> {
        self.parameters.iter().filter(|parameter| parameter.required || !parameter.name.starts_with('_'))
    }

    /// Ansible's complaint about those of `names` that are no parameter, if there are any.
    pub fn unsupported<'a>(&self, names: impl IntoIterator<Item = &'a str>) -> Option<String> {
        let unknown: Vec<_> = names.into_iter().filter(|name| self.parameter(name).is_none()).collect();
        if unknown.is_empty() {
            return None;
        }
        let mut supported = sorted_list(self.public_parameters().map(|parameter| parameter.name));
        let aliases = sorted_list(self.parameters.iter().flat_map(|parameter| parameter.aliases).copied());
        if !aliases.is_empty() {
            supported = format!("{supported} ({aliases})");
        }
        let (module, unknown) = (self.name, sorted_list(unknown));
        Some(format!(
            "Unsupported parameters for ({module}) module: {unknown}. Supported parameters include: {supported}."
        ))
    }
}

pub(super) fn sorted_list<'a>(names: impl IntoIterator<Item = &'a str>) -> String {
    let mut names: Vec<_> = names.into_iter().collect();
    names.sort_unstable();
    names.join(", ")
}

impl Parameter {
    /// The name, then the aliases.
    pub fn names(&self) -> impl DoubleEndedIterator<Item = &'static str> {
        std::iter::once(self.name).chain(self.aliases.iter().copied())
    }

    /// A field's name without the prefix that a Rust keyword needs.
    pub const fn name_of(field: &'static str) -> &'static str {
        match field.as_bytes() {
            [b'r', b'#', ..] => field.split_at(2).1,
            _ => field,
        }
    }

    /// Joins lists at compile time, without those whose name an earlier list has. `N` is their `union_size`.
    pub const fn union<const N: usize>(lists: &[&[Parameter]]) -> [Parameter; N] {
        let mut union = [lists[0][0]; N];
        Parameter::unite(lists, &mut union);
        union
    }

    pub const fn union_size(lists: &[&[Parameter]]) -> usize {
        const ROOM: usize = 256;
        Parameter::unite(lists, &mut [lists[0][0]; ROOM])
    }

    const fn unite(mut lists: &[&[Parameter]], union: &mut [Parameter]) -> usize {
        let mut filled = 0;
        while let [list, later @ ..] = lists {
            let mut list = *list;
            while let [parameter, rest @ ..] = list {
                if !parameter.is_among(union.split_at(filled).0) {
                    union[filled] = *parameter;
                    filled += 1;
                }
                list = rest;
            }
            lists = later;
        }
        filled
    }

    const fn is_among(&self, mut others: &[Parameter]) -> bool {
        while let [other, rest @ ..] = others {
            let (mut name, mut aliases) = (other.name, other.aliases);
            loop {
                match aliases {
                    _ if name.eq_ignore_ascii_case(self.name) => return true,
                    [alias, later @ ..] => (name, aliases) = (alias, later),
                    [] => break,
                }
            }
            others = rest;
        }
        false
    }

    /// Joins lists of parameters at compile time. `N` is their total length, and the first is not empty.
    pub const fn join<const N: usize>(lists: &[&[Parameter]]) -> [Parameter; N] {
        let mut joined = [lists[0][0]; N];
        let (mut list, mut filled) = (0, 0);
        while list < lists.len() {
            joined.split_at_mut(filled).1.split_at_mut(lists[list].len()).0.copy_from_slice(lists[list]);
            filled += lists[list].len();
            list += 1;
        }
        joined
    }
}
