//! The playbooks and the reference that the repository ships.

use std::path::Path;

use super::shell;

fn in_repository(command: &str, home: &Path) -> String {
    let (code, output) = shell(command, Path::new(env!("CARGO_MANIFEST_DIR")), home);
    assert_eq!(code, 0, "{output}");
    output
}

#[test]
fn the_report_describes_this_machine() {
    let home = tempfile::tempdir().unwrap();
    in_repository(r#"runbook -i localhost, -c local playbooks/report.yaml -e out="$HOME""#, home.path());
    let report = std::fs::read_to_string(home.path().join("localhost.md")).unwrap();
    assert!(report.contains(&format!(" {} cores, ", std::env::consts::ARCH)), "{report}");
}

#[test]
fn the_cluster_example_loads_its_group_vars() {
    let home = tempfile::tempdir().unwrap();
    let local = "-e ansible_connection=local -e ansible_become=false";
    for (inventory, first) in [("inventory.yaml", "cp1"), ("inventory/three-nodes.ini", "node1")] {
        let output =
            in_repository(&format!("runbook -i {inventory} site.yaml --tags init --check --diff {local}"), home.path());
        assert!(output.contains(r#"+controlPlaneEndpoint: "api.k8s.example:6443""#), "{output}");
        assert!(output.contains(&format!("changed: [{first}.k8s.example]")), "{output}");
    }
}

#[test]
fn the_module_reference_is_current() {
    let home = tempfile::tempdir().unwrap();
    let is_current = in_repository("runbook doc --markdown", home.path()) == include_str!("../../docs/modules.md");
    assert!(is_current, "run `runbook doc --markdown > docs/modules.md`");
}

#[test]
fn the_command_line_reference_is_current() {
    let home = tempfile::tempdir().unwrap();
    let is_current = in_repository("runbook doc --commands", home.path()) == include_str!("../../docs/command-line.md");
    assert!(is_current, "run `runbook doc --commands > docs/command-line.md`");
}

#[test]
fn a_word_that_is_no_playbook_leads_to_the_commands() {
    let home = tempfile::tempdir().unwrap();
    for (arguments, is_advised) in [("help", true), ("valut edit file", true), ("missing.yml", false)] {
        let (code, output) = shell(&format!("runbook {arguments}"), home.path(), home.path());
        assert_eq!((code, output.contains("commands are adhoc, ")), (1, is_advised), "{output}");
    }
}
