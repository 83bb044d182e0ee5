//! `kubectl_apply`.

use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::thread;

use serde_json::{Value as Json, json};

use crate::lab::{Lab, REPOSITORY, config_map, definition, whole_life};
use crate::support::wait_until;

const APPLY: &str = "kubectl_apply: {src: all.yaml}";

/// Answers one request.
fn serve(body: String) -> String {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let url = format!("http://{}/all.yaml", listener.local_addr().unwrap());
    thread::spawn(move || {
        let (mut socket, _) = listener.accept().unwrap();
        BufReader::new(&socket).lines().take_while(|line| !line.as_ref().unwrap().is_empty()).for_each(drop);
        write!(socket, "HTTP/1.1 200 OK\r\nContent-Length: {}\r\n\r\n{body}", body.len()).unwrap();
    });
    url
}

#[test]
fn an_object_is_applied_mended_and_deleted() {
    whole_life(&Lab::new("life"));
}

#[test]
fn manifests_come_from_text_lists_folders_urls_and_templates() {
    let lab = Lab::new("sources");
    lab.write("files/dir/a.yml", &format!("\u{feff}---\r\n{}\r\n---\r\n", config_map("a", "v: '{{ raw }}'")));
    lab.write(
        "files/dir/b.json",
        "{\n\t\"apiVersion\": \"v1\", \"kind\": \"ConfigMapList\", \"items\": [{\"metadata\": {\"name\": \"b\"}}]}",
    );
    lab.write("files/dir/README", "not a manifest");
    lab.write("templates/c.j2", &config_map("c", "v: '{{ inventory_hostname }}'"));
    let (url, text, map) = (serve(config_map("d", "")), config_map("e", ""), config_map("f", ""));
    let tasks = format!(
        "kubectl_apply: {{src: dir}}
         kubectl_apply: {{src: ~/files/dir, remote_src: true}}
         kubectl_apply: {{template: c.j2}}
         kubectl_apply: {{src: '{url}'}}
         kubectl_apply: {{definition: ['{text}', {map}]}}, register: applied
         assert: {{that: \"applied.objects | map(attribute='action') | list == ['created'] * 2\"}}
         kubectl_apply: {{src: dir, template: c.j2}}"
    );
    lab.play(&tasks, "").went("changed ok changed changed changed ok fatal").says("mutually exclusive");
    assert_eq!(
        lab.kubectl("get configmaps -o 'jsonpath={.items[*].metadata.name} {.items[*].data.v}'"),
        "a b c d e f {{ raw }} here"
    );
}

#[test]
fn many_objects_are_told_apart_and_one_failure_stops_no_other() {
    let lab = Lab::new("many");
    let all = |odd: &str| {
        (0..40).map(|n| config_map(&format!("m{n}"), if n == 7 { odd } else { "" }) + "\n---\n").collect::<String>()
    };
    lab.write("all.yaml", &all("v: a"));
    lab.play(&format!("{APPLY}\n{APPLY}"), "").went("changed ok");
    lab.write(
        "all.yaml",
        &(all("v: b")
            + &config_map("bad", "v: 1")
            + "\n---\n{apiVersion: apps/v1, kind: Deploymen, metadata: {name: x} }"),
    );
    let run = lab.play(APPLY, "").went("fatal").says("ConfigMap bad: ").says("did you mean 'Deployment'?");
    assert_eq!(run.output.matches(r#""action": "configured""#).count(), 1, "{}", run.output);
    assert_eq!(lab.get("configmap m7")["data"]["v"], "b");
}

#[test]
fn namespaces_and_definitions_go_first_even_in_a_dry_run() {
    let lab = Lab::new("order");
    let widget = |name| {
        format!("{{apiVersion: order.test/v1, kind: Widget, metadata: {{name: {name}, namespace: order-new}} }}")
    };
    let pod = "{apiVersion: v1, kind: Pod, metadata: {name: p}, spec: {serviceAccountName: sa, containers: [{name: c, image: i}]} }";
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: sa} }";
    let namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: order-new} }";
    lab.write(
        "all.yaml",
        &[&widget("a"), pod, account, &definition("order.test", "Widget"), namespace].join("\n---\n"),
    );
    let later =
        format!("kubectl_apply: {{definition: [{}, {}], namespace: order-new}}", widget("b"), config_map("c", ""));
    let tasks = format!("{APPLY}\n{later}");
    lab.play(&later.replace("], ", "], kind_timeout: 0, "), "--check").went("fatal").says("not found");
    lab.play(&tasks, "--check --diff").went("changed changed").says("+++ after: Widget order-new/b");
    assert_eq!((lab.get("namespace order-new"), lab.get("crd widgets.order.test")), (Json::Null, Json::Null));
    lab.play(&format!("{tasks}\n{tasks}"), "").went("changed changed ok ok");
    let removal = "kubectl_apply: {src: all.yaml, state: absent}";
    lab.play(&format!("{removal}\n{removal}"), "").went("changed ok");
}

