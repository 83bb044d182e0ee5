//! The file of the `junit` callback.

use std::path::Path;

use jiff::Timestamp;

use super::{HostResult, Play, Task, pretty};
use crate::data::{Diagnostic, path};
use crate::engine::Status;
use crate::report::{console, warning};

pub(super) fn write(playbook: &Path, plays: &[Play]) {
    let name = playbook.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    let cases: Vec<_> = plays
        .iter()
        .flat_map(|play| {
            play.tasks.iter().flat_map(move |task| task.results.iter().map(move |result| test_case(play, task, result)))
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
        warning(&Diagnostic::new(format!("cannot write {}: {error}", file.display())));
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
