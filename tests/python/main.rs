//! Python modules and plugins, in whole runs on the project in `project/`.
//!
//! They use the ansible-core of `RUNBOOK_PYTHON`, or else the one that `scripts/check-python` installs.

use std::fs;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::LazyLock;

use tempfile::TempDir;

const ROOT: &str = env!("CARGO_MANIFEST_DIR");

static PYTHON: LazyLock<String> = LazyLock::new(|| {
    std::env::var("RUNBOOK_PYTHON").unwrap_or_else(|_| {
        let mut script = Command::new(Path::new(ROOT).join("scripts/check-python"));
        let output = script.arg("--print-python").stderr(Stdio::inherit()).output().unwrap();
        assert!(output.status.success(), "ansible-core could not be installed");
        String::from_utf8(output.stdout).unwrap().trim().into()
    })
});

struct User {
    home: TempDir,
    python: String,
}

impl User {
    fn new(python: &str) -> User {
        User { home: tempfile::tempdir().unwrap(), python: python.into() }
    }

    /// Checks the exit code, and returns both streams as one text. `~` stands for the user's home.
    fn run(&self, line: &str, code: i32) -> String {
        self.run_into(Stdio::piped(), line, code)
    }

    fn run_into(&self, stdout: Stdio, line: &str, code: i32) -> String {
        let home = self.home.path().to_str().unwrap();
        let output = Command::new(env!("CARGO_BIN_EXE_runbook"))
            .args(line.split(' ').map(|word| word.replace('~', home)))
            .current_dir(Path::new(ROOT).join("tests/python/project"))
            .env_clear()
            .envs([("PATH", "/usr/bin:/bin"), ("LC_ALL", "C.UTF-8"), ("PYTHONDONTWRITEBYTECODE", "1")])
            .envs([("HOME", home), ("RUNBOOK_PYTHON", &self.python)])
            .stdin(Stdio::null())
            .stdout(stdout)
            .output()
            .unwrap();
        let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
        assert_eq!(output.status.code(), Some(code), "{text}");
        text
    }

    fn write(&self, name: &str, text: &str) {
        fs::write(self.home.path().join(name), text).unwrap();
    }
}

#[test]
fn modules_run_from_the_project_and_from_collections() {
    let output = User::new(&PYTHON).run("modules.yml", 0);
    assert!(output.contains("-old\n+new") && output.contains("mind this"), "{output}");
}

#[test]
fn one_interpreter_serves_every_task_and_a_timeout_ends_only_its_fork() {
    assert!(User::new(&PYTHON).run("warm.yml", 0).contains("Timed out after 1 second"));
}

#[test]
fn filters_tests_lookups_and_actions_run() {
    User::new(&PYTHON).run("plugins.yml", 0);
}

#[test]
fn output_to_a_file_draws_no_complaint_from_python() {
    let errors = User::new(&PYTHON).run_into(tempfile::tempfile().unwrap().into(), "plugins.yml", 0);
    assert!(!errors.contains("Illegal seek"), "{errors}");
}

#[test]
fn inventory_and_vars_plugins_run() {
    assert!(User::new(&PYTHON).run("-i racks/racks.yml racks/site.yml", 0).contains("ok: [node1]"));
}

#[test]
fn what_a_plugin_makes_of_a_secret_is_secret() {
    let user = User::new(&PYTHON);
    user.write("password", "made-up");
    user.write("pin.yml", "pin: q4x7");
    user.run("vault encrypt --vault-password-file ~/password ~/pin.yml", 0);
    let output = user.run("-v --vault-password-file ~/password -e @~/pin.yml secrets.yml", 0);
    assert!(["q4x7", "7x4q", "HUSH"].iter().all(|secret| !output.contains(secret)), "{output}");
}

#[test]
fn programs_and_checks_need_no_python() {
    let user = User::new("/no/python");
    for line in ["programs.yml", "--syntax-check modules.yml plugins.yml", "--list-tasks modules.yml plugins.yml"] {
        user.run(line, 0);
    }
    let inspection = user.run("inspect plugins.yml", 0);
    assert!(inspection.contains("deliver (2), from") && inspection.contains("filter twice, from"), "{inspection}");
}

#[test]
fn a_filter_that_cannot_replace_a_native_one_is_named() {
    let user = User::new("/no/python");
    fs::create_dir(user.home.path().join("filter_plugins")).unwrap();
    user.write("filter_plugins/mine.py", "FILTERS = {'upper': str.lower}");
    user.write("site.yml", r#"- {hosts: localhost, gather_facts: false, tasks: [debug: {msg: "{{ 'a' | upper }}"}]}"#);
    let output = user.run("~/site.yml", 0);
    assert!(output.contains("the native filter 'upper' is used") && output.contains("mine.py"), "{output}");
}

#[test]
fn a_binary_module_reads_a_file_of_json() {
    let user = User::new("/no/python");
    fs::create_dir(user.home.path().join("library")).unwrap();
    fs::copy("/bin/cat", user.home.path().join("library/cat")).unwrap();
    user.write("site.yml", "- {hosts: localhost, gather_facts: false, tasks: [cat: {echo: [1]}]}");
    assert!(user.run("-v ~/site.yml", 0).contains(r#""echo": [1]"#));
}

#[test]
fn a_missing_library_stops_the_run_before_it_starts() {
    let output = User::new("/no/python").run("modules.yml", 4);
    assert!(output.contains("the module 'probe' needs") && output.contains("modules.yml:6"), "{output}");
    assert!(output.contains("run 'runbook install'") && !output.contains("PLAY"), "{output}");
}

#[test]
fn install_brings_collections() {
    let user = User::new(&PYTHON);
    user.write("requirements.yml", "collections: [{name: collections/ansible_collections/acme/tools, type: dir}]");
    user.write("site.yml", "- {hosts: localhost, gather_facts: false, tasks: [acme.tools.greet: {name: you}]}");
    user.run("~/site.yml", 4);
    user.run("install -r ~/requirements.yml", 0);
    assert!(user.run("-v ~/site.yml", 0).contains("hello you"));
    assert!(user.run("install -r ~/none.yml", 1).contains("cannot read"));
}
