//! `--output json`: one event on each line. `docs/operating.md` lists them.

use super::console::{self, PLAIN, Stream};
use super::{diff, masking, plan};
use crate::data::{Map, Value, json};
use crate::engine::{AsyncState, Counts, Event, Forecast, Reporter, TaskLabel, Verdict};

pub(super) struct JsonLines {
    pub is_live: bool,
}

impl Reporter for JsonLines {
    fn report(&self, event: &Event) {
        let of_task = |task: &TaskLabel| {
            Map::new().with("task", task.title.as_str()).with("path", task.origin.map(|origin| origin.to_string()))
        };
        let names = |hosts: &[std::sync::Arc<str>]| hosts.iter().cloned().collect::<Value>();
        let (name, fields) = match *event {
            Event::PlaybookStarted { path } => ("playbook_start", Map::new().with("path", path.display().to_string())),
            Event::PlayStarted { name, check } => ("play_start", Map::new().with("play", name).with("check", check)),
            Event::NoHostsMatched => ("no_hosts_matched", Map::new()),
            Event::NoHostsLeft => ("no_hosts_left", Map::new()),
            Event::TaskStarted { task, .. } => ("task_start", of_task(task).with("handler", task.is_handler)),
            Event::ItemFinished { task, host, verdict } => {
                ("item", with_result(of_task(task), host, verdict).with("item", masking::value(&verdict.item_label())))
            }
            Event::TaskFinished { task, host, verdict } => ("result", with_result(of_task(task), host, verdict)),
            Event::Retrying { task, host, retries_left, .. } => {
                ("retry", of_task(task).with("host", host).with("retries_left", retries_left as i64))
            }
            Event::Output { task, host, line } if self.is_live => {
                ("output", of_task(task).with("host", host).with("line", &*masking::text(line)))
            }
            Event::AsyncJob { host, job, state } => {
                ("async", Map::new().with("host", host).with("job", job).with("finished", state != AsyncState::Running))
            }
            Event::Included { task, name, hosts, .. } => {
                ("include", of_task(task).with("included", name).with("hosts", names(hosts)))
            }
            Event::Notice(text) => ("notice", Map::new().with("text", &*masking::text(text))),
            Event::Planned(plan) => (
                "plan",
                Map::new().with(
                    "hosts",
                    plan.iter()
                        .map(|(host, entries)| (host.clone(), entries.iter().map(plan_entry).collect::<Value>()))
                        .collect::<Map>(),
                ),
            ),
            Event::PlaybookFinished { stats } => (
                "recap",
                Map::new().with(
                    "hosts",
                    stats
                        .hosts
                        .iter()
                        .map(|(host, counts)| (host.clone(), counts_map(counts, "failed")))
                        .collect::<Map>(),
                ),
            ),
            _ => return,
        };
        let mut line = Map::new().with("event", name).with("time", jiff::Timestamp::now().to_string());
        line.update(&fields);
        console::print(Stream::Out, &[(PLAIN, &json::dump(&line.into(), &json::Style::default()))]);
    }
}

fn with_result(fields: Map, host: &str, verdict: &Verdict) -> Map {
    fields
        .with("host", host)
        .with("delegate", verdict.delegate.as_ref().map(|delegate| delegate.name.clone()))
        .with("status", format!("{:?}", verdict.status()).to_lowercase())
        .with("ignored", verdict.is_ignored)
        .with("result", masking::map(verdict.shown()))
        .with("diff", diff::as_text(verdict, 3))
}

fn plan_entry((title, forecast): &(std::sync::Arc<str>, Forecast)) -> Map {
    let cause = match forecast {
        Forecast::KnownAfterApply(task) | Forecast::Undecided(task) => Some(task.clone()),
        Forecast::Change | Forecast::Command => None,
    };
    Map::new().with("task", title.clone()).with("forecast", plan::word(forecast)).with("waits_for", cause)
}

/// Ansible's own JSON calls the failed count `failures`.
pub(super) fn counts_map(counts: &Counts, failed: &'static str) -> Map {
    let Counts { ok, changed, unreachable, skipped, rescued, ignored, .. } = *counts;
    let counts = [
        ("ok", ok),
        ("changed", changed),
        ("unreachable", unreachable),
        (failed, counts.failed),
        ("skipped", skipped),
        ("rescued", rescued),
        ("ignored", ignored),
    ];
    counts.into_iter().map(|(name, count)| (name, count as i64)).collect()
}
