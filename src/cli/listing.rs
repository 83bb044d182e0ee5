//! Gathers what `--list-hosts`, `--list-tasks` and `--list-tags` show.

use crate::data::Result;
use crate::engine::Engine;
use crate::playbook::{LoadError, Play, Playbook, Step, tags_of};
use crate::report::{ListedPlay, ListedTask, Listing};

pub fn list(engine: &Engine, playbook: &Playbook, listing: Listing) -> Result<(), LoadError> {
    let plays = playbook.plays.iter().map(|play| describe(engine, play, listing)).collect::<Result<Vec<_>, _>>()?;
    listing.print(&playbook.name, &plays);
    Ok(())
}

fn describe(engine: &Engine, play: &Play, listing: Listing) -> Result<ListedPlay, LoadError> {
    engine.assume_answers(play);
    let plan = if listing.hosts { engine.plan(play)? } else { engine.plan_without_hosts(play)? };
    let mut tasks = Vec::new();
    for section in &play.sections {
        add_tasks(engine, &engine.selected(section)?, &mut tasks)?;
    }
    Ok(ListedPlay {
        hosts: plan.hosts.iter().map(|host| engine.store().name(*host)).collect(),
        tags: engine.reading(|reader| tags_of(&play.level, reader))?,
        name: plan.title,
        patterns: plan.patterns,
        tasks,
    })
}

/// As in Ansible, `rescue` and `always` are not listed, and names are not rendered.
fn add_tasks(engine: &Engine, steps: &[Step], tasks: &mut Vec<ListedTask>) -> Result<()> {
    for step in steps {
        match step {
            Step::Block(block) => add_tasks(engine, &block.body, tasks)?,
            Step::Role(_, own) => add_tasks(engine, own, tasks)?,
            Step::Task(task) => tasks.push(ListedTask {
                title: task
                    .name
                    .as_ref()
                    .filter(|name| name.is_truthy())
                    .map_or_else(|| task.action.to_string(), |name| task.title(Some(&name.to_text()))),
                tags: engine.reading(|reader| tags_of(&task.level, reader))?,
            }),
        }
    }
    Ok(())
}
