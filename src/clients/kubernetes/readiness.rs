//! Whether an object is ready, and if not, why.

use serde_json::Value as Json;

use super::apply::is_terminating;
use super::{Resource, items, text};

/// What a wait is for.
#[derive(Clone)]
pub enum Goal {
    /// Whatever that means for the kind.
    Ready,
    Condition(Condition),
    Gone,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Condition {
    kind: String,
    status: String,
    reason: Option<String>,
}

#[derive(Debug, PartialEq)]
pub(super) enum Unmet {
    Yet(String),
    /// Waiting will not help.
    Ever(String),
}

type Verdict = Result<(), Unmet>;

impl Condition {
    fn holds(kind: &str) -> Condition {
        Condition { kind: kind.into(), status: "True".into(), reason: None }
    }

    /// `Ready`, `Ready=False`, or a map of `type`, `status` and `reason`.
    pub fn parse(given: &Json) -> Option<Condition> {
        let condition = match given {
            Json::String(words) => {
                let words = words.strip_prefix("condition=").unwrap_or(words);
                let (kind, status) = words.split_once('=').unwrap_or((words, "True"));
                Condition { status: status.into(), ..Condition::holds(kind) }
            }
            Json::Object(map) if map.keys().all(|key| matches!(&**key, "type" | "status" | "reason")) => Condition {
                kind: text(given, "/type").into(),
                status: match &given["status"] {
                    Json::Null | Json::Bool(true) => "True".into(),
                    Json::Bool(false) => "False".into(),
                    status => status.as_str()?.into(),
                },
                reason: given["reason"].as_str().map(String::from),
            },
            _ => return None,
        };
        (!condition.kind.is_empty() && !condition.status.is_empty()).then_some(condition)
    }

    fn is_ready(&self) -> bool {
        self.kind.eq_ignore_ascii_case("Ready") && self.status.eq_ignore_ascii_case("True") && self.reason.is_none()
    }

    /// False for the kinds that stand beside a workload in its manifest, and would never report its condition.
    pub(super) fn suits(&self, resource: &Resource) -> bool {
        match resource.kind.as_str() {
            "CustomResourceDefinition" => self.kind.eq_ignore_ascii_case("Established"),
            "Namespace" | "Service" | "Ingress" | "PersistentVolumeClaim" | "ResourceQuota" | "CronJob" => false,
            _ => resource.has_status || (resource.group().contains('.') && !resource.group().ends_with(".k8s.io")),
        }
    }

