//! `getent`.

use std::collections::HashSet;

use serde_json::{Value as Json, json};

use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, parameters};
use crate::modules::system::words;
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "getent",
        Effects::None,
        "Reads one of the system's databases into the fact `getent_DATABASE`.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The database, such as `passwd`, `group`, `hosts` or `services`.
        database: String,
        /// The entry to look up. Without it, all are listed.
        key: Option<String>,
        /// The only source to ask, such as `files` or `ldap`.
        service: Option<String>,
        /// What separates the columns, if not `:` for accounts and spaces otherwise.
        split: Option<String>,
        /// Whether a missing key fails the task.
        fail_key: bool = "true",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { database, key, service, split, fail_key } = context.arguments()?;
    words::operand("database", &database)?;
    key.iter().filter(|key| !key.is_empty()).try_for_each(|key| words::operand("key", key))?;
    let is_about_accounts = matches!(&*database, "passwd" | "shadow" | "group" | "gshadow");
    let separator = split.as_deref().or(is_about_accounts.then_some(":"));
    if separator == Some("") {
        return Err(Failure::new("Invalid split value. The value must be a non-empty string"));
    }
    let source = service.iter().flat_map(|service| ["-s", service]);
    let output = context.tool("getent")?.args(source).arg(&database).args(&key).run()?;
    let found = |entries: Json| Outcome {
        facts: Some(Fields::from_iter([(format!("getent_{database}"), entries)])),
        ..Outcome::default()
    };
    let message = match output.code {
        0 => return Ok(found(entries(&output.stdout, separator).into())),
        1 => "Missing arguments, or database unknown.",
        2 => "One or more supplied key could not be found in the database.",
        3 => "Enumeration not supported on this database.",
        _ => "Unexpected failure!",
    };
    if output.code == 2 && !fail_key {
        return Ok(found(json!({key.unwrap_or_default(): null})).with("msg", message));
    }
    Err(Failure::new(message))
}

/// The other columns by the first. One that comes more than once gets a list of its rows.
fn entries(table: &str, separator: Option<&str>) -> Fields {
    let (mut entries, mut repeated) = (Fields::new(), HashSet::new());
    for line in table.lines() {
        let row: Vec<_> = separator.map_or_else(|| line.split_whitespace().collect(), |it| line.split(it).collect());
        let Some((&key, rest)) = row.split_first() else { continue };
        match entries.get_mut(key) {
            Some(first) if repeated.insert(key) => *first = json!([first.take(), rest]),
            Some(Json::Array(rows)) => rows.push(rest.into()),
            _ => _ = entries.insert(key.into(), rest.into()),
        }
    }
    entries
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn repeated_keys_collect_their_rows() {
        let expected = json!({"echo": [["7/tcp"], ["7/udp"], ["4/ddp"]], "ssh": ["22/tcp"]});
        assert_eq!(Json::from(entries("echo  7/tcp\necho 7/udp\nssh 22/tcp\necho 4/ddp\n", None)), expected);
    }

    #[test]
    fn a_missing_key_fails_unless_told_not_to() {
        let look_up = |key| json!({"database": "passwd", "key": key, "fail_key": false});
        let facts = |key| Scratch::default().succeed("getent", look_up(key)).facts.unwrap();
        assert_eq!(facts("root")["getent_passwd"]["root"][1], "0");
        assert_eq!(facts("no-such-user")["getent_passwd"], json!({"no-such-user": null}));
        let message = Scratch::default().fail("getent", json!({"database": "passwd", "key": "no-such-user"}));
        assert_eq!(message, "One or more supplied key could not be found in the database.");
    }
}
