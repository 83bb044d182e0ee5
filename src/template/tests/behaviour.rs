//! What a table of results cannot show: marks, places, limits and other hosts.

use std::os::unix::fs::PermissionsExt;
use std::rc::Rc;
use std::sync::Arc;

use super::templar;
use crate::data::vault::{Keyring, Password, Vaulted};
use crate::data::{Diagnostic, Kind, Loader, Map, Marks, Source, Value};
use crate::template::{FileOptions, Options, Scope, Templar, Variables};

fn yaml(text: &str) -> Map {
    Loader::default().parse(Source::register("vars.yml", text.into(), false)).unwrap().as_map().unwrap().clone()
}

fn render(template: &str, variables: &Map) -> Result<Value, Diagnostic> {
    let scope: Scope = Rc::new(variables.clone());
    templar().render(&Value::trusted(template, None), &scope).map(Option::unwrap)
}

/// The error of the variable `subject`, as `line:column message; help`.
fn complaint(text: &str) -> String {
    let error = render("{{ subject }}", &yaml(text)).unwrap_err();
    let (line, column) = error.origin.unwrap().line_and_column();
    format!("{line}:{column} {}; {}", error.message, error.help.unwrap_or_default())
}

#[test]
fn only_trusted_text_is_evaluated() {
    let variables = yaml("wrapped: '<{{ remote }}>'").with("remote", "{{ 6 * 7 }}").with("claim", "1 == 1");
    for template in [
        "{{ wrapped[1:-1] }}",
        "{{ [remote] | first }}",
        "{{ lookup('vars', 'remote') }}",
        "{{ lookup('list', remote) }}",
        "{{ '{' ~ '{ 6 * 7 }}' }}",
    ] {
        let result = render(template, &variables).unwrap();
        assert_eq!((result.as_str(), result.is_trusted()), (Some("{{ 6 * 7 }}"), false), "{template}");
    }
    let scope: Scope = Rc::new(variables);
    let refusal = templar().condition(&Value::trusted("{{ claim }}", None), &scope).unwrap_err();
    assert_eq!(refusal.message, "Encountered untrusted template or expression.");
}

#[test]
fn marks_spread_to_what_is_computed() {
    for mark in [Marks::SECRET, Marks::PLACEHOLDER, Marks::UNLOGGED] {
        let marked = |value: Value| value.marked(mark);
        let variables = yaml("indirect: '{{ login.key }}'")
            .with("login", Map::new().with("user", "bo").with("key", marked("[\"k\"]".into())))
            .with("whole", marked(Map::new().with("rc", 0).into()));
        for (template, expected) in [
            ("{{ login.user }}", false),
            ("{{ login.key | upper }}", true),
            ("x{{ indirect }}", true),
            ("{{ login | to_json }}", true),
            ("{{ login.key | from_json | first }}", true),
            ("{{ 'a' if login.key else 'b' }}", true),
            ("{{ whole.rc + 1 }}", true),
            ("{{ whole | first }}", true),
        ] {
            assert_eq!(render(template, &variables).unwrap().marks.contains(mark), expected, "{template}");
        }
        let list = render("{{ [login.user, indirect, login.key ~ '!', login.key | length] }}", &variables).unwrap();
        let members: Vec<_> = list.as_items().iter().map(|item| item.marks.contains(mark)).collect();
        assert_eq!(members, [false, true, true, true]);
    }
}

#[test]
fn a_vault_opens_on_use_and_stays_out_of_errors() {
    let vaulted = |key: &str| {
        let ciphertext = Password::new("", "right").encrypt(b"hunter2", None);
        Value::from(Kind::Vaulted(Vaulted::new(ciphertext, Keyring::from(Password::new("", key)).into(), None).into()))
    };
    let variables = Map::new().with("open", vaulted("right")).with("shut", vaulted("wrong"));
    let opened = render(
        "{{ open | upper }} {{ [open, shut] | map('type_debug') | first }} {{ shut is vault_encrypted }}",
        &variables,
    )
    .unwrap();
    assert_eq!((opened.as_str(), opened.marks), (Some("HUNTER2 str True"), Marks::SECRET));
    let typo = render("{{ open }}{{ {}.nmae }}", &variables).unwrap_err();
    assert_eq!(typo.message, "object of type 'dict' has no attribute 'nmae'");
    assert!(!render("{{ shut | default(1) }}", &variables).unwrap_err().undefined);
    for template in
        ["{{ open | to_datetime }}", "{{ {}[open] }}", "{{ [].index(open) }}", "{{ ('%Y' | strftime(open)) }}"]
    {
        assert!(!format!("{:?}", render(template, &variables).unwrap_err()).contains("hunter2"), "{template}");
    }
}