    fn judge(&self, object: &Json) -> Verdict {
        let Some(found) = condition(object, &self.kind) else {
            return Err(Unmet::Yet(format!("it has no condition {}", self.kind)));
        };
        observed(object, found.get("observedGeneration").or(object.pointer("/status/observedGeneration")))?;
        let has_reason = self.reason.as_ref().is_none_or(|reason| found["reason"] == **reason);
        require(has_reason && text(found, "/status").eq_ignore_ascii_case(&self.status), || describe(found))
    }
}

impl Goal {
    pub(super) fn judge(&self, object: Option<&Json>) -> Verdict {
        let verdict = match (self, object) {
            (Goal::Gone, None) => Ok(()),
            (Goal::Gone, Some(object)) => Err(Unmet::Yet(lingering(object))),
            (_, None) => Err(Unmet::Yet("it does not exist".into())),
            (Goal::Ready, Some(object)) => ready(object),
            // A pod that has done its work is never Ready again.
            (Goal::Condition(wanted), Some(pod)) if pod["kind"] == "Pod" && wanted.is_ready() => ready(pod),
            (Goal::Condition(wanted), Some(object)) => wanted.judge(object),
        };
        match (verdict, object.and_then(failure)) {
            (Err(_), Some(failure)) if !matches!(self, Goal::Gone) => Err(Unmet::Ever(failure)),
            (verdict, _) => verdict,
        }
    }
}

fn ready(object: &Json) -> Verdict {
    let phase = text(object, "/status/phase");
    let in_phase = |wanted| require(phase == wanted, || format!("its phase is '{phase}'"));
    observed(object, object.pointer("/status/observedGeneration").filter(|_| object["kind"] != "Pod"))?;
    match (super::discovery::group_of(text(object, "/apiVersion")), text(object, "/kind")) {
        ("apps", "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet") => rolled_out(object),
        ("batch", "Job") => Condition::holds("Complete").judge(object),
        ("", "Pod") if phase == "Succeeded" => Ok(()),
        ("", "Pod") => require(is_true(object, "Ready"), || pod_trouble(object)),
        ("", "Node") => Condition::holds("Ready").judge(object),
        ("", "PersistentVolumeClaim") => in_phase("Bound"),
        ("", "Namespace") => in_phase("Active"),
        ("", "Service") if object["spec"]["type"] == "LoadBalancer" => {
            require(!items(object, "/status/loadBalancer/ingress").is_empty(), || "it has no address".into())
        }
        ("apiextensions.k8s.io", _) => Condition::holds("Established").judge(object),
        ("apiregistration.k8s.io", _) => Condition::holds("Available").judge(object),
        _ if condition(object, "Ready").is_some() => Condition::holds("Ready").judge(object),
        _ => Ok(()),
    }
}

/// The tests of `kubectl rollout status`.
fn rolled_out(object: &Json) -> Verdict {
    observed(object, Some(object.pointer("/status/observedGeneration").unwrap_or(&Json::from(0))))?;
    let count = |pointer: &str| object.pointer(pointer).and_then(Json::as_i64).unwrap_or_default();
    let status = |key: &str| count(&format!("/status/{key}"));
    let wanted = object.pointer("/spec/replicas").and_then(Json::as_i64).unwrap_or(1);
    let (wanted, updated, available) = match text(object, "/kind") {
        "DaemonSet" => (status("desiredNumberScheduled"), status("updatedNumberScheduled"), status("numberAvailable")),
        "StatefulSet" => {
            let held_back = count("/spec/updateStrategy/rollingUpdate/partition");
            (wanted, status("updatedReplicas") + held_back, status("readyReplicas"))
        }
        "ReplicaSet" => (wanted, wanted, status("availableReplicas")),
        _ => (wanted, status("updatedReplicas"), status("availableReplicas")),
    };
    let updates_itself = text(object, "/spec/updateStrategy/type") != "OnDelete";
    let explained = |progress: String| match condition(object, "ReplicaFailure") {
        Some(cause) => format!("{progress}; {}", describe(cause)),
        None => progress,
    };
    require(updated >= wanted || !updates_itself, || explained(format!("{updated} of {wanted} replicas are updated")))?;
    require(status("replicas") <= wanted, || format!("{} old replicas remain", status("replicas") - wanted))?;
    require(available >= wanted, || explained(format!("{available} of {wanted} replicas are available")))
}

/// An end that the object's controller has declared.
fn failure(object: &Json) -> Option<String> {
    let cause = match (text(object, "/apiVersion"), text(object, "/kind")) {
        ("batch/v1", "Job") => condition(object, "Failed").filter(|it| it["status"] == "True"),
        ("apps/v1", "Deployment") => {
            observed(object, object.pointer("/status/observedGeneration")).ok()?;
            condition(object, "Progressing").filter(|it| it["reason"] == "ProgressDeadlineExceeded")
        }
        _ => None,
    };
    cause.map(describe)
}

fn pod_trouble(pod: &Json) -> String {
    let containers = items(pod, "/status/initContainerStatuses").iter().chain(items(pod, "/status/containerStatuses"));
    let mut waiting = containers.filter_map(|container| {
        let cause = container.pointer("/state/waiting")?;
        Some(format!("container {} is waiting{}", text(container, "/name"), explanation(cause)))
    });
    let unmet = || items(pod, "/status/conditions").iter().find(|it| it["status"] == "False").map(describe);
    let phase = || format!("its phase is '{}'{}", text(pod, "/status/phase"), explanation(&pod["status"]));
    waiting.next().or_else(unmet).unwrap_or_else(phase)
}

fn lingering(object: &Json) -> String {
    let finalizers = [items(object, "/metadata/finalizers"), items(object, "/spec/finalizers")].concat();
    match is_terminating(object) && !finalizers.is_empty() {
        true => format!("its deletion waits for the finalizers {}", Json::from(finalizers)),
        false => "it still exists".into(),
    }
}

fn observed(object: &Json, generation: Option<&Json>) -> Verdict {
    let current = object.pointer("/metadata/generation").and_then(Json::as_i64);
    let is_behind = generation.and_then(Json::as_i64).zip(current).is_some_and(|(seen, current)| seen < current);
    require(!is_behind, || "its controller has not seen the latest change".into())
}

pub(super) fn condition<'a>(object: &'a Json, kind: &str) -> Option<&'a Json> {
    items(object, "/status/conditions").iter().find(|it| text(it, "/type").eq_ignore_ascii_case(kind))
}

