//! An API server, and a namespace and a folder for each test.

use std::fs;
use std::io::{BufRead, BufReader};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::LazyLock;

use serde_json::Value as Json;
use tempfile::TempDir;

pub const REPOSITORY: &str = env!("CARGO_MANIFEST_DIR");

/// It is never dropped, and stops when the end of this process closes its input.
pub static SHARED: LazyLock<Server> = LazyLock::new(|| Server::start(false));

pub struct Server {
    pub folder: PathBuf,
    /// The words that run a command where the server can be reached.
    pub entrance: String,
    process: Child,
}

impl Server {
    /// An isolated server has a network of its own, which takes root.
    pub fn start(is_isolated: bool) -> Server {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let isolation = ["unshare", "--net", "sh", "-ec", r#"busybox ip link set lo up; exec "$@""#, "sh"];
        let mut process = Command::new("env")
            .args(isolation.iter().filter(|_| is_isolated))
            .args([format!("{REPOSITORY}/tests/kubernetes/server.sh"), port.to_string()])
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .spawn()
            .unwrap();
        let folder = BufReader::new(process.stdout.take().unwrap()).lines().next();
        let folder = folder.expect("the API server starts; its complaint is above").unwrap().into();
        let entrance = if is_isolated { format!("nsenter --net=/proc/{}/ns/net", process.id()) } else { "".into() };
        Server { folder, entrance, process }
    }

    pub fn kubeconfig(&self) -> String {
        fs::read_to_string(self.folder.join("kubeconfig")).unwrap()
    }

    pub fn kubectl(&self, folder: &Path, arguments: &str) -> String {
        let (own, entrance) = (self.folder.display(), &self.entrance);
        let kubectl = format!("{entrance} {own}/kubectl --kubeconfig {own}/kubeconfig --cache-dir {own}/cache");
        crate::support::shell_in(folder, &format!("{kubectl} {arguments}"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        // This closes its input first.
        let _ = self.process.wait();
    }
}

/// The folder is `HOME`, and its kubeconfig makes the namespace the default.
pub struct Lab<'a> {
    server: &'a Server,
    namespace: String,
    folder: TempDir,
}

pub struct Run {
    pub output: String,
}

impl<'a> Lab<'a> {
    pub fn new(namespace: &str) -> Lab<'static> {
        Lab::on(&SHARED, namespace)
    }

    pub fn on(server: &'a Server, namespace: &str) -> Lab<'a> {
        let lab = Lab { server, namespace: namespace.into(), folder: tempfile::tempdir().unwrap() };
        lab.write(".kube/config", &lab.kubeconfig());
        lab.write("hosts.ini", "here ansible_connection=local");
        lab.kubectl(&format!("create namespace {namespace}"));
        lab
    }

    pub fn kubeconfig(&self) -> String {
        self.server.kubeconfig().replace("user: admin}", &format!("user: admin, namespace: {}}}", self.namespace))
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }

    pub fn write(&self, name: &str, text: &str) {
        fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        // Without the marker, kubectl would take a flow mapping for JSON.
        let marker = if name.ends_with(".yaml") && text.starts_with('{') { "---\n" } else { "" };
        fs::write(self.path(name), format!("{marker}{text}")).unwrap();
    }

    pub fn kubectl(&self, arguments: &str) -> String {
        self.server.kubectl(self.folder.path(), &format!("--namespace {} {arguments}", self.namespace))
    }

    pub fn get(&self, object: &str) -> Json {
        let found = self.kubectl(&format!("get {object} --ignore-not-found --show-managed-fields --output json"));
        if found.is_empty() { Json::Null } else { serde_json::from_str(&found).unwrap() }
    }

    /// Plays the object's controller.
    pub fn set_status(&self, object: &str, status: Json) {
        self.kubectl(&format!(r#"patch {object} --subresource status --type merge --patch '{{"status": {status}}}'"#));
    }

    /// `tasks` has one task on each line, as a flow mapping without its braces.
    pub fn play(&self, tasks: &str, flags: &str) -> Run {
        let tasks = tasks.lines().map(str::trim).filter(|line| !line.is_empty());
        let tasks: String = tasks.map(|task| format!("    - {{{task}, ignore_errors: true}}\n")).collect();
        self.write("site.yaml", &format!("- hosts: all\n  gather_facts: false\n  tasks:\n{tasks}"));
        self.runbook(&format!("site.yaml {flags}"))
    }

    pub fn runbook(&self, arguments: &str) -> Run {
        let output = Command::new("sh")
            .args(["-c", &format!("exec \"$0\" {arguments} 2>&1"), env!("CARGO_BIN_EXE_runbook")])
            .current_dir(self.folder.path())
            .env_clear()
            .env("PATH", "/usr/bin:/bin")
            .env("HOME", self.folder.path())
            .env("ANSIBLE_INVENTORY", self.path("hosts.ini"))
            .stdin(Stdio::null())
            .output()
            .unwrap();
        Run { output: String::from_utf8(output.stdout).unwrap() }
    }
}

impl Run {
    /// The first word of each task's line, such as `changed ok fatal`.
    #[track_caller]
    pub fn went(self, expected: &str) -> Run {
        let words = self.output.lines().filter_map(|line| Some(line.split_once(": [")?.0));
        let statuses: Vec<_> = words.filter(|word| ["ok", "changed", "fatal", "skipping"].contains(word)).collect();
        assert_eq!(statuses.join(" "), expected, "{}", self.output);
        self
    }

    #[track_caller]
    pub fn says(self, text: &str) -> Run {
        assert!(self.output.contains(text), "no {text:?} in {}", self.output);
        self
    }

    #[track_caller]
    pub fn hides(self, text: &str) -> Run {
        assert!(!self.output.contains(text), "{text:?} in {}", self.output);
        self
    }
}

pub fn config_map(name: &str, data: &str) -> String {
    format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: {name}, labels: {{set: a}}}}, data: {{{data}}}}}")
}

