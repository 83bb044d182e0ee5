//! Taking over from `kubectl apply`, so that fields dropped from a manifest are removed and none conflicts.

use serde_json::{Value as Json, json};

use super::{items, text};

pub(super) const MANAGER: &str = "runbook";
/// The manager of `kubectl apply --server-side`, for which the server waives conflicts with a client-side apply.
pub(super) const KUBECTL: &str = "kubectl";
pub(super) const LAST_APPLIED: &str = "/metadata/annotations/kubectl.kubernetes.io~1last-applied-configuration";
const OWNS_LAST_APPLIED: &str =
    "/fieldsV1/f:metadata/f:annotations/f:kubectl.kubernetes.io~1last-applied-configuration";

fn entries(object: &Json) -> &[Json] {
    items(object, "/metadata/managedFields")
}

fn is_apply_by(entry: &Json, manager: &str) -> bool {
    entry["manager"] == manager && entry["operation"] == "Apply" && entry["subresource"].is_null()
}

fn is_kubectls(entry: &Json) -> bool {
    is_apply_by(entry, KUBECTL) || (entry["operation"] == "Update" && entry.pointer(OWNS_LAST_APPLIED).is_some())
}

pub(super) fn is_ours(object: &Json) -> bool {
    entries(object).iter().any(|entry| is_apply_by(entry, MANAGER))
}

/// The managers under which kubectl has applied the object.
pub(super) fn predecessors(object: &Json) -> Vec<&str> {
    entries(object).iter().filter(|entry| is_kubectls(entry)).map(|entry| text(entry, "/manager")).collect()
}

/// A merge patch that gives us their fields. It holds only for this version of the object.
pub(super) fn inheritance(object: &Json) -> Json {
    let (folded, mut kept): (Vec<_>, Vec<_>) =
        entries(object).iter().cloned().partition(|entry| is_kubectls(entry) || is_apply_by(entry, MANAGER));
    kept.extend(
        folded
            .into_iter()
            .reduce(|mut ours, theirs| {
                unite(&mut ours["fieldsV1"], &theirs["fieldsV1"]);
                ours
            })
            .map(|mut ours| {
                (ours["manager"], ours["operation"]) = (MANAGER.into(), "Apply".into());
                ours
            }),
    );
    json!({"metadata": {"managedFields": kept, "resourceVersion": text(object, "/metadata/resourceVersion")}})
}

/// In a set of fields, an empty map is a member, and so is a map with the key `.`.
fn unite(ours: &mut Json, theirs: &Json) {
    let (Some(ours), Some(theirs)) = (ours.as_object_mut(), theirs.as_object()) else { return };
    if ours.is_empty() != theirs.is_empty() {
        ours.insert(".".into(), json!({}));
    }
    for (key, fields) in theirs {
        match ours.get_mut(key) {
            Some(own) => unite(own, fields),
            None => drop(ours.insert(key.clone(), fields.clone())),
        }
    }
}

/// A dry run cannot inherit anything, so it keeps what a client-side apply set and the manifest has dropped.
pub(super) fn drop_abandoned(outcome: &mut Json, live: &Json, wanted: &Json) {
    if let Ok(applied) = serde_json::from_str(text(live, LAST_APPLIED)) {
        subtract(outcome, &applied, wanted);
    }
}

fn subtract(outcome: &mut Json, applied: &Json, wanted: &Json) {
    match (outcome, applied) {
        (Json::Object(outcome), Json::Object(applied)) => outcome.retain(|key, value| {
            let Some(old) = applied.get(key).filter(|old| !old.is_null()) else { return true };
            subtract(value, old, &wanted[key]);
            let is_left = value.as_object().is_some_and(|rest| !rest.is_empty() || *old == json!({}));
            wanted.get(key).is_some() || is_left
        }),
        (Json::Array(outcome), Json::Array(_)) => outcome.retain_mut(|item| {
            let name = item["name"].clone();
            let named = |list| items(list, "").iter().find(|other| !name.is_null() && other["name"] == name);
            match (named(applied), named(wanted)) {
                (Some(old), Some(new)) => subtract(item, old, new),
                (Some(_), None) => return false,
                (None, _) => {}
            }
            true
        }),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_field_stays_a_member_when_it_gains_children() {
        let mut ours = json!({"f:a": {}, "f:b": {"f:c": {}}, "f:e": {}});
        unite(&mut ours, &json!({"f:a": {"f:x": {}}, "f:b": {"f:d": {}}, "f:e": {}}));
        assert_eq!(ours, json!({"f:a": {".": {}, "f:x": {}}, "f:b": {"f:c": {}, "f:d": {}}, "f:e": {}}));
    }

    #[test]
    fn only_what_was_applied_and_is_no_longer_wanted_goes() {
        let mut outcome = json!({"labels": {"old": 1, "foreign": 2}, "env": [{"name": "a", "x": 1}, {"name": "b"}]});
        let applied = json!({"labels": {"old": 1}, "env": [{"name": "a", "x": 1}, {"name": "b"}]});
        subtract(&mut outcome, &applied, &json!({"env": [{"name": "a"}]}));
        assert_eq!(outcome, json!({"labels": {"foreign": 2}, "env": [{"name": "a"}]}));
    }
}