#[test]
fn errors_say_where_and_why() {
    for (text, expected) in [
        (
            "port: 1\nsubject: 'a {{ inner }}'\ninner: \"b {{ prot }}\"",
            "3:14 'prot' is undefined; did you mean 'port'?; reached through subject -> inner",
        ),
        (
            "user: {name: a}\nsubject: |\n  one\n  {{ user.nmae }}\n",
            "4:6 object of type 'dict' has no attribute 'nmae'; did you mean 'name'?; reached through subject",
        ),
        (
            "subject: \"\\\"{{ 1 | uper }}\"",
            "1:20 Syntax error in template: No filter named 'uper'.; did you mean 'upper'?; reached through subject",
        ),
        (
            "subject: '{{ 1 + }}'",
            "1:18 Syntax error in template: unexpected end of variable block; reached through subject",
        ),
        (
            "subject: '{{ other }}'\nother: '{{ subject }}'",
            "1:10 Recursive loop detected in template: a variable depends on itself; reached through subject -> other -> subject",
        ),
    ] {
        assert_eq!(complaint(text), expected);
    }
}

#[test]
fn limits_are_refused() {
    let refused = || {
        for template in [
            "{% macro m() %}{{ m() }}{{ m() }}{% endmacro %}{{ m() }}",
            "{% set l = [] %}{{ l.append(l) }}{{ l }}",
            "{{ 'a' * 10 ** 12 }}",
            "{{ [1] * 10 ** 12 }}",
            "{{ range(10 ** 12) | list }}",
            "{{ 9 ** (9 ** 9) }}",
            "{{ range(20) | permutations }}",
            "{{ '%9999999999999d' % 1 }}",
        ] {
            let message = render(template, &Map::new()).unwrap_err().message;
            assert!(
                message.starts_with("Limit exceeded") || message.starts_with("Recursive loop"),
                "{template}: {message}"
            );
        }
    };
    std::thread::Builder::new().stack_size(crate::data::limits::STACK_BYTES).spawn(refused).unwrap().join().unwrap();
}

#[test]
fn lipsum_writes_paragraphs_of_the_length_asked_for() {
    let counts = render("{{ lipsum(2, false, 30, 31).split('\n\n') | map('wordcount') }}", &Map::new()).unwrap();
    assert_eq!(counts.repr(), "[30, 30]");
    assert_eq!(render("{{ lipsum().count('.</p>\n<p>') }}", &Map::new()).unwrap(), 4.into());
}

#[test]
fn plain_data_is_shared_and_changes_do_not_last() {
    let variables = yaml("names: [a, b]");
    let items = |value: &Value| value.as_list().unwrap().as_ptr();
    assert_eq!(items(&render("{{ names }}", &variables).unwrap()), items(&variables["names"]));
    assert_eq!(render("{{ names.append('c') }}{{ names | length }}", &variables).unwrap(), 3.into());
    assert_eq!(render("{{ names | length }}", &variables).unwrap(), 2.into());
}