#[test]
fn a_kind_that_an_operator_registers_is_waited_for() {
    let lab = Lab::new("late");
    let gadget = "{apiVersion: late.test/v1, kind: Gadget, metadata: {name: g} }";
    lab.play(&format!("kubectl_apply: {{definition: {gadget}, kind_timeout: 0.2}}"), "")
        .went("fatal")
        .says("no kind Gadget");
    lab.write("all.yaml", &format!("{gadget}\n---\n{}", config_map("operator", "")));
    lab.write("crd.yaml", &definition("late.test", "Gadget"));
    thread::scope(|scope| {
        scope.spawn(|| lab.play(APPLY, "").went("changed"));
        wait_until("the task is under way", || !lab.get("configmap operator").is_null());
        lab.kubectl("create --filename crd.yaml");
    });
    assert_eq!(lab.get("gadget g")["kind"], "Gadget");
}

#[test]
fn what_kubectl_applied_is_taken_over() {
    let lab = Lab::new("migrate");
    for (name, flag) in [("client", ""), ("server", "--server-side")] {
        lab.write("all.yaml", &config_map(name, "edited: a, dropped: b"));
        lab.kubectl(&format!("apply {flag} --filename all.yaml"));
        lab.kubectl(&format!("annotate configmap {name} theirs=kept"));
        lab.play(APPLY, "--check").went("ok");
        lab.write("all.yaml", &config_map(name, "edited: c"));
        lab.play(APPLY, "--check --diff").went("changed").says("-  dropped: b\n").says("+  edited: c\n");
        lab.play(&format!("{APPLY}\n{APPLY}"), "").went("changed ok");
        let stored = lab.get(&format!("configmap {name}"));
        assert_eq!(
            (&stored["data"], &stored["metadata"]["annotations"]),
            (&json!({"edited": "c"}), &json!({"theirs": "kept"}))
        );
    }
    lab.write("all.yaml", &config_map("same", "a: b"));
    lab.kubectl("apply --filename all.yaml");
    lab.play(APPLY, "").went("ok");
}

