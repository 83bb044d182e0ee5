//! The snapshots are what ansible-inventory 2.21 printed.

use crate::Project;

fn project() -> Project {
    Project::with(&[
        (
            "hosts",
            "solo\n[web]\nw[1:2] n=1\n[db]\nw2\n[prod:children]\nweb\ndb\n\
             [prod:vars]\nansible_group_priority=3\nenv={{ x }}",
        ),
        ("shared.yml", "all: {vars: {ntp: [a, b]}}"),
        ("group_vars/db.yml", "raw: !unsafe '{{ é }}'\nports: [80]"),
        (
            "by.yml",
            "plugin: constructed\ncompose: {twice: n * 2}\ngroups: {small: twice < 3}\n\
             keyed_groups: [{key: twice | string, prefix: n, parent_group: sized}]",
        ),
    ])
}

#[test]
fn prints_what_ansible_inventory_prints() {
    let project = project();
    for (name, options) in [
        ("list", "--list"),
        ("limited_export", "--list --export --limit db"),
        ("yaml", "--list --yaml --export"),
        ("aliases", "-i shared.yml --list --yaml --limit web"),
        ("graph", "--graph prod --vars"),
        ("host", "--host w2 -e n=2"),
        ("constructed", "-i by.yml --graph"),
    ] {
        insta::assert_snapshot!(name, project.output(&format!("runbook inventory -i hosts {options}")));
    }
}

#[test]
fn what_it_writes_reads_back() {
    let project = Project::with(&[("hosts", "[web]\nw1 n=[1,2]\n[prod:children]\nweb\n[prod:vars]\nenv=x")]);
    let original = project.output("runbook inventory -i hosts --host w1");
    for format in ["yaml", "toml"] {
        project.output(&format!("runbook inventory -i hosts --list --export --{format} --output copy.{format}"));
        assert_eq!(project.output(&format!("runbook inventory -i copy.{format} --host w1")), original);
    }
}

#[test]
fn wrong_requests_are_refused() {
    let project = project();
    project.assert_fails("runbook inventory -i hosts", 5, "No action selected");
    project.assert_fails("runbook inventory -i hosts --host web", 5, "single valid host");
    project.assert_fails("runbook inventory -i hosts --graph nope", 5, "valid group name");
    project.assert_fails("runbook inventory -i hosts --list --output no/file", 1, "not writable");
}