struct Host(&'static str);

impl Variables for Host {
    fn get(&self, name: &str) -> Option<Value> {
        Variables::get(&yaml("url: 'ssh://{{ name }}'").with("name", self.0), name)
    }

    fn names(&self) -> Vec<Arc<str>> {
        vec!["name".into(), "url".into()]
    }

    fn of_host(&self, name: &str) -> Option<Scope> {
        ["a", "b"].into_iter().find(|host| *host == name).map(|host| Rc::new(Host(host)) as Scope)
    }

    fn host_names(&self) -> Value {
        ["a", "b"].into_iter().collect()
    }
}

#[test]
fn another_hosts_variables_render_in_its_scope() {
    let scope: Scope = Rc::new(Host("a"));
    let expression = "[vars.url, hostvars.b, hostvars | map('extract', hostvars, 'url'), 'c' in hostvars]";
    let result = templar().evaluate(&Value::trusted(expression, None), &scope).unwrap();
    assert_eq!(result.repr(), "['ssh://a', {'name': 'b', 'url': 'ssh://b'}, ['ssh://a', 'ssh://b'], False]");
}

#[test]
fn lenient_renders_note_what_failed() {
    let scope: Scope = Rc::new(yaml("partly: [1, '{{ nope }}']"));
    let name = templar().render_leniently(&Value::trusted("a {{ nope }} b", None), &scope).unwrap();
    assert_eq!(name, "a << error 1 - 'nope' is undefined >> b".into());
    let inspected = templar().inspect(&Value::trusted("partly", None), &scope).unwrap();
    assert_eq!(inspected.repr(), r#"[1, "<< error 1 - 'nope' is undefined >>"]"#);
}

#[test]
fn settings_switch_features_on() {
    let extensions = ["jinja2.ext.do", "jinja2.ext.loopcontrols"].map(String::from).into();
    let options = Options { allow_broken_conditionals: true, jinja2_extensions: extensions, ..Options::default() };
    let (templar, scope): (_, Scope) = (Templar::new(Rc::default(), options), Rc::new(yaml("l: []")));
    let template = "{% for n in range(9) %}{% if n == 1 %}{% continue %}{% elif n == 3 %}{% break %}{% endif %}{% do l.append(n) %}{% endfor %}{{ l }}";
    assert_eq!(templar.render(&Value::trusted(template, None), &scope).unwrap().unwrap().repr(), "[0, 2]");
    assert_eq!(templar.condition(&Value::trusted("l", None), &scope).unwrap(), false.into());
}

#[test]
fn loops_take_their_terms_as_ansible_does() {
    let scope: Scope =
        Rc::new(yaml("l: [1, [2]]").with("playbook_dir", super::folder().join("files").display().to_string()));
    let items = |lookup, terms: &str| {
        Value::from(templar().loop_items(lookup, &yaml(&format!("terms: {terms}"))["terms"], &scope).unwrap()).repr()
    };
    assert_eq!(items("items", "'{{ l }}'"), "[1, 2]");
    assert_eq!(items("items", "['{{ l }}', '{{ omit }}']"), "[1, [2]]");
    assert_eq!(items("dict", "{a: '{{ l[0] }}'}"), "[{'key': 'a', 'value': 1}]");
    assert!(items("first_found", "['{{ nope }}.txt', note.txt]").ends_with("files/note.txt']"));
}

#[test]
fn a_template_file_is_text() {
    let (folder, scope): (_, Scope) = (tempfile::tempdir().unwrap(), Rc::new(yaml("l: [a]")));
    let options = FileOptions { overrides: Map::new().with("newline_sequence", "\r\n"), ..FileOptions::default() };
    for (index, (text, expected)) in
        [("{{ l }}\n", r#"["a"]"#), ("{{ none }}", ""), ("a\n{{ '\\t' }}\n", "a\r\n\t\r\n")].into_iter().enumerate()
    {
        let path = folder.path().join(index.to_string());
        std::fs::write(&path, text).unwrap();
        assert_eq!(templar().render_file(&path, &options, &scope).unwrap(), expected.into());
    }
}

#[test]
fn a_password_is_kept_in_a_private_file() {
    let folder = tempfile::tempdir().unwrap();
    let variables = Map::new().with("playbook_dir", folder.path().display().to_string());
    let ask = |options: &str| {
        render(&format!("{{{{ lookup('password', 'keys/db length=9 {options}') }}}}"), &variables).unwrap()
    };
    let (password, hash) = (ask(""), ask("encrypt=md5_crypt"));
    assert_eq!(
        (ask(""), ask("encrypt=md5_crypt"), password.to_text().len(), password.marks),
        (password.clone(), hash, 9, Marks::SECRET)
    );
    let path = folder.path().join("keys/db");
    assert!(std::fs::read_to_string(&path).unwrap().starts_with(&format!("{password} salt=")));
    assert_eq!(path.metadata().unwrap().permissions().mode() & 0o777, 0o600);
}
