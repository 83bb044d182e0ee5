//! The plan that closes a dry run.

use indexmap::IndexMap;

use super::console::{self, PLAIN, Stream};
use crate::engine::{Forecast, Plan};

/// A longer list of hosts is cut short.
const HOSTS_NAMED: usize = 8;

/// Hosts whose plans are the same share one.
pub(super) fn print(plan: &Plan) {
    console::banner("PLAN");
    let mut groups: IndexMap<_, Vec<&str>> = IndexMap::new();
    plan.iter().for_each(|(host, entries)| groups.entry(entries).or_default().push(host));
    for (entries, hosts) in groups {
        let more =
            hosts.len().checked_sub(HOSTS_NAMED).filter(|more| *more > 0).map(|more| format!(" and {more} more"));
        let nothing = if entries.is_empty() { " nothing to do" } else { "" };
        console::line(&format!(
            "{}{}:{nothing}",
            hosts[..hosts.len().min(HOSTS_NAMED)].join(", "),
            more.unwrap_or_default()
        ));
        for (title, forecast) in entries {
            let (style, cause) = match forecast {
                Forecast::Change | Forecast::Command => (console::CHANGED, String::new()),
                Forecast::KnownAfterApply(task) => (console::WARNING, format!("  (waits for: {task})")),
                Forecast::Undecided(task) => (console::SKIPPED, format!("  (depends on: {task})")),
            };
            console::print(
                Stream::Out,
                &[(style, &format!("  {:<18}", word(forecast))), (PLAIN, title), (console::FAINT, &cause)],
            );
        }
    }
}

pub(super) fn word(forecast: &Forecast) -> &'static str {
    match forecast {
        Forecast::Change => "change",
        Forecast::Command => "run",
        Forecast::KnownAfterApply(_) => "known after apply",
        Forecast::Undecided(_) => "undecided",
    }
}
