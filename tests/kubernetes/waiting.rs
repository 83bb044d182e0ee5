//! `wait`, `kubectl_wait` and `kubectl_get`.

use std::thread;

use serde_json::json;

use crate::lab::Lab;
use crate::support::wait_until;

const TEMPLATE: &str = "template: {metadata: {labels: {a: b} }, spec: {containers: [{name: c, image: i}]";

#[test]
fn a_rollout_is_awaited_and_a_timeout_says_why() {
    let lab = Lab::new("rollout");
    let deployment = |replicas: u8| {
        let spec = format!("{{replicas: {replicas}, selector: {{matchLabels: {{a: b}}}}, {TEMPLATE}}}}}}}");
        let service = "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: 80}]}}";
        lab.write(
            "all.yaml",
            &format!(
                "{service}\n---\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: web}}, spec: {spec}}}"
            ),
        );
    };
    let status = |generation: u8, replicas: u8, available: u8| {
        let counts = json!({
            "observedGeneration": generation, "replicas": replicas, "updatedReplicas": replicas,
            "readyReplicas": available, "availableReplicas": available,
            "conditions": [{"type": "Available", "status": "True"}],
        });
        lab.set_status("deployment web", counts);
    };
    let hasty = "kubectl_apply: {src: all.yaml, wait: true, wait_timeout: 0.1}";
    deployment(2);
    lab.play(hasty, "").went("fatal").says("Deployment rollout/web is not ready: its controller has not seen");
    status(1, 2, 1);
    lab.play(&format!("{hasty}\nkubectl_apply: {{src: all.yaml, wait_condition: Available}}"), "")
        .went("fatal ok")
        .says("1 of 2 replicas are available");
    deployment(3);
    thread::scope(|scope| {
        scope.spawn(|| lab.play("kubectl_apply: {src: all.yaml, wait: true}", "").went("changed"));
        wait_until("it is applied", || lab.get("deployment web")["spec"]["replicas"] == 3);
        status(2, 3, 3);
    });
}

#[test]
fn a_failed_job_ends_the_wait_at_once() {
    let lab = Lab::new("job");
    let job = format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: j}}, spec: {{{TEMPLATE}, restartPolicy: Never}}}}}}}}"
    );
    lab.write("all.yaml", &job);
    lab.play("kubectl_apply: {src: all.yaml}", "").went("changed");
    let ended = |kind: &str| json!({"type": kind, "status": "True", "reason": "BackoffLimitExceeded"});
    let conditions = [ended("FailureTarget"), ended("Failed")];
    lab.set_status("job j", json!({"startTime": "2025-01-01T00:00:00Z", "conditions": conditions}));
    lab.play("kubectl_apply: {src: all.yaml, wait: true}\nkubectl_wait: {kind: job, name: j, condition: Complete}", "")
        .went("fatal fatal")
        .says("Job job/j has failed: Failed is True: BackoffLimitExceeded");
}

#[test]
fn nodes_and_pods_are_found_by_kind_name_and_selector() {
    let (lab, other) = (Lab::new("pods"), Lab::new("pods-elsewhere"));
    lab.write(
        "nodes.yaml",
        &["a", "b"].map(|name| format!("kind: Node\napiVersion: v1\nmetadata: {{name: {name}}}")).join("\n---\n"),
    );
    lab.kubectl("create --filename nodes.yaml");
    for place in [&lab, &other] {
        place.kubectl("create serviceaccount default");
        place.kubectl("run p --image i --labels app=waited");
    }
    let ready = json!({"conditions": [{"type": "Ready", "status": "True"}]});
    lab.set_status("node a", ready.clone());
    lab.set_status("pod p", ready.clone());
    let tasks = "kubectl_wait: {kind: nodes, condition: Ready, timeout: 0}
                 kubectl_wait: {kind: Pod, condition: Ready, selector: app=waited, all_namespaces: true, timeout: 0}";
    lab.play(tasks, "")
        .went("fatal fatal")
        .says("Node b is not ready")
        .says("Pod pods-elsewhere/p is not ready")
        .hides("Node a");
    lab.play(tasks, "--check").went("skipping skipping");
    lab.set_status("node b", ready);
    other.set_status("pod p", json!({"phase": "Succeeded"}));
    lab.play(tasks, "").went("ok ok");

    let tasks = "kubectl_wait: {kind: po, selector: app=none, timeout: 0}
                 kubectl_wait: {kind: pod, name: gone, state: absent}
                 kubectl_wait: {kind: pod, name: p, state: absent, timeout: 0}
                 kubectl_get: {kind: pods, all_namespaces: true, selector: app=waited}, register: pods
                 assert: {that: \"pods.resources | map(attribute='kind') | list == ['Pod'] * 2\"}
                 kubectl_get: {kind: deployments.apps, name: none}
                 kubectl_get: {kind: deploy, name: none, state: present}
                 kubectl_get: {kind: Nonsense}";
    let run = lab.play(tasks, "").went("fatal ok fatal ok ok ok fatal fatal");
    run.says("found 0 of at least 1").says("Pod pods/p is not gone").says("no kind Nonsense");
}
