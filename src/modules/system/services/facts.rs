//! `service_facts`.

use serde_json::{Value as Json, json};

use super::{scripts, systemd_is_running};
use crate::modules::framework::{Arguments, Context, Declaration, Effects, Given, Module, Parameter, Result};
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<NoArgs>(
        "service_facts",
        Effects::None,
        "Lists the host's services and their states as the fact `services`.",
    ),
    run,
};

struct NoArgs;

impl Arguments for NoArgs {
    const PARAMETERS: &[Parameter] = &[];

    fn read(_: &Given) -> Result<NoArgs> {
        Ok(NoArgs)
    }
}

/// A unit's status is that of its file, unless it is one of these.
const TROUBLES: [&str; 3] = ["not-found", "masked", "failed"];

fn run(context: &Context) -> Result<Outcome> {
    context.arguments::<NoArgs>()?;
    let mut survey = Survey { context, services: Fields::new() };
    let has = |tool| context.environment.find_program(tool).is_some();
    if has("rc-status") {
        survey.openrc()?;
    } else if has("chkconfig") {
        survey.chkconfig()?;
    } else if has("service") {
        survey.sysv()?;
    }
    if systemd_is_running() {
        survey.systemd()?;
    }
    if survey.services.is_empty() {
        let message = "Failed to find any services. This can be due to privileges or some other configuration issue.";
        return Ok(Outcome::skipped(message));
    }
    Ok(Outcome { facts: Some(Fields::from_iter([("services".into(), survey.services.into())])), ..Outcome::default() })
}

struct Survey<'a> {
    context: &'a Context<'a>,
    services: Fields,
}

impl Survey<'_> {
    /// What a tool prints. One that fails leaves the list incomplete, with a warning.
    fn ask(&self, tool: &str, words: &[&str]) -> Result<String> {
        let output = self.context.tool(tool)?.args(words).run()?;
        if output.code != 0 && !output.stderr.is_empty() {
            self.context.warn(format!("Unable to query '{tool}' ({}): {}", output.code, output.stderr.trim_end()));
        }
        Ok(output.stdout)
    }

    fn add(&mut self, source: &str, name: &str, state: &str) -> &mut Json {
        self.services.insert(name.into(), json!({"name": name, "state": state, "source": source}));
        &mut self.services[name]
    }

    fn sysv(&mut self) -> Result<()> {
        for row in rows(&self.ask("service", &["--status-all"])?) {
            if let ["[", sign @ ("+" | "-"), "]", name] = row[..] {
                self.add("sysv", name, state_label(sign == "+"));
            }
        }
        Ok(())
    }

    fn chkconfig(&mut self) -> Result<()> {
        for row in rows(&self.context.tool("chkconfig")?.arg("--list").run()?.stdout) {
            if let [name, _, _, _, level @ ("3:on" | "3:off"), ..] = row[..] {
                let is_running = self.context.tool("service")?.args([name, "status"]).run()?.code == 0;
                let status = if level == "3:on" { "enabled" } else { "disabled" };
                self.add("sysv", name, state_label(is_running))["status"] = status.into();
            }
        }
        Ok(())
    }

    fn openrc(&mut self) -> Result<()> {
        let shown = self.ask("rc-update", &["show", "-v"])?;
        let states = self.ask("rc-status", &["--all", "--servicelist", "--manual"])?.replace(['[', ']'], "");
        let states: Vec<_> = rows(&states).collect();
        for (name, levels) in scripts::runlevels(&shown) {
            if let Some(row) = states.iter().find(|row| row.len() > 1 && row[0] == name) {
                self.add("openrc", name, row[1])["runlevels"] = (!levels.is_empty()).then_some(levels).into();
            }
        }
        Ok(())
    }

    fn systemd(&mut self) -> Result<()> {
        let list = |verb| self.ask("systemctl", &[verb, "--type=service", "--all", "--plain", "--no-legend", "--full"]);
        let (units, files) = (list("list-units")?, list("list-unit-files")?);
        for row in rows(&units) {
            let [name, load, active, detail, ..] = row[..] else { continue };
            let status = TROUBLES.into_iter().find(|trouble| [load, active, detail].contains(trouble));
            self.add("systemd", name, state_label(detail == "running"))["status"] = status.unwrap_or(active).into();
        }
        let mut unloaded = Vec::new();
        for row in rows(&files) {
            let [name, status, ..] = row[..] else { continue };
            match self.services.get_mut(name) {
                Some(unit) if TROUBLES.iter().any(|trouble| unit["status"] == *trouble) => {}
                Some(unit) => unit["status"] = status.into(),
                None => {
                    self.add("systemd", name, "unknown")["status"] = status.into();
                    // A template has no state.
                    unloaded.extend(Some(name).filter(|name| !name.ends_with("@.service")));
                }
            }
        }
        if !unloaded.is_empty() {
            let states = self.context.tool("systemctl")?.args(["is-active", "--"]).args(&unloaded).run()?.stdout;
            for (name, state) in unloaded.into_iter().zip(states.lines()) {
                self.services[name]["state"] = state.into();
            }
        }
        Ok(())
    }
}

fn rows(table: &str) -> impl Iterator<Item = Vec<&str>> {
    table.lines().map(|line| line.split_whitespace().collect())
}

fn state_label(is_running: bool) -> &'static str {
    if is_running { "running" } else { "stopped" }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn lists_openrc_services_with_their_runlevels() {
        let mut scratch = Scratch::default();
        scratch.stand_in("systemctl", "");
        scratch.stand_in("rc-update", r"printf '  sshd | default boot\n crond |\n'");
        scratch.stand_in("rc-status", r"printf 'Runlevel: default\n sshd [  started  ]\n crond [  stopped  ]\n'");
        let expected = json!({
            "sshd": {"name": "sshd", "state": "started", "source": "openrc", "runlevels": ["default", "boot"]},
            "crond": {"name": "crond", "state": "stopped", "source": "openrc", "runlevels": null},
        });
        assert_eq!(scratch.succeed("service_facts", json!({})).facts.unwrap()["services"], expected);
    }
}
