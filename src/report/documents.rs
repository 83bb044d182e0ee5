//! Ansible's `json` and `junit` callbacks, which write one document when a playbook ends.

use std::cell::RefCell;
use std::path::PathBuf;

use jiff::Timestamp;

use super::console::{self, PLAIN, Stream};
use super::json_lines::counts_map;
use super::masking;
use crate::data::{Diagnostic, Map, Value, json, path};
use crate::engine::{Event, Reporter, Stats, Status, TaskLabel, Verdict};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Format {
    Json,
    Junit,
}

pub(super) struct Document {
    format: Format,
    playbook: RefCell<PathBuf>,
    plays: RefCell<Vec<Play>>,
}

struct Play {
    name: String,
    start: Timestamp,
    tasks: Vec<Task>,
}

struct Task {
    label: TaskLabel,
    start: Timestamp,
    results: Vec<HostResult>,
}

struct HostResult {
    host: String,
    status: Status,
    is_ignored: bool,
    end: Timestamp,
    values: Map,
}

impl Reporter for Document {
    fn report(&self, event: &Event) {
        let mut plays = self.plays.borrow_mut();
        let start = Timestamp::now();
        match (event, plays.last_mut()) {
            (Event::PlaybookStarted { path }, _) => drop(self.playbook.replace(path.into())),
            (Event::PlayStarted { name, .. }, _) => plays.push(Play { name: (*name).into(), start, tasks: Vec::new() }),
            (Event::TaskStarted { task, .. }, Some(play)) => {
                play.tasks.push(Task { label: (*task).clone(), start, results: Vec::new() })
            }
            (Event::TaskFinished { task, host, verdict }, Some(play)) => {
                let result = HostResult {
                    host: (*host).into(),
                    status: verdict.status(),
                    is_ignored: verdict.is_ignored,
                    end: start,
                    values: values(verdict),
                };
                match play.tasks.iter_mut().rev().find(|known| known.label == **task) {
                    Some(known) => known.results.push(result),
                    None => play.tasks.push(Task { label: (*task).clone(), start, results: vec![result] }),
                }
            }
            (Event::PlaybookFinished { stats }, _) if self.format == Format::Json => {
                print_json(&std::mem::take(&mut *plays), stats)
            }
            (Event::PlaybookFinished { .. }, _) => self.write_junit(&std::mem::take(&mut *plays)),
            _ => {}
        }
    }
}

fn values(verdict: &Verdict) -> Map {
    let mut values = masking::map(verdict.shown()).with("changed", verdict.result.changed);
    let flags = [("failed", verdict.result.failed), ("skipped", verdict.result.skipped)];
    values.extend(flags.into_iter().filter(|(_, is_set)| *is_set).map(|(name, _)| (name.into(), true.into())));
    values.extend(verdict.items.iter().map(|items| ("results".into(), items.iter().map(self::values).collect())));
    values
}

fn pretty(value: impl Into<Value>) -> String {
    json::dump(&value.into(), &json::Style { indent: Some("    ".into()), sort_keys: true, ..json::Style::default() })
}

fn print_json(plays: &[Play], stats: &Stats) {
    let heading = |name: &str, start: Timestamp, ends: &mut dyn Iterator<Item = Timestamp>| {
        let duration =
            Map::new().with("start", format!("{start:.6}")).with("end", format!("{:.6}", ends.max().unwrap_or(start)));
        Map::new().with("name", name).with("duration", duration)
    };
    let task = |task: &Task| {
        let path = task
            .label
            .origin
            .map(|origin| format!("{}:{}", origin.source().path().display(), origin.line_and_column().0));
        let hosts: Map = task
            .results
            .iter()
            .map(|result| (result.host.as_str(), result.values.clone().with("action", task.label.action.clone())))
            .collect();
        let heading = heading(&task.label.title, task.start, &mut task.results.iter().map(|result| result.end));
        Map::new().with("task", heading.with("path", path)).with("hosts", hosts)
    };
    let plays = plays.iter().map(|play| {
        let ends = &mut play.tasks.iter().flat_map(|task| &task.results).map(|result| result.end);
        Map::new()
            .with("play", heading(&play.name, play.start, ends))
            .with("tasks", play.tasks.iter().map(task).collect::<Value>())
    });
    let custom: Map = stats
        .custom
        .iter()
        .filter_map(|(host, figures)| Some((host.clone()?, masking::map(figures.clone()))))
        .collect();
    let document = Map::new()
        .with("plays", plays.collect::<Value>())
        .with(
            "stats",
            stats.hosts.iter().map(|(host, counts)| (host.clone(), counts_map(counts, "failures"))).collect::<Map>(),
        )
        .with("custom_stats", custom)
        .with("global_custom_stats", masking::map(stats.custom.get(&None).cloned().unwrap_or_default()));
    console::print(Stream::Out, &[(PLAIN, &pretty(document))]);
}