/// A namespaced kind that keeps any field, and has a status.
pub fn definition(group: &str, kind: &str) -> String {
    let plural = format!("{}s", kind.to_lowercase());
    format!(
        "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: {plural}.{group}}}, \
         spec: {{group: {group}, scope: Namespaced, names: {{kind: {kind}, plural: {plural}}}, versions: [{{name: v1, \
         served: true, storage: true, subresources: {{status: {{}} }}, \
         schema: {{openAPIV3Schema: {{type: object, x-kubernetes-preserve-unknown-fields: true}} }} }}] }} }}"
    )
}

/// Apply, rerun, drift, dry run and deletion, whatever the way to the server.
pub fn whole_life(lab: &Lab) {
    let task = |data, more| format!("kubectl_apply: {{definition: {}, {more}}}", config_map("life", data));
    lab.play(&task("a: one", ""), "--check --diff").went("changed").says("+  a: one");
    assert_eq!(lab.get("configmap life"), Json::Null);
    lab.play(&[task("a: one, b: two", ""), task("a: one, b: two", "")].join("\n"), "").went("changed ok");

    lab.kubectl(r#"patch configmap life --patch '{"data": {"b": null}}'"#);
    lab.play(&task("a: one, b: two", ""), "").went("changed");
    lab.kubectl(r#"patch configmap life --patch '{"data": {"a": "drift", "theirs": "kept"}}'"#);
    lab.play(&task("a: one", ""), "").went("fatal").says(r#".data.a is owned by "kubectl-patch""#);

    let (before, forced) = (lab.get("configmap life"), task("a: one", "force_conflicts: true"));
    let removal = task("", "state: absent, wait: true");
    lab.play(&format!("{forced}\n{removal}"), "--check --diff").went("changed changed").says("-  a: drift\n");
    assert_eq!(lab.get("configmap life"), before);
    lab.play(&format!("{forced}\n{forced}"), "").went("changed ok");
    assert_eq!(lab.get("configmap life")["data"], serde_json::json!({"a": "one", "theirs": "kept"}));

    lab.play(&format!("{removal}\n{removal}"), "").went("changed ok");
    assert_eq!(lab.get("configmap life"), Json::Null);
}
