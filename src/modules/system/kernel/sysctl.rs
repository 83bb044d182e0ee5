//! `sysctl`.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;

use crate::compat::boolean;
use crate::modules::framework::{Context, Declaration, Effects, Failure, HostPath, Module, Result, parameters};
use crate::modules::host::diff::Changes;
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::modules::system::{State, required_if, save, words};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "sysctl",
        Effects::Converges,
        "Sets a kernel parameter, in a file and for now.",
    )
    .also_named(&["ansible.posix.sysctl"]),
    run,
};

parameters! {
    struct Args {
        /// The parameter, such as `net.ipv4.ip_forward`.
        name | "key": String,
        /// Its value. Words for true and false become 1 and 0.
        value | "val": Option<String>,
        /// Whether it should be in the file.
        state: State = "present",
        /// The file.
        sysctl_file: HostPath = "/etc/sysctl.conf",
        /// Whether the whole file is loaded when it changes or the kernel's value differs.
        reload: bool = "true",
        /// Whether this one value is given to the kernel when it differs, even without `reload`.
        sysctl_set: bool = "false",
        /// Whether parameters that the kernel does not have are passed over.
        ignoreerrors: bool = "false",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let (name, value) = args.setting()?;
    let file = TextFile::read(&args.sysctl_file)?;
    let text = edit(file.text(), name, value);
    let mut changes = Changes::default();
    if let Some(value) = value.filter(|_| args.reload || args.sysctl_set) {
        match read_live(name) {
            Ok(live) if live.split_whitespace().eq(value.split_whitespace()) => {}
            Err(error) if error.kind() == ErrorKind::NotFound && args.ignoreerrors => {}
            live => changes.record(name, live.ok().as_deref().map(str::trim), value),
        }
        if args.sysctl_set && changes.any() && !context.check {
            args.apply(context, &["-w", &format!("{name}={value}")], &format!("setting {name} failed"))?;
        }
    }
    let diffs = text.as_ref().map(|text| save(context, &file, text)).transpose()?.map(|saved| saved.diffs);
    let outcome = Outcome::new(text.is_some()).with_diffs(diffs.unwrap_or_default()).with_changes(context, changes);
    if outcome.changed && args.reload && !context.check {
        args.apply(context, &["-p", "--", args.sysctl_file.as_str()], "Failed to reload sysctl")?;
    }
    Ok(outcome)
}

impl Args {
    /// The name, and the value unless it is to be absent.
    fn setting(&self) -> Result<(&str, Option<&str>)> {
        required_if("state is present", self.state == State::Present, &[("value", self.value.is_some())])?;
        let name = self.name.trim();
        let value = self.value.as_deref().filter(|_| self.state == State::Present).map(str::trim);
        if name.is_empty() || value == Some("") {
            return Err(Failure::new(format!("{} cannot be blank", if name.is_empty() { "name" } else { "value" })));
        }
        // In a file, a leading `-` says that failing to set the parameter is no error.
        words::operand("name", name.strip_prefix('-').filter(|_| !self.sysctl_set).unwrap_or(name))?;
        words::one_line("value", value.unwrap_or_default())?;
        if name.contains('=') {
            return Err(Failure::new("'name' must not contain '='"));
        }
        Ok((name, value.map(|value| boolean::parse(value).map_or(value, |truth| if truth { "1" } else { "0" }))))
    }

    fn apply(&self, context: &Context, words: &[&str], complaint: &str) -> Result<()> {
        let output = context.tool("sysctl")?.args(self.ignoreerrors.then_some("-e")).args(words).run()?;
        // Some versions exit with 0 though the kernel refused a value.
        let is_refusal = |line: &str| line.ends_with(": Invalid argument") || line.ends_with(": Read-only file system");
        if output.code != 0 || output.stderr.lines().any(is_refusal) {
            return Err(Failure::new(format!("{complaint}: {}{}", output.stdout, output.stderr)));
        }
        Ok(())
    }
}

fn read_live(name: &str) -> io::Result<String> {
    let path = path_of(name.trim_start_matches('-'));
    if path.split('/').any(|part| part == "..") {
        return Err(ErrorKind::NotFound.into());
    }
    fs::read_to_string(Path::new("/proc/sys").join(path.trim_start_matches('/')))
}

/// Where dots separate, a slash stands for a dot, as in the name of a VLAN's interface.
fn path_of(name: &str) -> String {
    if name.chars().find(|c| "./".contains(*c)) == Some('/') {
        return name.into();
    }
    name.split('.').map(|part| part.replace('/', ".")).collect::<Vec<_>>().join("/")
}

fn assignment(line: &str) -> Option<(&str, &str)> {
    let (name, value) = line.split_once('=').filter(|_| !line.starts_with(['#', ';']))?;
    Some((name.trim(), value.trim()))
}

/// The new text, unless the file has this effect already. Like Ansible, it closes up the spaces around every `=`.
fn edit(text: &str, name: &str, value: Option<&str>) -> Option<String> {
    let lines = text.lines().map(str::trim);
    if lines.clone().filter_map(assignment).rfind(|(other, _)| *other == name).map(|(_, value)| value) == value {
        return None;
    }
    let mut own = value.map(|value| format!("{name}={value}"));
    let rewrite = |line: &str| match assignment(line) {
        Some((other, _)) if other == name => own.take(),
        Some((other, value)) => Some(format!("{other}={value}")),
        None => Some(line.into()),
    };
    let lines: Vec<_> = lines.filter_map(rewrite).collect();
    Some(words::join_lines(lines.into_iter().chain(own)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn leaves_one_line_for_the_parameter() {
        for (text, value, expected) in [
            ("a = 1\r\n", Some("1"), None),
            ("#a=2\nb = 3", Some("1"), Some("#a=2\nb=3\na=1\n")),
            ("a=1\nb=1\nb=2\na=2\n", Some("1"), Some("a=1\nb=1\nb=2\n")),
            ("a=1\n\n; note\n", None, Some("\n; note\n")),
            ("", None, None),
        ] {
            assert_eq!(edit(text, "a", value).as_deref(), expected, "{text}");
        }
        assert_eq!(path_of("net.ipv4.conf.eth0/7.forwarding"), path_of("net/ipv4/conf/eth0.7/forwarding"));
    }

    #[test]
    fn loads_the_file_only_when_something_differs() {
        let mut scratch = Scratch::default();
        scratch.stand_in("sysctl", r#"echo "$@" >>log"#);
        scratch.converge("sysctl", json!({"name": "kernel.ostype", "value": "Linux", "sysctl_file": "file"}));
        scratch
            .converge("sysctl", json!({"name": "no.such", "value": true, "sysctl_file": "file", "ignoreerrors": true}));
        let args = json!({"name": "kernel.ostype", "value": "a b", "sysctl_file": "file", "reload": false, "sysctl_set": true});
        scratch.succeed("sysctl", args);
        assert_eq!(scratch.read("log"), "-p -- file\n-e -p -- file\n-w kernel.ostype=a b\n");
        assert_eq!(scratch.read("file"), "kernel.ostype=a b\nno.such=1\n");
    }
}