impl Document {
    pub fn new(format: Format) -> Document {
        Document { format, playbook: RefCell::default(), plays: RefCell::default() }
    }

    fn write_junit(&self, plays: &[Play]) {
        let name = self.playbook.borrow().file_stem().unwrap_or_default().to_string_lossy().into_owned();
        let cases: Vec<_> = plays
            .iter()
            .flat_map(|play| {
                play.tasks
                    .iter()
                    .flat_map(move |task| task.results.iter().map(move |result| test_case(play, task, result)))
            })
            .collect();
        let count = |wanted: &str| cases.iter().filter(|(kind, _)| *kind == wanted).count();
        let counts = format!(r#"errors="{}" failures="{}" tests="{}""#, count("error"), count("failure"), cases.len());
        let text = format!(
            "<?xml version=\"1.0\" ?>\n<testsuites {counts}>\n\t<testsuite name=\"{}\" skipped=\"{}\" {counts}>\n{}\t</testsuite>\n</testsuites>\n",
            escape(&name),
            count("skipped"),
            cases.iter().map(|(_, element)| element.as_str()).collect::<String>()
        );
        let folder = path::absolute(&std::env::var("JUNIT_OUTPUT_DIR").unwrap_or("~/.ansible.log".into()));
        let file = folder.join(format!("{name}-{}.xml", Timestamp::now().strftime("%s%.6f")));
        if let Err(error) = std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&file, text)) {
            super::warning(&Diagnostic::new(format!("cannot write {}: {error}", file.display())));
        }
    }
}

/// The kind of its one child element, and the `testcase` element.
fn test_case(play: &Play, task: &Task, result: &HostResult) -> (&'static str, String) {
    let is_set = |name| std::env::var(name).ok().and_then(|text| crate::compat::boolean::parse(&text)) == Some(true);
    let kind = match result.status {
        Status::Failed if task.label.title.contains("EXPECTED FAILURE") => "system-out",
        Status::Failed if !result.is_ignored || is_set("JUNIT_FAIL_ON_IGNORE") => "failure",
        Status::Changed if is_set("JUNIT_FAIL_ON_CHANGE") => "failure",
        Status::Unreachable => "error",
        Status::Skipped => "skipped",
        _ => "system-out",
    };
    let message = result
        .values
        .get("msg")
        .filter(|_| kind != "system-out")
        .map(|message| format!(" message=\"{}\"", escape(&message.to_text())));
    let element = format!(
        "\t\t<testcase classname=\"{}\" name=\"{}\" time=\"{:.6}\">\n\t\t\t<{kind}{}>{}</{kind}>\n\t\t</testcase>\n",
        escape(&task.label.origin.map(|origin| origin.to_string()).unwrap_or_default()),
        escape(&format!("[{}] {}: {}", result.host, play.name, task.label.title)),
        result.end.duration_since(task.start).as_secs_f64(),
        message.unwrap_or_default(),
        escape(&pretty(result.values.clone())),
    );
    (kind, element)
}

/// XML cannot hold most control characters at all.
fn escape(text: &str) -> String {
    console::harmless(text).replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
