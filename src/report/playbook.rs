//! A run in the lines of Ansible's default output, which scripts parse.

use std::cell::RefCell;
use std::rc::Rc;

use super::console::{self, PLAIN, Stream};
use super::results::{colour, dump, failure_stream, preamble, return_values};
use super::{Wishes, masking};
use crate::actions::Verbosity;
use crate::engine::{AsyncState, Counts, Event, Forecast, Reporter, Stats, Status, TaskLabel, Verdict};
use crate::settings::Settings;

pub struct PlaybookReport {
    settings: Rc<Settings>,
    wishes: Wishes,
    /// The task whose banner the latest lines stand under.
    current: RefCell<Option<TaskLabel>>,
}

impl Reporter for PlaybookReport {
    fn report(&self, event: &Event) {
        let settings = &self.settings;
        match *event {
            Event::PlaybookStarted { path } => {
                if settings.verbosity > 1 {
                    console::banner(&format!("PLAYBOOK: {}", path.file_name().unwrap_or_default().display()));
                }
                self.mark_dry_run();
            }
            Event::PlayStarted { name, check } => {
                self.current.take();
                console::banner(&format!("PLAY [{name}]{}", self.check_marker(check)));
            }
            Event::NoHostsMatched => console::print(Stream::Out, &[(console::SKIPPED, "skipping: no hosts matched")]),
            Event::NoHostsLeft => console::banner("NO MORE HOSTS LEFT"),
            Event::TaskStarted { task, .. } => {
                self.current.take();
                // When lines are left out, a task may have none, and then gets no banner either.
                if settings.display_ok_hosts && settings.display_skipped_hosts {
                    self.under_banner(task);
                }
            }
            Event::ItemFinished { task, host, verdict } | Event::TaskFinished { task, host, verdict } => {
                self.result(task, host, verdict)
            }
            Event::Retrying { task, host, verdict, retries_left } => {
                self.under_banner(task);
                let mut line = format!(
                    "FAILED - RETRYING: [{}]: {} ({retries_left} retries left).",
                    host_label(host, verdict),
                    task.title
                );
                if settings.verbosity > 2 || verdict.verbosity() == Verbosity::Always {
                    line += &format!("Result was: {}", return_values(verdict, settings));
                }
                console::print(Stream::Out, &[(console::FAINT, &line)]);
            }
            Event::AsyncJob { host, job, state } => {
                let (word, progress) = match state {
                    AsyncState::Running => ("POLL", " started=True finished=False"),
                    AsyncState::Succeeded => ("OK", ""),
                    AsyncState::Failed => ("FAILED", ""),
                };
                console::print(
                    Stream::Out,
                    &[(console::FAINT, &format!("ASYNC {word} on {host}: jid={job}{progress}"))],
                );
            }
            Event::Included { task, name, hosts, item } => {
                self.under_banner(task);
                let item = item
                    .filter(|label| label.is_truthy())
                    .map(|label| format!(" => (item={})", masking::value(label)))
                    .unwrap_or_default();
                console::print(
                    Stream::Out,
                    &[(console::SKIPPED, &format!("included: {name} for {}{item}", hosts.join(", ")))],
                );
            }
            Event::Output { task, host, line } if self.wishes.live => {
                self.under_banner(task);
                console::print(Stream::Out, &[(console::FAINT, &format!("{host} | ")), (PLAIN, &masking::text(line))]);
            }
            Event::Output { .. } | Event::HostWorking { .. } | Event::Transferred { .. } | Event::Tick => {}
            Event::Planned(plan) => super::plan::print(plan),
            Event::Notice(text) => console::line(&masking::text(text)),
            Event::Detail(text) if settings.verbosity > 1 => console::verbose(text),
            Event::Detail(_) => {}
            Event::PlaybookFinished { stats } => self.recap(stats),
        }
    }
}

impl PlaybookReport {
    pub fn new(settings: Rc<Settings>, wishes: Wishes) -> PlaybookReport {
        PlaybookReport { settings, wishes, current: RefCell::default() }
    }

    fn under_banner(&self, task: &TaskLabel) {
        if self.current.borrow().as_ref() == Some(task) {
            return;
        }
        self.current.replace(Some(task.clone()));
        let kind = if task.is_handler { "RUNNING HANDLER" } else { "TASK" };
        let arguments =
            task.arguments.as_ref().map(|arguments| format!(" {}", masking::text(arguments))).unwrap_or_default();
        console::banner(&format!("{kind} [{}{arguments}]{}", task.title, self.check_marker(task.check)));
        if self.settings.verbosity > 1 {
            task_path(task);
        }
    }

