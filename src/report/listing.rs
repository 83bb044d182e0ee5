//! `--list-hosts`, `--list-tasks` and `--list-tags`.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::console;
use crate::data::Value;

/// Which lists to print.
#[derive(Clone, Copy)]
pub struct Listing {
    pub hosts: bool,
    pub tasks: bool,
    pub tags: bool,
}

pub struct ListedPlay {
    pub name: String,
    pub patterns: Vec<String>,
    pub tags: BTreeSet<String>,
    pub hosts: Vec<Arc<str>>,
    pub tasks: Vec<ListedTask>,
}

pub struct ListedTask {
    pub title: String,
    pub tags: BTreeSet<String>,
}

impl Listing {
    pub fn is_wanted(self) -> bool {
        self.hosts || self.tasks || self.tags
    }

    pub fn print(self, playbook: &str, plays: &[ListedPlay]) {
        let mut lines = vec![format!("\nplaybook: {playbook}")];
        for (number, play) in (1..).zip(plays) {
            lines.push(format!(
                "\n  play #{number} ({}): {}\tTAGS: [{}]",
                play.patterns.join(","),
                play.name,
                join(&play.tags, ",")
            ));
            if self.hosts {
                lines.push(format!("    pattern: {}", play.patterns.iter().map(String::as_str).collect::<Value>()));
                lines.push(format!("    hosts ({}):", play.hosts.len()));
                lines.extend(play.hosts.iter().map(|host| format!("      {host}")));
            }
            if self.tasks {
                lines.push("    tasks:".into());
                lines.extend(
                    play.tasks.iter().map(|task| format!("      {}\tTAGS: [{}]", task.title, join(&task.tags, ", "))),
                );
            }
            if self.tags {
                let all: BTreeSet<_> =
                    play.tasks.iter().flat_map(|task| &task.tags).chain(&play.tags).cloned().collect();
                lines.push(format!("      TASK TAGS: [{}]", join(&all, ", ")));
            }
        }
        console::line(&lines.join("\n"));
    }
}

fn join(tags: &BTreeSet<String>, separator: &str) -> String {
    tags.iter().map(String::as_str).collect::<Vec<_>>().join(separator)
}
