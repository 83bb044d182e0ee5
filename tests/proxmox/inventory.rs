//! The inventory source.

use serde_json::{Value as Json, json};

use crate::lab::Run;
use crate::simulator::Simulator;

fn list(lab: &Simulator, options: &str) -> Run {
    lab.sshd.write("lab.proxmox.yml", &format!("plugin: community.proxmox.proxmox\n{options}"));
    lab.run(&mut lab.command(&format!("inventory --list -i {}", lab.sshd.path("lab.proxmox.yml").display())))
}

fn listed(lab: &Simulator, options: &str) -> Json {
    let output = list(lab, options).idles().output;
    unwrapped(serde_json::from_str(&output).expect(&output))
}

/// Text from the cluster is never a template, which the listing shows by wrapping it.
fn unwrapped(value: Json) -> Json {
    match value {
        Json::Object(mut fields) => match fields.remove("__ansible_unsafe") {
            Some(text) => text,
            None => Json::Object(fields.into_iter().map(|(key, value)| (key, unwrapped(value))).collect()),
        },
        Json::Array(items) => items.into_iter().map(unwrapped).collect(),
        other => other,
    }
}

#[test]
fn groups_guests_by_node_tag_and_status() {
    let lab = Simulator::start();
    lab.web(
        "state: started, tags: [k8s, a-b], wait_for_address: true, cloud_init: {addresses: {net0: {ip: 192.0.2.9/24}}}",
    )
    .changes();
    lab.cluster().add(201, "fenix", "name=idle");
    let inventory = listed(&lab, "url: \"{{ lookup('env', 'PROXMOX_URL') }}\"\nwant_guests_ansible_host: true");
    for (group, hosts) in [
        ("nodes", json!(["fenix", "Covenant"])),
        ("covenant_qemu", json!(["web"])),
        ("all_running", json!(["web", "dns"])),
        ("all_stopped", json!(["idle"])),
        ("all_templates", json!(["debian-12-cloudinit"])),
        ("tag_a_b", json!(["web"])),
        ("pool_services", json!(["dns"])),
    ] {
        assert_eq!(inventory[format!("proxmox_{group}")]["hosts"], hosts, "{group}");
    }
    let output = inventory["_meta"]["hostvars"].to_string();
    assert!(
        output.contains(r#""ansible_host":"192.0.2.9""#) && output.contains(r#""proxmox_addresses":["198.51.100.53"]"#),
        "{output}"
    );
}

#[test]
fn facts_feed_filters_and_constructed_options() {
    let lab = Simulator::start();
    let options = "want_facts: true\nexclude_nodes: true\nfilters: [proxmox_template]\n\
        compose: {disk: proxmox_scsi0.disk_image}\nkeyed_groups: [{key: proxmox_tags_parsed, prefix: is}]";
    let inventory = listed(&lab, options);
    let hosts = inventory["_meta"]["hostvars"].as_object().unwrap();
    assert_eq!(hosts.keys().collect::<Vec<_>>(), ["debian-12-cloudinit"]);
    assert_eq!(hosts["debian-12-cloudinit"]["disk"], "local-lvm:base-9000-disk-0");
    assert_eq!(inventory["is_debian"]["hosts"], json!(["debian-12-cloudinit"]));
    list(&lab, "want_fact: true").says("the option 'want_fact' is not supported");
    list(&lab, "token_secret: wrong").says("is wrong, expired or revoked");
}
