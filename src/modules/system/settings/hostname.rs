//! `hostname`.

use super::with_variable;
use crate::modules::facts::distribution::Distribution;
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, choices, parameters};
use crate::modules::host::root::Root;
use crate::modules::host::text_file::TextFile;
use crate::modules::system::services::systemd_is_running;
use crate::modules::system::{save, words};
use crate::wire::{Diff, Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "hostname",
        Effects::Converges,
        "Sets the host's name. `/etc/hosts` is left alone.",
    ),
    run,
};

choices! {
    enum Style {
        Alpine = "alpine", Debian = "debian", Generic = "generic", OpenRc = "openrc", RedHat = "redhat", Sles = "sles",
        Systemd = "systemd",
    }
}

parameters! {
    struct Args {
        /// The name.
        name: String,
        /// Whose way of keeping the name to follow, if not this host's own.
        r#use: Option<Style>,
    }
}

impl Style {
    fn of_host(root: &Root) -> Style {
        match &*Distribution::detect(root).family {
            _ if systemd_is_running() => Style::Systemd,
            "Alpine" => Style::Alpine,
            "Gentoo" => Style::OpenRc,
            "RedHat" if root.assignments("/etc/sysconfig/network").contains_key("HOSTNAME") => Style::RedHat,
            _ => Style::Generic,
        }
    }

    /// The file that the name is read from at boot, and the variable there if it holds more than the name.
    fn place(self) -> (&'static str, Option<&'static str>) {
        match self {
            Style::OpenRc => ("/etc/conf.d/hostname", Some("hostname")),
            Style::RedHat => ("/etc/sysconfig/network", Some("HOSTNAME")),
            Style::Sles => ("/etc/HOSTNAME", None),
            _ => ("/etc/hostname", None),
        }
    }

    fn stored_name(self, root: &Root) -> String {
        let name = match self.place() {
            (path, Some(variable)) => root.assignments(path).remove(variable),
            (path, None) => root.text(path).lines().find(|line| !line.starts_with('#')).map(|line| line.trim().into()),
        };
        name.unwrap_or_default()
    }

    fn uses_hostnamectl(self) -> bool {
        matches!(self, Style::Systemd | Style::Debian)
    }

    /// The others take the name up at the next boot.
    fn renames_at_once(self) -> bool {
        self.uses_hostnamectl() || self == Style::Alpine
    }

    fn set(self, context: &Context, name: &str) -> Result<()> {
        if self.uses_hostnamectl() {
            context.tool("hostnamectl")?.args(["--pretty", "--static", "set-hostname", name]).succeed()?;
            return context.tool("hostnamectl")?.args(["--transient", "set-hostname", name]).succeed().map(drop);
        }
        let (path, variable) = self.place();
        let path = context.environment.path(path);
        let file = TextFile::read(&path)?;
        let value = if self == Style::OpenRc { format!("\"{name}\"") } else { name.into() };
        let text = variable.map_or(format!("{name}\n"), |variable| with_variable(file.text(), variable, &value));
        save(context, &file, &text)?;
        if self.renames_at_once() {
            context.tool("hostname")?.arg(name).succeed()?;
        }
        Ok(())
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let (Args { name, r#use: style }, root) = (context.arguments()?, Root::system());
    let style = style.unwrap_or_else(|| Style::of_host(&root));
    words::operand("name", &name)?;
    // Some of the files are read by a shell.
    if !name.chars().all(|c| c.is_alphanumeric() || "-._".contains(c)) {
        return Err(Failure::new("'name' may have only letters, digits, '-', '.' and '_'"));
    }
    if name.len() > 64 && style.uses_hostnamectl() {
        return Err(Failure::new("name cannot be longer than 64 characters on systemd servers, try a shorter name"));
    }
    let live = style.renames_at_once().then(|| root.text("/proc/sys/kernel/hostname"));
    let old = live.into_iter().chain([style.stored_name(&root)]).find(|old| *old != name);
    if old.is_some() && !context.check {
        style.set(context, &name)?;
    }
    let line = |name: &str| format!("hostname = {name}\n");
    let diff =
        |old: &String| Diff::Text { before_header: None, before: line(old), after_header: None, after: line(&name) };
    let outcome = Outcome { facts: Some(facts(context, &name)?), ..Outcome::new(old.is_some()) };
    Ok(outcome.with_diffs(old.iter().filter(|_| context.diff).map(diff)).with("name", name))
}

fn facts(context: &Context, name: &str) -> Result<Fields> {
    let request = [("gather_subset", "!all,!min,platform"), ("filter", "fqdn,domain")];
    let gathered =
        context.enlist("setup", request.into_iter().map(|(key, value)| (key.into(), value.into())).collect())?;
    let mut facts = gathered.facts.unwrap_or_default();
    facts.insert("ansible_hostname".into(), name.split('.').next().into());
    facts.insert("ansible_nodename".into(), name.into());
    Ok(facts)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn each_style_has_its_file() {
        let (root, _folder) = Root::with_files(&[
            ("/etc/hostname", "# set by the image\nplain\r\n"),
            ("/etc/conf.d/hostname", "hostname=\"gentoo\""),
            ("/etc/sysconfig/network", "NETWORKING=yes\nHOSTNAME=centos"),
        ]);
        let names = [Style::Systemd, Style::OpenRc, Style::RedHat, Style::Sles].map(|style| style.stored_name(&root));
        assert_eq!(names, ["plain", "gentoo", "centos", ""]);
    }

    #[test]
    fn the_static_name_is_set_first() {
        let mut scratch = Scratch::default();
        scratch.stand_in("hostnamectl", r#"echo "$@" >>log"#);
        let outcome = scratch.succeed("hostname", json!({"name": "new.example", "use": "systemd"}));
        assert_eq!((outcome.changed, &outcome.facts.unwrap()["ansible_hostname"]), (true, &json!("new")));
        assert_eq!(
            scratch.read("log"),
            "--pretty --static set-hostname new.example\n--transient set-hostname new.example\n"
        );
        assert!(scratch.fail("hostname", json!({"name": "$(x)", "use": "systemd"})).contains("only letters"));
    }
}
