//! `setup`: what a host is, read from `/proc`, `/sys`, `/etc` and netlink.

pub mod distribution;
mod hardware;
mod local;
mod macos;
pub mod managers;
mod netlink;
mod network;
mod platform;
mod security;
mod session;
mod storage;
mod subsets;
mod virtualization;

use std::time::Duration;

use serde_json::Value as Json;

use super::framework::{Context, Declaration, Effects, HostPath, Module, Result, parameters};
use super::host::root::Root;
use super::host::wildcard::Wildcard;
use crate::wire::{Fields, Outcome};

pub static MODULES: &[&Module] = &[&SETUP];

static SETUP: Module = Module {
    declaration: Declaration::new::<Args>("setup", Effects::None, "Gathers facts about the host.")
        .also_named(&["gather_facts"]),
    run,
};

parameters! {
    struct Args {
        /// The groups of facts to gather, such as `all`, `min`, `network`, `hardware` or `virtual`. `!` leaves one out.
        gather_subset: Vec<String> = "all",
        /// Wildcards for the names of the facts to return.
        filter: Option<Vec<String>>,
        /// The folder whose `*.fact` files become `ansible_local`: JSON, INI, or programs that print either.
        fact_path: Option<HostPath> = "/etc/ansible/facts.d",
        /// How many seconds to wait for the sizes of network file systems.
        gather_timeout: Option<i64> = "10",
        /// Whether several fact modules run at once. There is only this one, so it makes no difference.
        parallel: Option<bool>,
    }
}

/// A gathering of facts under way.
struct Survey<'a> {
    context: &'a Context<'a>,
    root: &'a Root,
    fact_path: Option<HostPath>,
    timeout: Duration,
    facts: Fields,
}

impl Survey<'_> {
    fn set(&mut self, name: &str, value: impl Into<Json>) {
        self.facts.insert(format!("ansible_{}", name.replace(['-', ':'], "_")), value.into());
    }

    fn set_if_known(&mut self, name: &str, value: Option<impl Into<Json>>) {
        if let Some(value) = value {
            self.set(name, value);
        }
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { gather_subset, filter, fact_path, gather_timeout, parallel: _only_one_module } = context.arguments()?;
    let timeout = Duration::from_secs(gather_timeout.filter(|&seconds| seconds > 0).unwrap_or(10).unsigned_abs());
    let mut survey = Survey { context, root: &Root::system(), fact_path, timeout, facts: Fields::new() };
    for gather in subsets::select(&gather_subset)? {
        gather(&mut survey);
    }
    let mut facts = survey.facts;
    facts.extend([("gather_subset".into(), gather_subset.into()), ("module_setup".into(), true.into())]);
    if let Some(filter) = filter.filter(|patterns| !patterns.is_empty() && !patterns.contains(&String::new())) {
        let spellings = filter.iter().flat_map(|pattern| [pattern.clone(), format!("ansible_{pattern}")]);
        let wildcards: Vec<_> = spellings.map(|pattern| Wildcard::new(&pattern)).collect();
        facts.retain(|name, _| wildcards.iter().any(|wildcard| wildcard.matches(name)));
    }
    Ok(Outcome { facts: Some(facts), ..Outcome::default() })
}

/// A map of the entries that are known.
fn known<'a>(entries: impl IntoIterator<Item = (&'a str, Option<Json>)>) -> Fields {
    entries.into_iter().filter_map(|(name, value)| Some((name.into(), value?))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn subsets_and_filters_narrow_the_facts() {
        let args = json!({"gather_subset": "!all,!min,env,user", "filter": ["ansible_en?", "real_user_*"]});
        let mut scratch = Scratch::default();
        scratch.environment.push(("ONLY_HERE".into(), "yes".into()));
        let facts = scratch.succeed("setup", args).facts.unwrap();
        assert_eq!(facts.keys().collect::<Vec<_>>(), ["ansible_env", "ansible_real_user_id"]);
        assert_eq!(facts["ansible_env"]["ONLY_HERE"], "yes");
    }
}
