//! Expected values are what ansible-core 2.21 gave.

use std::os::unix::fs::PermissionsExt;
use std::rc::Rc;

use tempfile::TempDir;

use super::*;
use crate::data::Loader;
use crate::settings::HashBehaviour;

struct Project {
    folder: TempDir,
    templar: Templar,
    settings: Settings,
}

impl Project {
    fn with(files: &[(&str, &str)]) -> Project {
        let templar = Templar::new(Rc::new(Loader::default()), Default::default());
        let project = Project { folder: tempfile::tempdir().unwrap(), templar, settings: Settings::default() };
        files.iter().for_each(|(name, content)| project.write(name, content));
        project
    }

    fn write(&self, name: &str, content: &str) {
        let path = self.folder.path().join(name);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(&path, content).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(0o755)).unwrap();
    }

    fn load(&self, source: &str) -> Result<Inventory> {
        Inventory::load(
            &[self.folder.path().join(source).display().to_string()],
            Arc::default(),
            &self.templar,
            &self.settings,
        )
    }

    /// The values of some variables, with the playbook in `play`.
    fn show(&self, inventory: &Inventory, host: &str, names: &str) -> String {
        let play = [self.folder.path().join("play")];
        let layers = inventory.layers(inventory.host(host).unwrap(), &play, self.templar.loader()).unwrap();
        let variables = inventory.flatten(&layers);
        names.split(' ').map(|name| variables.get(name).cloned()).collect::<Value>().repr()
    }
}

fn names(inventory: &Inventory, pattern: &str) -> String {
    let hosts = inventory.select(&[pattern]).unwrap();
    hosts.into_iter().map(|host| &**inventory.name(host)).collect::<Vec<_>>().join(" ")
}

const FLEET: &str =
    "\u{feff}solo\r\nw1\n[prod:children]\ndb\nweb # front\n[web]\nw[1:3]\n[db]\nd[a:b].example:2222\n[old]\nw2";

#[test]
fn patterns_select_in_ansibles_order() {
    let inventory = Project::with(&[("hosts", FLEET)]).load("hosts").unwrap();
    for (pattern, expected) in [
        ("all", "solo w2 w1 w3 da.example db.example"),
        ("ungrouped", "solo"),
        ("db:web", "da.example db.example w1 w2 w3"),
        ("!old, &prod", "w1 w3 da.example db.example"),
        ("*.example w?", "da.example db.example w1 w2 w3"),
        ("~w[13]", "w1 w3"),
        ("web[-1]:web[0]", "w3 w1"),
        ("web[1:],prod[0:1]", "w2 w3 w1"),
        ("nothing,localhost", "localhost"),
    ] {
        assert_eq!(names(&inventory, pattern), expected, "{pattern}");
    }
    assert!(inventory.matching(&["web[3]"]).is_err() && inventory.matching(&["~("]).is_err());
}

#[test]
fn a_limit_may_be_a_file() {
    let project = Project::with(&[("hosts", FLEET), ("retry", "w3\r\nsolo\r\n"), ("empty", "")]);
    let mut inventory = project.load("hosts").unwrap();
    for (file, expected) in [("retry", "w3"), ("empty", "w1 w2 w3")] {
        inventory.limit_to(&format!("@{}", project.folder.path().join(file).display())).unwrap();
        assert_eq!(names(&inventory, "web"), expected);
    }
}

#[test]
fn entries_have_ports_and_ranges() {
    let project = Project::with(&[("hosts", "n[08:12:2]\n[2001:db8::1]:22\n2001:db8::2\n10.0.0.[1:2]:23 x='a b' y=1")]);
    let inventory = project.load("hosts").unwrap();
    assert_eq!(names(&inventory, "all"), "n08 n10 n12 2001:db8::1 2001:db8::2 10.0.0.1 10.0.0.2");
    assert_eq!(names(&inventory, "2001:db8::2"), "2001:db8::2");
    assert_eq!(project.show(&inventory, "2001:db8::1", "ansible_port"), "[22]");
    let shown = project.show(&inventory, "10.0.0.2", "ansible_port x y inventory_hostname_short group_names");
    assert_eq!(shown, "[23, 'a b', 1, '10.0.0.2', ['ungrouped']]");
}

