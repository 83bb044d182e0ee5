//! Host patterns: `web*:db[0]:&prod:!~.*old`.

use std::collections::HashSet;
use std::io::ErrorKind;

use indexmap::IndexSet;

use super::address;
use super::graph::{Graph, HostId};
use crate::compat::regex::Regex;
use crate::data::{Diagnostic, Result, warn};
use crate::settings::PatternMismatch;

/// Commas separate terms. Without any, colons and spaces do, unless they are in brackets or in an address.
pub fn terms(pattern: &str) -> Vec<&str> {
    let mut in_brackets = false;
    let separates = |c: char| {
        in_brackets = c == '[' || (in_brackets && c != ']');
        !in_brackets && (c == ':' || c.is_whitespace())
    };
    let terms: Vec<_> = if pattern.contains(',') || address::is_address(pattern) {
        pattern.split(',').collect()
    } else {
        pattern.split(separates).collect()
    };
    terms.into_iter().map(str::trim).filter(|term| !term.is_empty()).collect()
}

pub fn limit_terms(limit: &str) -> Result<Vec<String>> {
    let mut expanded = Vec::new();
    for term in terms(limit) {
        match term.strip_prefix('@') {
            Some(file) => expanded.extend(limit_file(file)?),
            None => expanded.push(term.into()),
        }
    }
    Ok(expanded)
}

fn limit_file(file: &str) -> Result<Vec<String>> {
    let text = std::fs::read_to_string(file).map_err(|error| match error.kind() {
        ErrorKind::IsADirectory => format!("Limit starting with \"@\" must be a file, not a directory: {file}"),
        _ => format!("Unable to find limit file {file}: {error}"),
    });
    let text = text.map_err(Diagnostic::new)?;
    let lines = text.trim_start_matches('\u{feff}').lines().map(str::trim).filter(|line| !line.is_empty());
    let terms: Vec<_> = lines.map(String::from).collect();
    if terms.is_empty() {
        warn(Diagnostic::new(format!("the limit file {file} is empty, so it limits nothing")));
    }
    Ok(terms)
}

/// Plain terms add hosts, then `&` and `!` take some away, in whatever order they are written.
pub fn select(graph: &Graph, terms: &[&str], mismatch: PatternMismatch) -> Result<Vec<HostId>> {
    let matcher = Matcher { graph, mismatch };
    let (filters, mut additions): (Vec<&str>, Vec<&str>) = terms.iter().partition(|term| term.starts_with(['&', '!']));
    if additions.is_empty() {
        additions.push("all");
    }
    let mut hosts = IndexSet::new();
    for term in additions {
        match graph.listed_host(term) {
            Some(host) => hosts.extend([host]),
            None => hosts.extend(matcher.term(term)?),
        }
    }
    let mut excluded = HashSet::new();
    for filter in filters {
        let matched = matcher.term(&filter[1..])?;
        if filter.starts_with('!') {
            excluded.extend(matched);
        } else {
            let required: HashSet<_> = matched.into_iter().collect();
            hosts.retain(|host| required.contains(host));
        }
    }
    Ok(hosts.into_iter().filter(|host| !excluded.contains(host)).collect())
}

struct Matcher<'a> {
    graph: &'a Graph,
    mismatch: PatternMismatch,
}

