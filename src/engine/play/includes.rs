//! Loading what `include_tasks` and `include_role` asked for.

use indexmap::IndexMap;

use super::batch::{Batch, Standing};
use super::round::{Finished, Round};
use super::walk::Frame;
use crate::data::{Diagnostic, Map, Value};
use crate::engine::{Abort, Event, Verdict};
use crate::inventory::HostId;
use crate::playbook::{Inclusion, LoadError, Step};

/// Steps to run, and the hosts that asked for them.
type Included = (Vec<Step>, Vec<HostId>);

struct Group {
    hosts: Vec<HostId>,
    label: Option<Value>,
}

impl Batch<'_> {
    pub fn load_inclusions(
        &self,
        round: &Round,
        results: Vec<Finished>,
        frame: Frame<'_>,
    ) -> Result<Vec<Included>, Abort> {
        let mut loaded: Vec<Included> = Vec::new();
        for ((inclusion, _), group) in group_hosts(results) {
            match self.engine.reading(|reader| reader.include(&round.task, &inclusion)) {
                Ok((name, steps)) => {
                    let hosts: Vec<_> = group.hosts.iter().map(|host| self.engine.store.name(*host)).collect();
                    hosts.iter().for_each(|host| self.engine.stats.borrow_mut().of(host.clone()).ok += 1);
                    self.engine.emit(Event::Included {
                        task: &round.label,
                        name: &name,
                        hosts: &hosts,
                        item: group.label.as_ref(),
                    });
                    // Tags never apply to handlers.
                    let steps = if frame.in_handler { steps } else { self.engine.selected(&steps)? };
                    match loaded.last_mut() {
                        // As one list, so that looking ahead reaches from one file into the next.
                        Some((earlier, hosts)) if *hosts == group.hosts => earlier.extend(steps),
                        _ => loaded.push((steps, group.hosts)),
                    }
                }
                Err(LoadError::Missing(error)) => self.fail_to_include(round, &group.hosts, &error, frame),
                Err(invalid) => return Err(invalid.into()),
            }
        }
        Ok(loaded)
    }

    /// As in Ansible, `ignore_errors` does not cover this, though a `rescue` does.
    fn fail_to_include(&self, round: &Round, hosts: &[HostId], error: &Diagnostic, frame: Frame<'_>) {
        for host in self.with_standing(hosts, Standing::Running) {
            let verdict = Verdict { inclusion: Some(Value::NULL), ..Verdict::of_plain_error(error.clone()) };
            self.engine.emit(Event::TaskFinished {
                task: &round.label,
                host: &self.engine.store.name(host),
                verdict: &verdict,
            });
            self.count(round, &Finished { host, verdict, registered: Map::new() }, frame);
        }
    }
}

/// A host that asks for the same thing twice goes through it twice, so the key also counts repeats.
fn group_hosts(results: Vec<Finished>) -> IndexMap<(Inclusion, usize), Group> {
    let mut groups: IndexMap<_, Group> = IndexMap::new();
    for Finished { host, verdict, .. } in results {
        let mut repeats: IndexMap<Inclusion, usize> = IndexMap::new();
        for part in verdict.parts().iter().filter(|part| !part.result.failed) {
            let Some(arguments) = part.inclusion.clone() else { continue };
            let loop_vars = part.item.as_ref().map(|item| item.vars.clone()).unwrap_or_default().into();
            let inclusion = Inclusion { arguments, loop_vars };
            let repeat = repeats.entry(inclusion.clone()).and_modify(|count| *count += 1).or_default();
            let label = part.item.as_ref().map(|_| part.item_label());
            groups.entry((inclusion, *repeat)).or_insert(Group { hosts: Vec::new(), label }).hosts.push(host);
        }
    }
    groups
}
