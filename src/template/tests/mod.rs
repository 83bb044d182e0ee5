//! Templates and what ansible-core 2.21 made of them.
//!
//! Each line of `cases/*.txt` is `template ⟹ result`, with `⏎` and `␍` for line ends. The result is Python's
//! `repr`, or `undefined`, `fails` or `omitted`. A line that starts with `when: ` is a condition.

mod behaviour;

use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::{Options, Scope, Templar};
use crate::data::{Loader, Value};

fn folder() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("src/template/tests")
}

fn templar() -> Templar {
    Templar::new(Rc::default(), Options::default())
}

fn outcome(templar: &Templar, scope: &Scope, case: &str) -> Result<String, (&'static str, String)> {
    let text = case.replace('⏎', "\n").replace('␍', "\r");
    let result = match text.strip_prefix("when: ") {
        Some(condition) => templar.condition(&Value::trusted(condition, None), scope).map(Some),
        None => templar.render(&Value::trusted(text, None), scope),
    };
    let rendered = result.map_err(|error| (if error.undefined { "undefined" } else { "fails" }, error.message))?;
    Ok(rendered.map_or("omitted".into(), |value| value.repr()))
}

#[test]
fn agrees_with_ansible() {
    let variables = Loader::default().load(&folder().join("variables.json")).unwrap();
    let files = folder().join("files").display().to_string();
    let (templar, scope): (_, Scope) =
        (templar(), Rc::new(variables.as_map().unwrap().clone().with("playbook_dir", files)));
    let (mut checked, mut wrong) = (0, Vec::new());
    for table in folder().join("cases").read_dir().unwrap() {
        let text = std::fs::read_to_string(table.unwrap().path()).unwrap();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with("# ")) {
            let (case, expected) = line.split_once(" ⟹ ").expect(line);
            let (found, cause) = outcome(&templar, &scope, case)
                .map_or_else(|(kind, cause)| (kind.into(), cause), |found| (found, String::new()));
            wrong.extend(
                (found != expected).then(|| format!("{case}\n  expected {expected}\n     found {found} {cause}")),
            );
            checked += 1;
        }
    }
    assert!(checked > 0 && wrong.is_empty(), "{} of {checked} differ:\n{}", wrong.len(), wrong.join("\n"));
}

#[test]
fn no_two_plugins_share_a_name() {
    use itertools::Itertools;
    assert!(super::filters::FILTERS.names().all_unique());
    assert!(super::predicates::TESTS.names().all_unique());
    assert!(super::lookup_names().all_unique());
}
