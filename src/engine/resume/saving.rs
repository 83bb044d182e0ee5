//! Verdicts to journal entries and back. Secret values never go in.

use std::sync::Arc;

use sha2::{Digest, Sha256};

use super::journal::{Flag, Saved};
use crate::actions::Effect;
use crate::data::{Kind, Map, Value, json, secrets};
use crate::engine::verdict::{Delegate, Item};
use crate::engine::{Engine, Status, Verdict};
use crate::modules::Effects;
use crate::playbook::Task;

/// Identifies text without storing it.
pub(crate) fn digest(value: &Value) -> String {
    hex::encode(&Sha256::digest(value.repr())[..8])
}

impl Engine {
    pub(crate) fn save(&self, task: &Task, verdict: &Verdict) -> Saved {
        let values = Value::from(kept_values(task, verdict));
        let is_secret = (verdict.is_unlogged && values.is_truthy()) || secrets::are_in(&values);
        let only_reads = task
            .native_module()
            .is_some_and(|module| module.declaration.effects == Effects::None && module.declaration.name != "pause");
        let stays_here = task.is_include()
            || (only_reads && self.action_of(task).is_some_and(|action| !action.conduct.needs_helper));
        let sets_facts = verdict.result.effects.iter().any(|effect| matches!(effect, Effect::SetFacts { .. }));
        // What `set_fact` made is kept if it can be, since it may have been random or read from the clock.
        let is_recomputed = matches!(verdict.status(), Status::Ok | Status::Changed)
            && ((stays_here && !sets_facts) || (only_reads && (is_secret || !is_json(&values))));
        let flags = [
            (Flag::Changed, verdict.result.changed),
            (Flag::Failed, verdict.result.failed),
            (Flag::Skipped, verdict.result.skipped),
            (Flag::Unreachable, verdict.unreachable),
            (Flag::Ignored, verdict.is_ignored),
            (Flag::Withheld, is_secret && !is_recomputed && !verdict.result.skipped),
            (Flag::Recomputed, is_recomputed),
        ];
        Saved {
            flags: flags.into_iter().filter(|(_, is_set)| *is_set).map(|(flag, _)| flag).collect(),
            notify: verdict.notify.iter().map(|name| (!secrets::are_in(name)).then(|| name.to_string())).collect(),
            values: values.as_map().filter(|_| !is_secret && !is_recomputed).map(json::to_fields).unwrap_or_default(),
        }
    }

    pub(crate) fn restore(&self, saved: &Saved) -> Verdict {
        let has = |flag| saved.flags.contains(&flag);
        let values = Value::from(serde_json::Value::Object(saved.values.clone()));
        let map = |key: &str| values.get(key).and_then(Value::as_map).cloned();
        let mut verdict =
            Verdict { unreachable: has(Flag::Unreachable), is_ignored: has(Flag::Ignored), ..Verdict::default() };
        let result = &mut verdict.result;
        (result.changed, result.failed, result.skipped) = (has(Flag::Changed), has(Flag::Failed), has(Flag::Skipped));
        (result.fields, result.facts) = (map("returned").unwrap_or_default(), map("facts"));
        for (key, cacheable) in [("set", false), ("cached", true)] {
            result.effects.extend(map(key).map(|facts| Effect::SetFacts { facts, cacheable }));
        }
        verdict.notify = saved.notify.iter().flatten().map(|name| name.as_str().into()).collect();
        verdict.item = map("item").map(|vars| Item { label: Value::NULL, vars });
        verdict.delegate = values.get("facts_for").map(|name| {
            let name: Arc<str> = name.to_text();
            Delegate { host: self.store.inventory().host(&name), address: name.clone(), name, takes_facts: true }
        });
        verdict.is_withheld = has(Flag::Withheld);
        verdict
    }
}

/// Only what later tasks can see.
fn kept_values(task: &Task, verdict: &Verdict) -> Map {
    let mut values = Map::new();
    if !task.register.is_empty() || verdict.result.failed {
        values.set("returned", verdict.result.fields.clone());
        values.extend(verdict.item.iter().map(|item| ("item".into(), item.vars.clone().into())));
    }
    values.extend(verdict.result.facts.iter().map(|facts| ("facts".into(), facts.clone().into())));
    for effect in &verdict.result.effects {
        if let Effect::SetFacts { facts, cacheable } = effect {
            values.set(if *cacheable { "cached" } else { "set" }, facts.clone());
        }
    }
    let owner = verdict.delegate.as_ref().filter(|delegate| delegate.takes_facts);
    values.extend(owner.map(|delegate| ("facts_for".into(), delegate.name.clone().into())));
    values
}

fn is_json(value: &Value) -> bool {
    match &value.kind {
        Kind::Null | Kind::Bool(_) | Kind::Int(_) | Kind::Str(_) => true,
        Kind::Float(number) => number.is_finite(),
        Kind::List(items) => items.iter().all(is_json),
        Kind::Map(map) => map.iter().all(|(key, member)| key.as_str().is_some() && is_json(member)),
        _ => false,
    }
}
