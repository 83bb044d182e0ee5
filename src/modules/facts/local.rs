//! `ansible_local`: the facts that a host's owner keeps in `facts.d`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use serde_json::Value as Json;

use super::Survey;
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
        let sections = parse_ini(text)
            .ok_or_else(|| format!("error loading facts as JSON or ini - please check content: {name}"))?;
        let fill = |options: &Json| -> Option<Json> {
            let filled =
                |(name, value): (&String, &Json)| Some((name.clone(), interpolate(value.as_str()?, options, 0)?));
            options.as_object()?.iter().map(filled).collect()
        };
        let filled: Option<Json> =
            sections.iter().map(|(name, options)| Some((name.clone(), fill(options)?))).collect();
        filled.ok_or_else(|| format!("error loading facts as ini - please check content: {name} (write % as %%)"))
    })
}

/// `%%` is a percent sign and `%(name)s` another option of the section. Any other `%` is a mistake.
fn interpolate(mut rest: &str, options: &Json, depth: usize) -> Option<String> {
    const DEEPEST: usize = 10;
    const LONGEST: usize = 1 << 20;
    let mut text = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        text.push_str(before);
        if let Some(after) = after.strip_prefix('%') {
            text.push('%');
            rest = after;
        } else {
            let (name, after) =
                after.strip_prefix('(')?.split_once(")s").filter(|_| depth < DEEPEST && text.len() < LONGEST)?;
            text.push_str(&interpolate(options[name.to_lowercase()].as_str()?, options, depth + 1)?);
            rest = after;
        }
    }
    Some(text + rest)
}

/// As Python's `configparser`: names in lower case, indented lines continue a value, and `DEFAULT` fills in the rest.
fn parse_ini(text: &str) -> Option<Fields> {
    let mut sections: Vec<(&str, Vec<(String, String)>)> = Vec::new();
    let mut option_indent = usize::MAX;
    for line in text.lines() {
        let (content, indent) = (line.trim(), line.len() - line.trim_start().len());
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if indent > option_indent {
            sections.last_mut()?.1.last_mut()?.1.extend(["\n", content]);
        } else if let Some((name, _)) = content.strip_prefix('[').and_then(|rest| rest.rsplit_once(']')) {
            sections.push((name, Vec::new()));
            option_indent = usize::MAX;
        } else {
            let (name, value) = content.split_once(['=', ':'])?;
            sections.last_mut()?.1.push((name.trim().to_lowercase(), value.trim().into()));
            option_indent = indent;
        }
    }
    let (defaults, named): (Vec<_>, Vec<_>) = sections.iter().partition(|(name, _)| *name == "DEFAULT");
    let filled = |options: &[(String, String)]| -> Fields {
        let all = defaults.iter().flat_map(|(_, options)| options).chain(options);
        all.map(|(name, value)| (name.clone(), value.as_str().into())).collect()
    };
    Some(named.iter().map(|(name, options)| (name.to_string(), filled(options).into())).collect())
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
