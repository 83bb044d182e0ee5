//! The host's names, its kernel, and the Python that it may have.

use std::fs::File;
use std::io::Read;

use serde_json::{Value as Json, json};

use super::Survey;
use crate::compat::shell_words::{self, Comments};
use crate::wire::Fields;

pub(super) fn identity(survey: &mut Survey) {
    let uname = rustix::system::uname();
    let [system, node, kernel, build, machine] =
        [uname.sysname(), uname.nodename(), uname.release(), uname.version(), uname.machine()]
            .map(|it| it.to_string_lossy());
    let fqdn = qualified_name(survey, &node);
    survey.set("system", system);
    survey.set("kernel", kernel);
    survey.set("kernel_version", build);
    survey.set("hostname", node.split('.').next());
    survey.set("nodename", node);
    survey.set("domain", fqdn.split_once('.').map_or("", |(_, domain)| domain));
    survey.set("fqdn", fqdn);
    let is_32_bit = shell_is_32_bit().unwrap_or(usize::BITS == 32);
    let is_i386 = matches!(&*machine, "i386" | "i486" | "i586" | "i686");
    survey.set("userspace_bits", if is_32_bit { "32" } else { "64" });
    if is_i386 || machine == "x86_64" {
        survey.set("userspace_architecture", if is_32_bit { "i386" } else { "x86_64" });
    }
    survey.set("architecture", if is_i386 { "i386" } else { &machine });
    survey.set("machine", machine);
    let id = ["/var/lib/dbus/machine-id", "/etc/machine-id"].into_iter().find_map(|path| survey.root.read(path));
    survey.set_if_known("machine_id", id);
}

/// A 64-bit kernel may run a 32-bit system, as on many Raspberry Pis.
fn shell_is_32_bit() -> Option<bool> {
    let mut header = [0; 5];
    File::open("/bin/sh").ok()?.read_exact(&mut header).ok()?;
    Some(header.strip_prefix(b"\x7fELF")? == [1])
}

/// As Python's `getfqdn`: from the name to its address and back, preferring a name with a dot.
fn qualified_name(survey: &Survey, node: &str) -> String {
    let ask = |database: &str, key: &str| {
        Some(survey.context.tool("getent").ok()?.args([database, "--", key]).succeed().ok()?.stdout)
    };
    let hosts = survey.root.text("/etc/hosts");
    let name = match address_of(&hosts, node) {
        Some(address) => best_name(&hosts, address),
        None => ask("ahosts", node).and_then(|found| {
            let address = found.split_whitespace().next()?;
            best_name(&ask("hosts", address)?, address)
        }),
    };
    name.unwrap_or_else(|| node.into())
}

fn entries(hosts: &str) -> impl Iterator<Item = (&str, Vec<&str>)> {
    hosts.lines().filter_map(|line| {
        let mut words = line.split('#').next()?.split_whitespace();
        Some((words.next()?, words.collect()))
    })
}

fn address_of<'a>(hosts: &'a str, name: &str) -> Option<&'a str> {
    entries(hosts).find(|(_, names)| names.iter().any(|it| it.eq_ignore_ascii_case(name))).map(|(address, _)| address)
}

fn best_name(hosts: &str, address: &str) -> Option<String> {
    let (_, names) = entries(hosts).find(|(candidate, _)| *candidate == address)?;
    names.iter().find(|name| name.contains('.')).or(names.first()).map(|name| name.to_string())
}

/// A host without Python has none of these facts. `-V` answers before the interpreter has started up.
pub(super) fn python(survey: &mut Survey) {
    let usual = ["/usr/bin/python3", "/usr/libexec/platform-python"].into_iter().find(|path| survey.root.has(path));
    let found = || Some(survey.context.environment.find_program("python3")?.display().to_string());
    let Some(program) = usual.map(String::from).or_else(found) else { return };
    let Ok(output) = survey.context.command([&program, "-V"]).succeed() else { return };
    let version = output.stdout.trim().trim_start_matches("Python ");
    let numbers: Vec<u32> = version.split(|c: char| !c.is_ascii_digit()).map_while(|it| it.parse().ok()).collect();
    let [major, minor, micro, ..] = numbers[..] else { return };
    let python = json!({
        "version": {"major": major, "minor": minor, "micro": micro, "releaselevel": "final", "serial": 0},
        "version_info": [major, minor, micro, "final", 0],
        "executable": program,
        "has_sslcontext": true,
        "type": "cpython",
    });
    survey.set("python", python);
    survey.set("python_version", version);
}

pub(super) fn kernel_arguments(survey: &mut Survey) {
    let Some(line) = survey.root.read("/proc/cmdline") else { return };
    let (mut last, mut all) = (Fields::new(), Fields::new());
    for word in shell_words::split(&line, Comments::Keep).unwrap_or_default() {
        let (name, value) =
            word.split_once('=').map_or((&*word, Json::Bool(true)), |(name, value)| (name, value.into()));
        last.insert(name.into(), value.clone());
        match all.get_mut(name).filter(|_| value.is_string()) {
            Some(Json::Array(values)) => values.push(value),
            Some(earlier) => *earlier = json!([earlier, value]),
            None => _ = all.insert(name.into(), value),
        }
    }
    survey.set("cmdline", last);
    survey.set("proc_cmdline", all);
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_qualified_name_is_the_first_with_a_dot_at_the_same_address() {
        let hosts = "127.0.0.1 localhost\n# 10.0.0.9 web\n127.0.1.1 web web.example # note\n127.0.0.1 odd";
        for (node, expected) in [("WEB", Some("web.example")), ("odd", Some("localhost")), ("note", None)] {
            assert_eq!(address_of(hosts, node).and_then(|address| best_name(hosts, address)).as_deref(), expected);
        }
    }
}
