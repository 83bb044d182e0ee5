//! What the playbook's and the ad hoc report share: a result's return values, warnings, error and diff.

use anstyle::Style;

use super::console::{self, Stream};
use super::{diagnostics, diff, masking};
use crate::actions::Verbosity;
use crate::data::{Diagnostic, Map, Origin, json, yaml};
use crate::engine::{Status, Verdict};
use crate::settings::{ResultFormat, Settings};

pub(super) fn colour(status: Status) -> Style {
    match status {
        Status::Ok => console::OK,
        Status::Changed => console::CHANGED,
        Status::Skipped => console::SKIPPED,
        Status::Failed => console::FAILED,
        Status::Unreachable => console::UNREACHABLE,
    }
}

pub(super) fn failure_stream(settings: &Settings) -> Stream {
    if settings.display_failed_stderr { Stream::Err } else { Stream::Out }
}

pub(super) fn return_values(verdict: &Verdict, settings: &Settings) -> String {
    dump(verdict.shown(), verdict.verbosity() == Verbosity::Always || settings.verbosity > 2, settings)
}

pub(super) fn dump(values: Map, is_indented: bool, settings: &Settings) -> String {
    let mut values = masking::map(values);
    if settings.result_format == ResultFormat::Yaml {
        for lines in ["stdout_lines", "stderr_lines"] {
            values.get_mut(lines).into_iter().for_each(|value| *value = "<omitted>".into());
        }
        let style = yaml::Style {
            indent: Some(4),
            flow: Some(false),
            sort_keys: true,
            allow_unicode: true,
            ..yaml::Style::default()
        };
        if let Ok(text) = yaml::dump(&values.clone().into(), &style) {
            return text.lines().map(|line| format!("\n    {line}")).collect();
        }
    }
    let indent = is_indented.then(|| "    ".into());
    json::dump(&values.into(), &json::Style { indent, sort_keys: true, ensure_ascii: false, separators: None })
}

/// What comes before a result's own line.
pub(super) fn preamble(verdict: &Verdict, task: Option<Origin>, settings: &Settings) {
    let status = verdict.status();
    diff::print(verdict, settings.diff_context);
    if !verdict.no_log {
        verdict.result.warnings.iter().for_each(|text| diagnostics::warning(&Diagnostic::new(text)));
    }
    if matches!(status, Status::Failed | Status::Unreachable) && verdict.items.is_none() {
        let cause = if verdict.no_log { discreet_cause(verdict, task) } else { cause(verdict, task) };
        diagnostics::task_error(failure_stream(settings), &cause.context("Task failed"));
    }
}

fn cause(verdict: &Verdict, task: Option<Origin>) -> Diagnostic {
    verdict.error.clone().unwrap_or_else(|| {
        let message = verdict.result.fields.get("msg").filter(|message| message.is_truthy());
        let message = message.map_or("Unknown error.".into(), |message| masking::value(message).to_text());
        Diagnostic::new(message.trim_start_matches("Task failed: ")).at(task)
    })
}

/// Under `no_log` a cause is told only if it cannot quote a value, and the place comes without its source line.
fn discreet_cause(verdict: &Verdict, task: Option<Origin>) -> Diagnostic {
    let Diagnostic { message, origin, undefined, .. } = cause(verdict, task);
    let is_harmless = verdict.is_transport_failure || (undefined && message.ends_with("' is undefined"));
    let place = origin.map(|origin| format!("\n --> {origin}")).unwrap_or_default();
    Diagnostic::new(format!("{}{place}", if is_harmless { &message } else { "no_log hides the cause" }))
}
