//! What systemd knows about a unit, mostly from one `systemctl show`.

use std::path::Path;

use crate::modules::framework::{Context, Failure, Output, Process, Result, choices};
use crate::wire::Fields;

choices! {
    pub enum Scope { System = "system", User = "user", Global = "global" }
}

/// Where `systemctl enable` and `systemctl mask` put the system's links.
const LINKS: &str = "/etc/systemd/system";

pub struct Systemctl<'a> {
    pub context: &'a Context<'a>,
    pub scope: Scope,
    pub flags: Vec<&'static str>,
}

impl Systemctl<'_> {
    pub fn command(&self) -> Result<Process<'_>> {
        let mut command = self.context.tool("systemctl")?.args(&self.flags);
        if self.context.environment.get("XDG_RUNTIME_DIR").is_none() {
            // sudo drops it, and a user's manager cannot be found without it.
            command = command.env("XDG_RUNTIME_DIR", format!("/run/user/{}", rustix::process::geteuid().as_raw()));
        }
        Ok(command.args((self.scope != Scope::System).then(|| format!("--{}", self.scope))))
    }

    pub fn run(&self, verb: &str, unit: &str) -> Result<Output> {
        self.command()?.args([verb, "--", unit]).run()
    }
}

pub struct Unit<'a> {
    systemctl: &'a Systemctl<'a>,
    name: &'a str,
    /// Empty when no manager answers, as in a chroot.
    pub properties: Fields,
    pub exists: bool,
    /// What `is-enabled --full` would print, once that is known: a state, and then the links that enabling made.
    file_report: Option<String>,
}

impl<'a> Unit<'a> {
    pub fn observe(systemctl: &'a Systemctl<'a>, name: &'a str) -> Result<Unit<'a>> {
        let shown = systemctl.run("show", name)?;
        let properties = if shown.code == 0 { parse_properties(&shown.stdout) } else { Fields::new() };
        let mut unit = Unit { systemctl, name, properties, exists: true, file_report: None };
        match (unit.property("LoadState"), unit.property("LoadError")) {
            (None, _) => unit.exists = unit.has_file()?,
            (Some("not-found"), _) => unit.exists = false,
            (Some(state), Some(error)) if state != "masked" => {
                return Err(Failure::new(format!("Error loading unit file '{name}': {error}")));
            }
            _ if systemctl.scope == Scope::System => {
                unit.file_report = confirmed_file_state(name, &unit.properties, Path::new(LINKS)).map(String::from);
            }
            _ => {}
        }
        Ok(unit)
    }

    pub fn property(&self, name: &str) -> Option<&str> {
        self.properties.get(name)?.as_str()
    }

    pub fn file_state(&mut self) -> Result<&str> {
        Ok(self.file_report()?.lines().next().unwrap_or_default())
    }

    /// An alias, or a unit that enables others in its stead, has no better sign of being enabled.
    pub fn has_links(&mut self) -> Result<bool> {
        Ok(self.file_report()?.contains('\n'))
    }

    fn file_report(&mut self) -> Result<&str> {
        let state = match self.file_report.take() {
            Some(known) => known,
            None => {
                self.systemctl.command()?.args(["is-enabled", "--full", "--", self.name]).run()?.stdout.trim().into()
            }
        };
        Ok(self.file_report.insert(state))
    }

    /// Runs a verb that may change the unit's links.
    pub fn change(&mut self, verb: &str) -> Result<Output> {
        self.file_report = None;
        self.systemctl.run(verb, self.name)
    }

    fn has_file(&mut self) -> Result<bool> {
        if !matches!(self.file_state()?, "" | "not-found")
            || self.systemctl.run("list-unit-files", self.name)?.code == 0
        {
            return Ok(true);
        }
        // If systemctl does not work at all, its own complaint says more than a missing unit would.
        self.systemctl.command()?.succeed().map(|_| false)
    }
}

/// The manager remembers `UnitFileState` until it reloads, and gives an alias that of its unit. It stands in for
/// `is-enabled` only where the links on disk say the same.
fn confirmed_file_state<'p>(name: &str, properties: &'p Fields, links: &Path) -> Option<&'p str> {
    let (id, state) = (properties.get("Id")?.as_str()?, properties.get("UnitFileState")?.as_str()?);
    if id != name && id.strip_suffix(".service") != Some(name) {
        return None;
    }
    let is_masked = links.join(id).read_link().is_ok_and(|target| target == Path::new("/dev/null"));
    let is_wanted = links.read_dir().ok()?.flatten().any(|folder| folder.path().join(id).is_symlink());
    let agrees = match state {
        "masked" => is_masked,
        "enabled" => is_wanted && !is_masked,
        "disabled" | "static" => !is_wanted && !is_masked,
        _ => false,
    };
    agrees.then_some(state)
}

/// `Name=value` lines. Only a command line, which stands in braces, can go on over several.
fn parse_properties(text: &str) -> Fields {
    let mut properties = Fields::new();
    let mut lines = text.lines();
    while let Some(line) = lines.next() {
        let Some((name, value)) = line.split_once('=') else { continue };
        let mut value = value.to_string();
        if name.starts_with("Exec") && value.trim_start().starts_with('{') {
            while !value.trim_end().ends_with('}')
                && let Some(more) = lines.next()
            {
                value.extend(["\n", more]);
            }
        }
        properties.insert(name.into(), value.trim().into());
    }
    properties
}

#[cfg(test)]
mod tests {
    use std::os::unix::fs::symlink;

    use serde_json::json;

    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn only_commands_span_lines() {
        let text = "Description={ odd\nExecStart={ path=/bin/sh ; argv[]=a\nb=c ; status=0/0 }\nId=a.service\n";
        let expected = json!({
            "Description": "{ odd", "ExecStart": "{ path=/bin/sh ; argv[]=a\nb=c ; status=0/0 }", "Id": "a.service",
        });
        assert_eq!(serde_json::Value::from(parse_properties(text)), expected);
    }

    #[test]
    fn a_remembered_state_counts_only_if_the_links_agree() {
        let scratch = Scratch::default();
        scratch.write("multi-user.target.wants/other", "");
        symlink("/lib/on.service", scratch.path("multi-user.target.wants/on.service")).unwrap();
        symlink("/dev/null", scratch.path("hidden.service")).unwrap();
        for (name, id, state, is_confirmed) in [
            ("on", "on.service", "enabled", true),
            ("on.service", "on.service", "disabled", false),
            ("alias", "on.service", "enabled", false),
            ("off", "off.service", "enabled", false),
            ("off", "off.service", "disabled", true),
            ("off", "off.service", "generated", false),
            ("hidden", "hidden.service", "masked", true),
            ("hidden", "hidden.service", "static", false),
        ] {
            let properties = parse_properties(&format!("Id={id}\nUnitFileState={state}"));
            let confirmed = confirmed_file_state(name, &properties, &scratch.path(""));
            assert_eq!(confirmed, is_confirmed.then_some(state), "{name} {state}");
        }
    }
}
