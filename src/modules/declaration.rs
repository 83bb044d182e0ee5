//! What a module says about itself, once. Validation and reference text both come from here.

#[derive(Debug)]
pub struct Declaration {
    pub name: &'static str,
    /// Other short names, and full names outside `ansible.builtin`.
    pub aliases: &'static [&'static str],
    pub summary: &'static str,
    pub parameters: &'static [Parameter],
    pub effects: Effects,
}

#[derive(Debug)]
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
    /// When check mode finds nothing to change, a real run would do nothing and return the same.
    Converges,
    /// Anything, as a command can.
    Unknown,
}
