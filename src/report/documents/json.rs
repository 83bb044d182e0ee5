//! The document of the `json` callback.

use jiff::Timestamp;

use super::{Play, Task, pretty};
use crate::data::{Map, Value};
use crate::engine::Stats;
use crate::report::json_lines::counts_map;
use crate::report::{console, masking};

pub(super) fn print(plays: &[Play], stats: &Stats) {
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
    console::line(&pretty(document));
}