impl Matcher<'_> {
    fn term(&self, term: &str) -> Result<Vec<HostId>> {
        let Some((expression, subscript)) = Subscript::split(term) else { return self.expression(term) };
        let hosts = self.expression(expression)?;
        subscript
            .apply(hosts)
            .ok_or_else(|| Diagnostic::new(format!("No hosts matched the subscripted pattern '{term}'")))
    }

    fn expression(&self, expression: &str) -> Result<Vec<HostId>> {
        let graph = self.graph;
        let (groups, named): (Vec<_>, Vec<_>) = match Wildcard::parse(expression)? {
            Some(wildcard) => (
                wildcard.select(graph.group_ids().map(|group| (group, &*graph.group(group).name)))?,
                wildcard.select(graph.listed().map(|host| (host, &**graph.host_name(host))))?,
            ),
            None => {
                let group = graph.group_named(expression);
                let host = graph.listed_host(expression).filter(|_| group.is_none() || expression.contains('.'));
                (group.into_iter().collect(), host.into_iter().collect())
            }
        };
        let mut hosts: Vec<_> = groups.iter().flat_map(|&group| graph.members(group)).chain(named).collect();
        if hosts.is_empty() {
            hosts.extend(graph.localhost(expression));
        }
        if hosts.is_empty() && groups.is_empty() {
            let complaint = Diagnostic::new(format!("Could not match supplied host pattern, ignoring: {expression}"));
            match self.mismatch {
                PatternMismatch::Error => return Err(complaint),
                PatternMismatch::Warning => warn(complaint),
                PatternMismatch::Ignore => {}
            }
        }
        Ok(hosts)
    }
}

enum Wildcard {
    Regex(Regex),
    Glob(glob::Pattern),
}

impl Wildcard {
    /// None for a plain name.
    fn parse(expression: &str) -> Result<Option<Wildcard>> {
        if let Some(regex) = expression.strip_prefix('~') {
            let invalid = |error| Diagnostic::new(format!("Invalid host list pattern: {expression}: {error}"));
            return Ok(Some(Wildcard::Regex(Regex::new(regex).map_err(invalid)?)));
        }
        if !expression.contains(['*', '?', '[']) {
            return Ok(None);
        }
        // To the glob crate two stars mean folders.
        let mut characters: Vec<_> = expression.chars().collect();
        characters.dedup_by(|a, b| *a == '*' && *b == '*');
        Ok(glob::Pattern::new(&String::from_iter(characters)).ok().map(Wildcard::Glob))
    }

    fn select<'a, Id>(&self, named: impl Iterator<Item = (Id, &'a str)>) -> Result<Vec<Id>> {
        let mut selected = Vec::new();
        for (id, name) in named {
            // Counting a search that gave up as no match would keep a host that was meant to be left out.
            let gave_up = |error| Diagnostic::new(format!("cannot match a host pattern against {name}: {error}"));
            let matches = match self {
                Wildcard::Regex(regex) => regex.match_start(name).map_err(gave_up)?.is_some(),
                Wildcard::Glob(glob) => glob.matches(name),
            };
            selected.extend(matches.then_some(id));
        }
        Ok(selected)
    }
}

enum Subscript {
    /// Counts from the end if negative.
    One(isize),
    /// Both ends are included.
    Range(usize, usize),
}

impl Subscript {
    fn split(term: &str) -> Option<(&str, Subscript)> {
        let (expression, inside) = term.strip_suffix(']')?.rsplit_once('[')?;
        if expression.is_empty() || expression.starts_with('~') {
            return None;
        }
        if let Ok(index) = inside.parse() {
            return Some((expression, Subscript::One(index)));
        }
        let (first, last) = inside.split_once([':', '-'])?;
        let range =
            Subscript::Range(first.parse().ok()?, if last.is_empty() { usize::MAX } else { last.parse().ok()? });
        if inside.contains('-') {
            warn(Diagnostic::new("Use [x:y] inclusive subscripts instead of [x-y] which has been removed"));
        }
        Some((expression, range))
    }

    /// None if there are hosts, but none at the index.
    fn apply(&self, hosts: Vec<HostId>) -> Option<Vec<HostId>> {
        match *self {
            _ if hosts.is_empty() => Some(hosts),
            Subscript::One(index) => {
                let start = if index < 0 { hosts.len() } else { 0 };
                Some(vec![*hosts.get(start.checked_add_signed(index)?)?])
            }
            Subscript::Range(first, last) => Some(hosts.into_iter().take(last.saturating_add(1)).skip(first).collect()),
        }
    }
}
