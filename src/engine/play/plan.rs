//! A play's own keywords, rendered: which hosts, in what order and batches, and by which strategy.

use rand::seq::SliceRandom;

use crate::actions::ACTIONS;
use crate::data::{Result, Value, secrets};
use crate::engine::Engine;
use crate::inventory::HostId;
use crate::playbook::{Keyword, Keywords, LoadError, NativeModule, Play, Step};
use crate::settings::short_name;
use crate::template::is_template;

const ORDERS: [&str; 5] = ["inventory", "reverse_inventory", "sorted", "reverse_sorted", "shuffle"];

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Strategy {
    /// All hosts finish a task before any starts the next.
    Linear,
    /// Each host goes at its own pace.
    Free,
    /// The same, but only `forks` hosts are under way at a time.
    HostPinned,
}

pub struct PlayPlan {
    pub name: String,
    /// The name without the secrets that a template put there.
    pub title: String,
    pub patterns: Vec<String>,
    /// In the inventory's order, within `--limit`.
    pub hosts: Vec<HostId>,
    pub(crate) batches: Vec<Vec<HostId>>,
    pub(crate) strategy: Strategy,
    pub(crate) gather_facts: Option<bool>,
    pub(crate) force_handlers: bool,
    pub(crate) max_fail_percentage: Option<f64>,
    pub(crate) check: bool,
}

/// Every native module, for the loader.
pub fn listed_modules() -> impl Iterator<Item = NativeModule> {
    let on_hosts = crate::modules::declarations().map(|declaration| NativeModule { declaration, free_form: None });
    on_hosts.chain(
        ACTIONS.iter().map(|action| NativeModule { declaration: action.declaration, free_form: action.free_form }),
    )
}

impl Engine {
    pub fn plan(&self, play: &Play) -> Result<PlayPlan, LoadError> {
        self.plan_on(play, |patterns| self.store.inventory().select(patterns))
    }

    /// For listing and checking, where a pattern need not match anything.
    pub fn plan_without_hosts(&self, play: &Play) -> Result<PlayPlan, LoadError> {
        self.plan_on(play, |_| Ok(Vec::new()))
    }

    fn plan_on(&self, play: &Play, select: impl Fn(&[String]) -> Result<Vec<HostId>>) -> Result<PlayPlan, LoadError> {
        let scope = self.hostless_scope(&play.level)?;
        let keywords = Keywords { level: &play.level, templar: self.templar(), scope: &scope };
        let value = |name: &str, value: &Option<Value>| keywords.value_of(name, value.as_ref());
        let rendered = keywords.render("hosts", &play.hosts)?.unwrap_or_default();
        let patterns: Vec<_> = rendered.as_items().iter().flat_map(Value::as_items).map(Value::to_string).collect();
        let name = play.name.as_ref().map(|name| self.templar().render_leniently(name, &scope)).transpose()?;
        let name = name.filter(Value::is_truthy);
        let hosts = select(&patterns).map_err(|error| LoadError::Missing(error.at(play.hosts.origin)))?;
        let ordered = self.order(hosts.clone(), value("order", &play.order)?)?;
        let percentage = value("max_fail_percentage", &play.max_fail_percentage)?;
        let percentage = percentage.map(|given| Value::from(given.to_text().trim_end_matches('%')).at(given.origin));
        let default_name = || if play.hosts.as_list().is_some() { patterns.join(",") } else { rendered.to_string() };
        Ok(PlayPlan {
            title: play
                .name
                .as_ref()
                .zip(name.as_ref())
                .map_or_else(default_name, |(written, name)| secrets::printable_name(written, name)),
            name: name.map_or_else(default_name, |name| name.to_string()),
            batches: split(&ordered, value("serial", &play.serial)?.unwrap_or_default().as_items())?,
            strategy: strategy(
                &value("strategy", &play.strategy)?.unwrap_or_else(|| self.settings().strategy.as_str().into()),
            )
            .map_err(LoadError::Missing)?,
            gather_facts: keywords.bool_of("gather_facts", play.gather_facts.as_ref())?,
            force_handlers: keywords
                .bool_of("force_handlers", play.force_handlers.as_ref())?
                .unwrap_or(self.settings().force_handlers),
            max_fail_percentage: keywords.number_of("max_fail_percentage", percentage.as_ref())?,
            check: play
                .level
                .values(Keyword::CheckMode)
                .find(|mode| !is_template(mode))
                .and_then(Value::to_bool)
                .unwrap_or(self.options.check),
            patterns,
            hosts,
        })
    }

