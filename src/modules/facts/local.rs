//! `ansible_local`: the facts that a host's owner keeps in `facts.d`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::Value as Json;

use super::Survey;
use crate::compat::ini::{Dialect, Entry, Ini, SHARED_SECTION};
use crate::modules::framework::{Context, os_error};
use crate::modules::host::wildcard;
use crate::wire::Fields;

pub(super) fn gather(survey: &mut Survey) {
    let mut facts = Fields::new();
    for path in survey.fact_path.iter().filter(|folder| folder.is_dir()).flat_map(|it| wildcard::expand(it, "*.fact")) {
        let fact = load(survey.context, &path).unwrap_or_else(|problem| {
            survey.context.warn(&problem);
            problem.into()
        });
        facts.insert(path.file_stem().unwrap_or_default().to_string_lossy().into(), fact);
    }
    survey.set("local", facts);
}

fn load(context: &Context, path: &Path) -> Result<Json, String> {
    let name = path.display();
    let metadata = path.metadata().map_err(|error| format!("Could not stat fact ({name}): {}", os_error(&error)))?;
    let text = if metadata.mode() & 0o100 == 0 {
        String::from_utf8_lossy(&std::fs::read(path).unwrap_or_default()).into()
    } else {
        let run = context.command([path]).run();
        match run.map_err(|failure| format!("Could not execute fact script ({name}): {failure}"))? {
            output if output.code == 0 => output.stdout,
            output => {
                return Err(format!(
                    "Failure executing fact script ({name}), rc: {}, err: {}",
                    output.code, output.stderr
                ));
            }
        }
    };
    let text = text.trim_start_matches('\u{feff}');
    serde_json::from_str(text).or_else(|_| {
        let ini = Ini::parse(text, Dialect::default())
            .map_err(|_| format!("error loading facts as JSON or ini - please check content: {name}"))?;
        sections(&ini)
            .ok_or_else(|| format!("error loading facts as ini - please check content: {name} (write % as %%)"))
    })
}

fn sections(ini: &Ini) -> Option<Json> {
    let options = |section: &str| -> Option<Json> {
        let expanded = |entry: &Entry| Some((entry.key.clone(), ini.expand(section, entry.value.as_ref()?).ok()?));
        ini.entries(section)?.map(expanded).collect()
    };
    let names = ini.sections.iter().map(|section| &section.name).filter(|name| *name != SHARED_SECTION);
    names.map(|name| Some((name.clone(), options(name)?))).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn reads_json_ini_and_programs() {
        let scratch = Scratch::default();
        scratch.write("plain.fact", r#"{"a": [1]}"#);
        scratch.write("ini.fact", "[DEFAULT]\nz: 9\n[main]\r\n; note\nKey = one\n  %(z)s%%\n");
        scratch.write("broken.fact", "neither");
        scratch.succeed("shell", json!({"cmd": "printf '#!/bin/sh\\necho 7' >run.fact; chmod +x run.fact"}));
        let outcome = scratch.succeed("setup", json!({"fact_path": ".", "gather_subset": ["!all", "!min", "local"]}));
        let local = &outcome.facts.unwrap()["ansible_local"];
        assert_eq!([&local["plain"], &local["run"]], [&json!({"a": [1]}), &json!(7)]);
        assert_eq!(local["ini"], json!({"main": {"z": "9", "key": "one\n9%"}}));
        assert_eq!(outcome.warnings, [local["broken"].as_str().unwrap()]);
    }
}
