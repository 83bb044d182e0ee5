//! An ad hoc command's results, in the lines of Ansible's `minimal` and `oneline` output.

use std::path::PathBuf;
use std::rc::Rc;

use super::console::{self, Stream};
use super::results::{colour, dump, preamble};
use crate::data::{Diagnostic, Value};
use crate::engine::{Event, Reporter, Status, Verdict};
use crate::settings::Settings;

pub struct AdhocReport {
    pub settings: Rc<Settings>,
    /// The module's output is shown as text, not as return values.
    pub is_command: bool,
    pub one_line: bool,
    /// A folder that gets one file of return values for each host.
    pub tree: Option<PathBuf>,
}

impl Reporter for AdhocReport {
    fn report(&self, event: Event) {
        match event {
            Event::TaskFinished { host, verdict, .. } => {
                preamble(verdict, None, &self.settings);
                console::print(Stream::Out, &[(colour(verdict.status()), &self.line(host, verdict))]);
                self.save(host, verdict);
            }
            Event::Notice(text) => console::line(text),
            _ => {}
        }
    }
}

impl AdhocReport {
    fn line(&self, host: &str, verdict: &Verdict) -> String {
        let values = verdict.shown();
        let text = |name: &str| values.get(name).map(Value::to_string).unwrap_or_default();
        let caption = match verdict.status() {
            Status::Skipped => return format!("{host} | SKIPPED"),
            Status::Unreachable if self.one_line => return format!("{host} | UNREACHABLE!: {}", text("msg")),
            Status::Ok => "SUCCESS",
            Status::Changed => "CHANGED",
            Status::Failed => "FAILED!",
            Status::Unreachable => "UNREACHABLE!",
        };
        if !self.is_command || !values.contains_key("rc") {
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
