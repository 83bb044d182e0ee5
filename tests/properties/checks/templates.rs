//! Templates: a host's text is never evaluated, a secret never loses its mark, and a render leaves nothing behind.

use std::rc::Rc;

use runbook::data::{Diagnostic, Kind, Limits, Loader, Map, Marks, Result, Source, Value};
use runbook::template::{self, Options, PluginKind, Plugins, Scope, Templar};

const SECRET: &str = "hunter2-Qx7";
/// A filter that only the value of the variable `remote` names.
const TRIPWIRE: &str = "tripwire_Zk4";
pub const FENCED: &str = "not available in this test";

/// Every other lookup is fenced off.
const PURE_LOOKUPS: &str =
    "cartesian dict flattened indexed_items items list nested sequence subelements together varnames vars";
/// These look at files or the environment, or are slow by design.
const FENCED_FILTERS: &str = "expanduser expandvars fileglob realpath relpath password_hash unvault vault";
/// These look at files or the network.
const FENCED_TESTS: &str = "directory exists file is_dir is_file is_link is_mount is_same_file link link_exists mount \
    resolvable same_file vaulted_file";
const UNREPEATABLE: [&str; 5] = ["lipsum", "now", "random", "shuffle", "strftime"];

/// Stands in for all that reaches outside the process, as a project's own plugins can, however its name is computed.
struct Fence;

impl Plugins for Fence {
    fn has(&self, _: PluginKind, name: &str) -> bool {
        name == TRIPWIRE
    }

    fn overrides(&self, kind: PluginKind, name: &str) -> bool {
        let is_among = |names: &str| names.split(' ').any(|listed| name.rsplit('.').next() == Some(listed));
        match kind {
            PluginKind::Filter => is_among(FENCED_FILTERS),
            PluginKind::Test => is_among(FENCED_TESTS),
            PluginKind::Lookup => !is_among(PURE_LOOKUPS),
        }
    }

    fn call(&self, _: PluginKind, name: &str, _: (Value, Map), _: Option<(&Templar, &Scope)>) -> Result<Value> {
        assert_ne!(name, TRIPWIRE, "what a host returned was evaluated");
        Err(Diagnostic::new(FENCED))
    }
}

thread_local! {
    static SCOPE: Scope = {
        template::use_plugins(Rc::new(Fence));
        let text = include_str!("../../../src/template/tests/variables.json");
        let variables = Loader::default().parse(Source::register("variables.json", text.into(), false)).unwrap();
        let variables = variables.as_map().unwrap().clone();
        Rc::new(
            variables
                .with("remote", format!("{{{{ 1 | {TRIPWIRE} }}}}"))
                .with("secret", Value::from(SECRET).marked(Marks::SECRET))
                // No folder, so that `include` finds nothing.
                .with("playbook_dir", "/dev/null"),
        )
    };
}

/// With limits so low that reaching one is quick.
pub fn templar() -> (Templar, Scope) {
    let limits = Limits { render_steps: 20_000, render_bytes: 64 << 20, ..Limits::for_memory(2 << 20) };
    let jinja2_extensions = vec!["jinja2.ext.do".into(), "jinja2.ext.loopcontrols".into()];
    let options = Options { limits, jinja2_extensions, ..Options::default() };
    (Templar::new(Rc::default(), options), SCOPE.with(Rc::clone))
}

pub fn check(input: &[u8]) {
    let Ok(text) = str::from_utf8(input) else { return };
    if text.contains(SECRET) || text.contains(TRIPWIRE) {
        return;
    }
    let ((templar, scope), source) = (templar(), Value::trusted(text, None));
    assert_eq!(templar.render(&text.into(), &scope), Ok(Some(text.into())));

    let render = || templar.render(&source, &scope).map(Option::unwrap_or_default);
    let first = render();
    keeps_the_secret(&first);
    assert!(first.is_err() || templar.check(&source).is_ok());
    if let Ok(first) = first
        && !UNREPEATABLE.iter().any(|name| text.contains(name))
    {
        assert_eq!(render().map(|again| again.repr()), Ok(first.repr()));
    }

    let verdict = templar.condition(&source, &scope);
    keeps_the_secret(&verdict);
    assert!(verdict.iter().all(|verdict| verdict.as_bool().is_some()));
}

fn keeps_the_secret(outcome: &Result<Value>) {
    match outcome {
        Ok(value) => assert!(!shows_the_secret(value), "{}", value.repr()),
        Err(error) => assert!(!format!("{error:?}").contains(SECRET), "{error:?}"),
    }
}

fn shows_the_secret(value: &Value) -> bool {
    match &value.kind {
        _ if value.marks.contains(Marks::SECRET) => false,
        Kind::List(items) => items.iter().any(shows_the_secret),
        Kind::Map(map) => map.keys().chain(map.values()).any(shows_the_secret),
        _ => value.to_text().contains(SECRET),
    }
}