    /// The steps that the tags select.
    pub fn selected(&self, steps: &[Step]) -> Result<Vec<Step>> {
        self.reading(|reader| self.options.tags.select(steps, reader))
    }

    fn order(&self, mut hosts: Vec<HostId>, order: Option<Value>) -> Result<Vec<HostId>> {
        let Some(order) = order else { return Ok(hosts) };
        let name = order.to_text();
        match name.strip_prefix("reverse_").unwrap_or(&name) {
            _ if !ORDERS.contains(&&*name) => {
                return Err(order
                    .error(format!("Invalid 'order' specified for inventory hosts: {name}"))
                    .suggest(&name, ORDERS));
            }
            "sorted" => hosts.sort_by_cached_key(|host| self.store.name(*host)),
            "shuffle" => hosts.shuffle(&mut rand::rng()),
            _ => {}
        }
        if name.starts_with("reverse_") {
            hosts.reverse();
        }
        Ok(hosts)
    }
}

fn strategy(name: &Value) -> Result<Strategy> {
    let text = name.to_text();
    // Mitogen's strategies differ from Ansible's only in speed.
    let short = short_name(&text).trim_start_matches("mitogen_");
    match short {
        "linear" => Ok(Strategy::Linear),
        "free" => Ok(Strategy::Free),
        "host_pinned" => Ok(Strategy::HostPinned),
        _ => Err(name
            .error(format!("Invalid play strategy specified: {text}"))
            .help("the strategies are linear, free and host_pinned")),
    }
}

/// Cuts hosts into the batches of `serial`. The last size repeats.
fn split<T: Clone>(hosts: &[T], sizes: &[Value]) -> Result<Vec<Vec<T>>> {
    let sizes = sizes.iter().map(|size| batch_size(size, hosts.len())).collect::<Result<Vec<_>>>()?;
    let mut batches = Vec::new();
    let mut rest = hosts;
    while !rest.is_empty() {
        let size = sizes.get(batches.len()).or(sizes.last()).copied().unwrap_or(usize::MAX);
        let (batch, later) = rest.split_at(size.min(rest.len()));
        batches.push(batch.to_vec());
        rest = later;
    }
    Ok(batches)
}

/// A percentage rounds down, but not to zero. Zero or less means all the rest.
fn batch_size(size: &Value, hosts: usize) -> Result<usize> {
    let text = size.to_text();
    let percentage = text.trim().strip_suffix('%');
    let number: f64 = percentage.unwrap_or(&text).trim().parse().map_err(|_| {
        size.error(format!("'{text}' is no size for 'serial'"))
            .help("write a number of hosts, a percentage such as '30%', or a list")
    })?;
    Ok(match percentage {
        Some(_) => ((number / 100.0 * hosts as f64) as usize).max(1),
        None if number < 1.0 => usize::MAX,
        None => number as usize,
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn serial_takes_numbers_percentages_and_lists() {
        let sizes = |serial: &[&str]| {
            let serial: Vec<Value> = serial.iter().map(|size| Value::from(*size)).collect();
            split(&[(); 7], &serial).map(|batches| batches.iter().map(Vec::len).collect::<Vec<_>>())
        };
        assert_eq!(sizes(&[]), Ok(vec![7]));
        assert_eq!(sizes(&["3"]), Ok(vec![3, 3, 1]));
        assert_eq!(sizes(&["1", "45%"]), Ok(vec![1, 3, 3]));
        assert_eq!(sizes(&["1%"]), Ok(vec![1; 7]));
        assert_eq!(sizes(&["2", "-1"]), Ok(vec![2, 5]));
        assert!(sizes(&["some"]).is_err());
    }
}