#[test]
fn secret_values_never_show() {
    let lab = Lab::new("secrets");
    let secret =
        |rest: &str| lab.write("all.yaml", &format!("apiVersion: v1\nkind: Secret\nmetadata: {{name: s}}\n{rest}"));
    let play = |tasks: &str, flags: &str| {
        let run = lab.play(tasks, &format!("--diff -vvvv {flags}"));
        run.hides("hunter").hides("aHVudGVy").hides("471147").hides("LS0tLS1CRUdJT")
    };
    secret("stringData: {edited: hunter1, dropped: hunter2}");
    lab.kubectl("apply --filename all.yaml");
    secret("stringData: {edited: hunter3, dropped: hunter2}");
    play(APPLY, "--check").went("changed").says("+  edited: '*** (after)'");
    play(APPLY, "").went("changed");
    secret("stringData: {edited: hunter3}");
    play(&format!("{APPLY}\n{APPLY}"), "").went("changed ok");
    assert_eq!(lab.get("secret s")["data"], json!({"edited": "aHVudGVyMw=="}));
    play("kubectl_get: {kind: secrets}, register: it\ndebug: {var: it.resources}", "").went("ok ok");
    for mistake in
        ["stringData: {pin: 471147}", "stringData: {a: hunter4}\ntype: kubernetes.io/tls", "stringData: hunter5"]
    {
        secret(mistake);
        play(APPLY, "").went("fatal");
    }
    secret("");
    play("kubectl_apply: {src: all.yaml, state: absent}", "").went("changed");

    lab.write("password", "p");
    lab.write("all.yaml", &config_map("vaulted", "a: hunter6"));
    lab.write("bad.yaml", &config_map("vaulted", "a: 471147"));
    lab.runbook("vault encrypt --vault-password-file password all.yaml bad.yaml");
    play(&format!("{APPLY}\nkubectl_apply: {{src: bad.yaml}}"), "--vault-password-file password").went("changed fatal");
    assert_eq!(lab.get("configmap vaulted")["data"]["a"], "hunter6");
}

#[test]
fn pruning_takes_only_what_we_applied_and_only_on_request() {
    let lab = Lab::new("prune");
    let account = "{apiVersion: v1, kind: ServiceAccount, metadata: {name: old, labels: {set: a} } }";
    let unselected = config_map("unselected", "").replace("set: a", "set: b");
    lab.write("all.yaml", &[&config_map("kept", ""), account, &unselected].join("\n---\n"));
    lab.write("theirs.yaml", &config_map("theirs", ""));
    lab.kubectl("apply --filename theirs.yaml");
    lab.play(APPLY, "").went("changed");
    lab.write("all.yaml", &config_map("kept", ""));
    let prune = "kubectl_apply: {src: all.yaml, prune: true, selector: set=a}";
    let refused =
        "kubectl_apply: {src: all.yaml, prune: true}\nkubectl_apply: {definition: [], prune: true, selector: set=a}";
    lab.play(&format!("{APPLY}\n{refused}"), "").went("ok fatal fatal");
    lab.play(prune, "--check --diff").went("changed").says("pruned: ServiceAccount prune/old");
    lab.play(&format!("{prune}\n{prune}"), "").went("changed ok");
    assert_eq!(
        lab.kubectl("get configmaps,serviceaccounts -o 'jsonpath={.items[*].metadata.name}'"),
        "kept theirs unselected"
    );
}

#[test]
fn the_calico_example_needs_no_retries() {
    let lab = Lab::new("calico");
    let operator = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: operator}, spec: {selector: {matchLabels: {a: b}}, \
                    template: {metadata: {labels: {a: b}}, spec: {containers: [{name: c, image: i}]}}}}";
    let kinds = ["Installation", "APIServer"].map(|kind| definition("operator.tigera.io", kind));
    lab.write("operator.yaml", operator);
    lab.write("kinds.yaml", &kinds.join("\n---\n"));
    lab.write("hosts.ini", "[control_plane]\nhere ansible_connection=local ansible_become=false");
    let (manifest, kubeconfig) = (lab.path("operator.yaml"), lab.path(".kube/config"));
    let variables = format!(
        "-e calico_manifest={} -e kubeconfig={} -e pod_subnet=10.1.0.0/16",
        manifest.display(),
        kubeconfig.display()
    );
    let example = |flags: &str| lab.runbook(&format!("{REPOSITORY}/playbooks/calico.yaml {variables} {flags}"));
    example("--check").went("changed changed skipping skipping");
    thread::scope(|scope| {
        scope.spawn(|| example("--skip-tags wait").went("changed changed"));
        wait_until("the operator is there", || !lab.get("deployment operator").is_null());
        lab.kubectl("create --filename kinds.yaml");
    });
    example("--skip-tags wait").went("ok ok");
    assert_eq!(lab.get("installation default")["spec"]["calicoNetwork"]["ipPools"][0]["cidr"], "10.1.0.0/16");
}
