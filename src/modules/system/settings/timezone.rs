//! `timezone`.

use std::fs;
use std::path::Path;

use super::with_variable;
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, Module, Result, at_least_one, choices, parameters,
};
use crate::modules::host::diff::Changes;
use crate::modules::host::links;
use crate::modules::host::root::Root;
use crate::modules::host::text_file::TextFile;
use crate::modules::system::services::systemd_is_running;
use crate::modules::system::{save, words};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("timezone", Effects::Converges, "Sets the host's time zone.")
        .also_named(&["community.general.timezone"]),
    run,
};

choices! {
    enum Clock { Local = "local", Utc = "UTC" }
}

parameters! {
    struct Args {
        /// The zone, such as `Europe/Berlin`.
        name: Option<String>,
        /// Which time the hardware clock keeps.
        hwclock | "rtc": Option<Clock>,
    }
}

const ZONES: &str = "/usr/share/zoneinfo";

fn run(context: &Context) -> Result<Outcome> {
    let (Args { name, hwclock }, root) = (context.arguments()?, Root::system());
    at_least_one(&[("hwclock", hwclock.is_some()), ("name", name.is_some())])?;
    let mut changes = Changes::default();
    if let Some(name) = &name {
        words::operand("name", name)?;
        if name.split('/').any(|part| matches!(part, "" | "..")) || !Path::new(ZONES).join(name).is_file() {
            return Err(Failure::new(format!("Error message:\ngiven timezone \"{name}\" is not available")));
        }
        if let Some(old) = other_zone(&root, name, systemd_is_running()) {
            changes.record("name", old, &**name);
            if !context.check {
                set_zone(context, &root, name)?;
            }
        }
    }
    let old = if root.text("/etc/adjtime").lines().nth(2) == Some("LOCAL") { Clock::Local } else { Clock::Utc };
    if let Some(clock) = hwclock.filter(|clock| *clock != old) {
        changes.record("hwclock", old.to_string(), clock.to_string());
        if !context.check {
            set_clock(context, clock == Clock::Local)?;
        }
    }
    Ok(Outcome::default().with_changes(context, changes))
}

/// The zone that is set, unless it is the wanted one. systemd goes by the link alone.
fn other_zone(root: &Root, wanted: &str, has_systemd: bool) -> Option<String> {
    let localtime = root.path("/etc/localtime");
    let in_effect = match localtime.read_link() {
        Ok(target) => target.to_string_lossy().split_once("zoneinfo/").map_or("n/a", |(_, zone)| zone).into(),
        Err(_) if !localtime.exists() => "UTC".into(),
        Err(_) if !has_systemd && fs::read(localtime).ok() == fs::read(root.path(ZONES).join(wanted)).ok() => {
            wanted.into()
        }
        Err(_) => "n/a".into(),
    };
    let noted = root.read("/etc/timezone").filter(|_| !has_systemd);
    std::iter::once(in_effect).chain(noted).find(|zone| zone != wanted)
}

/// A container may run systemd and yet have no working `timedatectl`.
fn has_timedatectl(context: &Context) -> bool {
    systemd_is_running() && context.tool("timedatectl").and_then(|tool| tool.succeed()).is_ok()
}

fn set_zone(context: &Context, root: &Root, name: &str) -> Result<()> {
    if has_timedatectl(context) {
        return context.tool("timedatectl")?.args(["set-timezone", name]).succeed().map(drop);
    }
    let [localtime, timezone, clock] =
        ["/etc/localtime", "/etc/timezone", "/etc/sysconfig/clock"].map(|path| context.environment.path(path));
    links::ensure_symbolic(context, &localtime, &Path::new(ZONES).join(name))?;
    if timezone.exists() {
        save(context, &TextFile::read(&timezone)?, &format!("{name}\n"))?;
    }
    if clock.exists() {
        let variable = if root.assignments(clock.as_str()).contains_key("TIMEZONE") { "TIMEZONE" } else { "ZONE" };
        let file = TextFile::read(&clock)?;
        save(context, &file, &with_variable(file.text(), variable, &format!("\"{name}\"")))?;
    }
    // Otherwise debconf would go on believing in the old zone.
    if let Ok(reconfigure) = context.tool("dpkg-reconfigure") {
        reconfigure.args(["--frontend", "noninteractive", "tzdata"]).succeed()?;
    }
    Ok(())
}

fn set_clock(context: &Context, is_local: bool) -> Result<()> {
    let command = match has_timedatectl(context) {
        true => context.tool("timedatectl")?.args(["set-local-rtc", if is_local { "yes" } else { "no" }]),
        false => context.tool("hwclock")?.args(["--systohc", if is_local { "--localtime" } else { "--utc" }]),
    };
    command.succeed().map(drop)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn without_systemd_both_files_must_agree() {
        let (root, _folder) = Root::with_files(&[("/etc/timezone", "Etc/UTC\n")]);
        assert_eq!(other_zone(&root, "UTC", true), None);
        std::os::unix::fs::symlink("../usr/share/zoneinfo/Asia/Tokyo", root.path("/etc/localtime")).unwrap();
        assert_eq!(other_zone(&root, "Asia/Tokyo", true), None);
        assert_eq!(other_zone(&root, "Asia/Tokyo", false).as_deref(), Some("Etc/UTC"));
        assert_eq!(other_zone(&root, "Etc/UTC", false).as_deref(), Some("Asia/Tokyo"));
    }

    #[test]
    fn a_copied_zone_is_known_by_its_content() {
        let files = [("/etc/localtime", "a"), ("/usr/share/zoneinfo/A", "a"), ("/usr/share/zoneinfo/B", "b")];
        let (root, _folder) = Root::with_files(&files);
        assert_eq!(["A", "B"].map(|zone| other_zone(&root, zone, false)), [None, Some("n/a".into())]);
    }
}