fn is_true(object: &Json, kind: &str) -> bool {
    condition(object, kind).is_some_and(|it| it["status"] == "True")
}

pub(super) fn describe(condition: &Json) -> String {
    format!("{} is {}{}", text(condition, "/type"), text(condition, "/status"), explanation(condition))
}

fn explanation(state: &Json) -> String {
    let parts = [text(state, "/reason"), text(state, "/message")];
    parts.into_iter().filter(|part| !part.is_empty()).flat_map(|part| [": ", part]).collect()
}

fn require(holds: bool, why_not: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(Unmet::Yet(why_not())) }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn judge(goal: &Goal, kind: &str, status: Json) -> String {
        let (version, kind) = kind.split_once(' ').unwrap();
        let spec = json!({"replicas": 2});
        let object =
            json!({"apiVersion": version, "kind": kind, "metadata": {"generation": 2}, "spec": spec, "status": status});
        goal.judge(Some(&object)).map_or_else(|unmet| format!("{unmet:?}"), |()| "ready".into())
    }

    #[test]
    fn each_kind_has_its_own_readiness() {
        let counts = |all: i64, updated: i64, available: i64| json!({"observedGeneration": 2, "replicas": all, "updatedReplicas": updated, "availableReplicas": available});
        let one = |kind: &str, status: &str| json!({"conditions": [{"type": kind, "status": status, "reason": "Why"}]});
        let pulling = json!({"containerStatuses": [{"name": "app", "state": {"waiting": {"reason": "ErrImagePull"}}}]});
        let cases = [
            ("apps/v1 Deployment", json!({}), "has not seen the latest"),
            ("apps/v1 Deployment", counts(2, 1, 2), "1 of 2 replicas are updated"),
            ("apps/v1 Deployment", counts(3, 2, 2), "1 old replicas remain"),
            ("apps/v1 Deployment", counts(2, 2, 1), "1 of 2 replicas are available"),
            ("apps/v1 Deployment", counts(2, 2, 2), "ready"),
            ("apps/v1 DaemonSet", json!({"observedGeneration": 2, "desiredNumberScheduled": 3}), "0 of 3"),
            ("batch/v1 Job", one("Failed", "True"), "Ever(\"Failed is True: Why"),
            ("batch/v1 Job", one("Complete", "True"), "ready"),
            ("v1 Pod", pulling, "container app is waiting: ErrImagePull"),
            ("v1 Pod", json!({"phase": "Succeeded"}), "ready"),
            ("v1 Node", one("Ready", "Unknown"), "Ready is Unknown: Why"),
            ("v1 ConfigMap", Json::Null, "ready"),
            ("x.io/v1 Job", one("Ready", "False"), "Yet(\"Ready is False"),
        ];
        for (kind, status, expected) in cases {
            let verdict = judge(&Goal::Ready, kind, status);
            assert!(verdict.contains(expected), "{kind}: {verdict}");
        }
    }

    #[test]
    fn a_condition_counts_only_for_the_current_generation() {
        let goal = Goal::Condition(Condition::parse(&json!("synced=false")).unwrap());
        let at = |generation: i64| json!({"conditions": [{"type": "Synced", "status": "False", "observedGeneration": generation}]});
        assert!(judge(&goal, "x.io/v1 X", at(1)).contains("has not seen"));
        assert_eq!(judge(&goal, "x.io/v1 X", at(2)), "ready");
        assert_eq!(Condition::parse(&json!({"typ": "Ready"})), None);
    }
}
