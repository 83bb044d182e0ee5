//! The facts of a controller that runs macOS. Most groups read what only Linux has, and are left out.

use super::Survey;
use super::subsets::Gather;

/// How the group of this name is gathered here, if it is.
pub(super) fn adapt(group: &str, as_on_linux: Gather) -> Option<Gather> {
    match group {
        "date_time" | "dns" | "env" | "local" | "platform" | "python" | "user" => Some(as_on_linux),
        "distribution" => Some(distribution),
        _ => None,
    }
}

fn distribution(survey: &mut Survey) {
    survey.set("distribution", "MacOSX");
    survey.set("os_family", "Darwin");
    survey.set("distribution_release", rustix::system::uname().release().to_string_lossy());
    if let Ok(output) = survey.context.command(["/usr/bin/sw_vers", "-productVersion"]).succeed() {
        let version = output.stdout.trim();
        survey.set("distribution_major_version", version.split('.').next());
        survey.set("distribution_version", version);
    }
}