#[test]
fn variables_apply_in_order_of_precedence() {
    let mut project = Project::with(&[
        (
            "hosts.yml",
            "all: {vars: {a: all, m: {x: 1}}, children: {z: {vars: {a: z, b: z}, children: {deep: }}}}\n\
             deep: {hosts: {h: {e: host, f: host}}, vars: {b: deep, c: deep}}\n\
             first: {hosts: h, vars: {ansible_group_priority: 2, a: first}}",
        ),
        ("group_vars/all", "{c: all file, d: all file, m: {y: 2}}"),
        ("group_vars/all.yml", "c: hidden by the file without an extension"),
        ("play/group_vars/z/1.yml", "{d: one, e: one}"),
        ("play/group_vars/z/2/x.json", r#"{"d": "two"}"#),
        ("play/group_vars/z/3.bak", "d: backup"),
        ("host_vars/h.yaml", "f: host file"),
    ]);
    let inventory = project.load("hosts.yml").unwrap();
    let shown = project.show(&inventory, "h", "a b c d e f m group_names");
    assert_eq!(shown, "['first', 'deep', 'all file', 'two', 'host', 'host file', {'y': 2}, ['deep', 'first', 'z']]");
    assert_eq!(project.show(&inventory, "localhost", "a ansible_connection group_names"), "['all', 'local', []]");
    project.settings.hash_behaviour = HashBehaviour::Merge;
    assert_eq!(project.show(&project.load("hosts.yml").unwrap(), "h", "m"), "[{'x': 1, 'y': 2}]");
}

#[test]
fn a_folder_mixes_formats_and_a_broken_file_adds_nothing() {
    let script = r#"#!/bin/sh
        [ "$1" = --list ] && echo '{"s": ["c"], "p": {"children": ["s"]}}' || echo "{\"asked\": \"$2\"}""#;
    let project = Project::with(&[
        ("inv/1.ini", "[i]\na"),
        ("inv/2.ini", "half\n[x:children]\ny\n[y:children]\nx"),
        ("inv/3.toml", "[t]\nchildren = ['i']\n[t.hosts.b]\nn = 1"),
        ("inv/4.sh", script),
        ("inv/README.md", "ignored"),
    ]);
    let inventory = project.load("inv").unwrap();
    let groups = "{'all': ['b', 'a', 'c'], 'ungrouped': [], 'i': ['a'], 't': ['b', 'a'], 's': ['c'], 'p': ['c']}";
    assert_eq!(inventory.groups().repr(), groups);
    assert_eq!(project.show(&inventory, "c", "asked"), "['c']");
}

#[test]
fn mistakes_have_a_place() {
    for (name, content, message, place) in [
        ("hosts", "[web]\nw1 port = 2", "Expected key=value", (2, 4)),
        ("hosts", "[web]\n[wbe:vars]", "undefined group 'wbe'", (2, 1)),
        ("hosts", "w[1:99999999]", "too many hosts", (1, 1)),
        ("hosts", "all:\n  hosts:\n    - a", "must be a mapping", (3, 5)),
        ("hosts.yml", "a:\n  children:\n    a:", "recursive dependency loop", (3, 5)),
        ("hosts.yml", "all:\n  hosts:\n    10:", "must be a string", (3, 5)),
    ] {
        let mut project = Project::with(&[(name, content)]);
        project.settings.any_unparsed_is_failed = true;
        let error = project.load(name).err().unwrap();
        assert!(error.message.contains(message), "{error}");
        assert_eq!(error.origin.unwrap().line_and_column(), place, "{error}");
    }
}

#[test]
fn what_tasks_add_outlives_a_refresh() {
    let project = Project::with(&[("hosts", "gone\nstays")]);
    let mut inventory = project.load("hosts").unwrap();
    let stays = inventory.host("stays").unwrap();
    assert_eq!(project.show(&inventory, "stays", "group_names"), "[['ungrouped']]");
    project.write("host_vars/new", "written: late");
    for changed in [true, false] {
        assert_eq!(inventory.add_host("new:22", &["g"], Map::new().with("x", 1)), Ok(changed));
        assert_eq!(inventory.group_by(stays, "g", &["p"]), Ok(changed));
    }
    assert_eq!(project.show(&inventory, "new", "x written group_names inventory_dir"), "[1, 'late', ['g', 'p'], None]");
    project.write("hosts", "stays");
    inventory.refresh(&project.templar).unwrap();
    assert_eq!((inventory.host("gone"), inventory.host("stays")), (None, Some(stays)));
    assert_eq!(names(&inventory, "p"), "new stays");
}
