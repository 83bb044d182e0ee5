//! The modules' reference, made from their declarations: as text for `runbook doc`, and as `docs/modules.md`.

use crate::modules::{Declaration, Parameter};

pub fn index(modules: &[&Declaration]) -> String {
    let width = modules.iter().map(|module| module.name.len()).max().unwrap_or_default();
    modules.iter().map(|module| format!("{:width$}  {}\n", module.name, module.summary)).collect()
}

pub fn text(module: &Declaration) -> String {
    let mut text = format!("{}: {}{}\n", module.name, module.summary, other_names(module));
    for parameter in module.public_parameters() {
        let names = parameter.names().collect::<Vec<_>>().join(", ");
        text += &format!("\n  {names} ({})\n      {}\n", traits(parameter), parameter.help);
    }
    text
}

pub fn markdown(modules: &[&Declaration]) -> String {
    let links: Vec<_> = modules.iter().map(|module| format!("[{0}](#{0})", module.name)).collect();
    let mut page = format!(
        "# Modules\n\nEvery module here is native and needs no Python. `runbook doc NAME` shows the same, and \
         `runbook doc --markdown` writes this page.\n\n{}\n",
        links.join(" · ")
    );
    for module in modules {
        page += &format!("\n## {}\n\n{}{}\n", module.name, module.summary, other_names(module));
        if !module.parameters.is_empty() {
            page += "\n| Parameter | Type | Meaning |\n|---|---|---|\n";
        }
        for parameter in module.public_parameters() {
            let names = parameter.names().collect::<Vec<_>>().join("`, `");
            let [traits, help] = [&traits(parameter), parameter.help].map(|cell| cell.replace('|', "\\|"));
            page += &format!("| `{names}` | {traits} | {help} |\n");
        }
    }
    page
}

fn other_names(module: &Declaration) -> String {
    if module.aliases.is_empty() { String::new() } else { format!(" Also named `{}`.", module.aliases.join("`, `")) }
}

fn traits(parameter: &Parameter) -> String {
    let mut traits = format!("{:?}", parameter.kind).to_lowercase();
    if !parameter.choices.is_empty() {
        traits += &format!(": `{}`", parameter.choices.join("`, `"));
    }
    match parameter.default.filter(|default| !default.is_empty()) {
        Some(default) => format!("{traits}; default `{}`", default.replace('\n', "\\n").replace('\r', "\\r")),
        None if parameter.required => format!("{traits}; required"),
        None => traits,
    }
}
