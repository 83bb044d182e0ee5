//! Results alone, as Ansible's `minimal` and `oneline` callbacks print them. Ad hoc commands use these.

use std::path::PathBuf;
use std::rc::Rc;

use super::console::{self, Stream};
use super::results::{colour, dump, preamble};
use crate::data::{Diagnostic, Value};
use crate::engine::{Event, Reporter, Status, Verdict};
use crate::settings::Settings;

pub struct MinimalReport {
    pub settings: Rc<Settings>,
    pub one_line: bool,
    /// A folder that gets one file of return values for each host.
    pub tree: Option<PathBuf>,
}

impl Reporter for MinimalReport {
    fn report(&self, event: &Event) {
        match *event {
            Event::TaskFinished { task, host, verdict } if !task.is_include => {
                preamble(verdict, None, &self.settings);
                console::print(Stream::Out, &[(colour(verdict.status()), &self.line(host, verdict, task.is_command))]);
                self.save(host, verdict);
            }
            Event::Notice(text) => console::line(&super::masking::text(text)),
            _ => {}
        }
    }
}

impl MinimalReport {
    fn line(&self, host: &str, verdict: &Verdict, is_command: bool) -> String {
        let values = super::masking::map(verdict.shown());
        let text = |name: &str| values.get(name).map(Value::to_string).unwrap_or_default();
        let caption = match verdict.status() {
            Status::Skipped => return format!("{host} | SKIPPED"),
            Status::Unreachable if self.one_line => return format!("{host} | UNREACHABLE!: {}", text("msg")),
            Status::Ok => "SUCCESS",
            Status::Changed => "CHANGED",
            Status::Failed => "FAILED!",
            Status::Unreachable => "UNREACHABLE!",
        };
        if !is_command || !values.contains_key("rc") {
            return format!("{host} | {caption} => {}", dump(values, !self.one_line, &self.settings));
        }
        let start = format!("{host} | {} | rc={}", caption.trim_end_matches('!'), text("rc"));
        if !self.one_line {
            return format!("{start} >>\n{}{}{}", text("stdout"), text("stderr"), text("msg"));
        }
        let flat = |name: &str| text(name).replace('\n', "\\n").replace('\r', "\\r");
        let errors =
            Some(flat("stderr")).filter(|errors| !errors.is_empty()).map(|errors| format!(" (stderr) {errors}"));
        format!("{start} | (stdout) {}{}", flat("stdout"), errors.unwrap_or_default())
    }

    fn save(&self, host: &str, verdict: &Verdict) {
        let Some(folder) = &self.tree else { return };
        let path = folder.join(host.replace('/', "%2F"));
        if let Err(error) = std::fs::create_dir_all(folder)
            .and_then(|()| std::fs::write(&path, dump(verdict.shown(), false, &self.settings)))
        {
            super::warning(&Diagnostic::new(format!("cannot write {}: {error}", path.display())));
        }
    }
}