    fn result(&self, task: &TaskLabel, host: &str, verdict: &Verdict) {
        let (settings, status) = (&self.settings, verdict.status());
        let is_shown = match status {
            Status::Ok => settings.display_ok_hosts && !task.is_include,
            Status::Skipped => settings.display_skipped_hosts,
            _ => true,
        };
        if !is_shown {
            return;
        }
        self.under_banner(task);
        preamble(verdict, task.origin, settings);
        let has_failed = matches!(status, Status::Failed | Status::Unreachable);
        if has_failed && settings.show_task_path_on_failure && settings.verbosity < 2 {
            task_path(task);
        }
        // The items of a loop have had their own lines, though Ansible sums up a failed loop of `debug` too.
        if verdict.items.is_none()
            || matches!(status, Status::Skipped | Status::Unreachable)
            || (has_failed && verdict.is_bare)
        {
            let mut line = headline(host, verdict);
            let is_verbose = match verdict.verbosity() {
                Verbosity::Normal => settings.verbosity > 0,
                verbosity => verbosity == Verbosity::Always,
            };
            if let Some(Forecast::KnownAfterApply(task)) = &verdict.forecast {
                line += &format!(" => known after apply, waits for: {task}");
            } else if has_failed || is_verbose {
                line += &format!(" => {}", return_values(verdict, settings));
            }
            console::print(if has_failed { failure_stream(settings) } else { Stream::Out }, &[(colour(status), &line)]);
        }
        if has_failed && verdict.is_ignored && verdict.item.is_none() {
            console::print(Stream::Out, &[(console::SKIPPED, "...ignoring")]);
        }
    }

    fn recap(&self, stats: &Stats) {
        console::banner("PLAY RECAP");
        stats.hosts.iter().for_each(|(host, counts)| recap_line(host, counts));
        console::line("");
        if self.settings.show_custom_stats && !stats.custom.is_empty() {
            console::banner("CUSTOM STATS:");
            let (of_hosts, of_run): (Vec<_>, Vec<_>) = stats.custom.iter().partition(|(host, _)| host.is_some());
            for (host, figures) in of_hosts.into_iter().chain(of_run) {
                let figures = dump(figures.clone(), true, &self.settings).replace("    ", " ").replace('\n', "");
                console::line(
                    &host.as_ref().map_or_else(|| format!("\n\tRUN: {figures}"), |host| format!("\t{host}: {figures}")),
                );
            }
            console::line("");
        }
        self.mark_dry_run();
    }

    fn mark_dry_run(&self) {
        if self.wishes.check && self.settings.check_mode_markers {
            console::banner("DRY RUN");
        }
    }

    fn check_marker(&self, check: bool) -> &'static str {
        if check && self.settings.check_mode_markers { " [CHECK MODE]" } else { "" }
    }
}

fn headline(host: &str, verdict: &Verdict) -> String {
    let label = host_label(host, verdict);
    match (verdict.status(), verdict.item.as_ref().map(|_| masking::value(&verdict.item_label()))) {
        (Status::Ok, None) => format!("ok: [{label}]"),
        (Status::Ok, Some(item)) => format!("ok: [{label}] => (item={item})"),
        (Status::Changed, None) => format!("changed: [{label}]"),
        (Status::Changed, Some(item)) => format!("changed: [{label}] => (item={item})"),
        (Status::Skipped, None) => format!("skipping: [{host}]"),
        (Status::Skipped, Some(item)) => format!("skipping: [{host}] => (item={item}) "),
        (Status::Failed, None) => format!("fatal: [{label}]: FAILED!"),
        (Status::Unreachable, None) => format!("fatal: [{label}]: UNREACHABLE!"),
        (Status::Failed | Status::Unreachable, Some(item)) => format!("failed: [{label}] (item={item})"),
    }
}

fn host_label(host: &str, verdict: &Verdict) -> String {
    match verdict.delegate.as_ref().filter(|delegate| *delegate.name != *host) {
        None => host.into(),
        Some(delegate) if delegate.name == delegate.address => format!("{host} -> {}", delegate.name),
        Some(delegate) => format!("{host} -> {}({})", delegate.name, delegate.address),
    }
}

fn task_path(task: &TaskLabel) {
    if let Some(origin) = task.origin {
        let line = format!("task path: {}:{}", origin.source().path().display(), origin.line_and_column().0);
        console::print(Stream::Out, &[(console::FAINT, &line)]);
    }
}

fn recap_line(host: &str, counts: &Counts) {
    let host_colour = match counts {
        Counts { failed: 0, unreachable: 0, changed: 0, .. } => console::OK,
        Counts { failed: 0, unreachable: 0, .. } => console::CHANGED,
        _ => console::FAILED,
    };
    let columns = [
        ("ok", counts.ok, console::OK),
        ("changed", counts.changed, console::CHANGED),
        ("unreachable", counts.unreachable, console::UNREACHABLE),
        ("failed", counts.failed, console::FAILED),
        ("skipped", counts.skipped, console::SKIPPED),
        ("rescued", counts.rescued, console::OK),
        ("ignored", counts.ignored, console::WARNING),
    ]
    .map(|(name, count, style)| (if count == 0 { PLAIN } else { style }, format!(" {name}={count:<4}")));
    let padding = format!("{:width$} :", "", width = 26_usize.saturating_sub(host.chars().count()));
    let parts = [(host_colour, host), (PLAIN, &padding)]
        .into_iter()
        .chain(columns.iter().map(|(style, text)| (*style, text.as_str())));
    console::print(Stream::Out, &parts.collect::<Vec<_>>());
}
