//! Where `--list-tasks` finds a role.

use crate::Project;

#[test]
fn a_relative_path_is_not_the_name_of_a_collection() {
    let project = Project::with(&[
        ("plays/site.yml", "- {hosts: localhost, roles: [../etc]}"),
        ("etc/tasks/main.yml", "- {name: in the project, ping: }"),
    ]);
    assert!(project.output("runbook plays/site.yml --list-tasks").contains("in the project"));
}
