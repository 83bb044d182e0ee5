//! Which programs manage this host's packages and services.

use serde_json::json;

use super::Survey;
use super::distribution::Distribution;
use super::root::Root;
use crate::modules::framework::Environment;

/// Outside the families that decide it, the first that is installed.
const PACKAGE_MANAGERS: [(&str, &str); 8] = [
    ("/usr/bin/swupd", "swupd"),
    ("/usr/bin/xbps-install", "xbps"),
    ("/usr/bin/emerge", "portage"),
    ("/sbin/apk", "apk"),
    ("/bin/opkg", "opkg"),
    ("/usr/bin/pacman", "pacman"),
    ("/usr/bin/zypper", "zypper"),
    ("/usr/bin/apt-get", "apt"),
];

/// The value of `ansible_pkg_mgr`.
pub fn package_manager(root: &Root) -> &'static str {
    let dnf = ["/usr/bin/dnf", "/usr/bin/microdnf"].into_iter().find(|path| root.has(path));
    let dnf = dnf.map(|path| if root.link_name(path).as_deref() == Some("dnf5") { "dnf5" } else { "dnf" });
    let installed = || PACKAGE_MANAGERS.into_iter().find(|(path, _)| root.has(path)).map(|(_, name)| name);
    match &*Distribution::detect(root).family {
        "Debian" => "apt",
        "Altlinux" => "apt_rpm",
        "RedHat" if root.has("/run/ostree-booted") => "atomic_container",
        "RedHat" => dnf.or(root.has("/usr/bin/yum").then_some("yum")).unwrap_or("unknown"),
        _ => installed().or(dnf).unwrap_or("unknown"),
    }
}

/// The value of `ansible_service_mgr`: what process 1 is called, unless that says nothing.
pub fn service_manager(root: &Root, environment: &Environment) -> String {
    let first = root.read("/proc/1/comm").or_else(|| root.link_name("/sbin/init"));
    let installed = |program| environment.find_program(program).is_some();
    let name = match first.as_deref().filter(|name| *name != "init" && !name.ends_with("sh")) {
        Some("procd") => "openwrt_init",
        Some("runit-init") => "runit",
        Some("svscan") => "svc",
        Some("openrc-init") => "openrc",
        Some(name) => name,
        None if root.has("/run/systemd/system") && installed("systemctl") => "systemd",
        None if root.has("/etc/init") && installed("initctl") => "upstart",
        None if root.has("/sbin/openrc") => "openrc",
        None if root.link_name("/sbin/init").as_deref() == Some("systemd") && installed("systemctl") => "systemd",
        None if root.has("/etc/init.d") => "sysvinit",
        None if root.has("/etc/dinit.d") => "dinit",
        None => "service",
    };
    name.into()
}

pub(super) fn gather_packages(survey: &mut Survey) {
    survey.set("pkg_mgr", package_manager(survey.root));
}

pub(super) fn gather_services(survey: &mut Survey) {
    survey.set("service_mgr", service_manager(survey.root, &survey.context.environment));
}

/// systemd's private library has the version in its name, which spares starting `systemctl`.
pub(super) fn systemd(survey: &mut Survey) {
    let root = survey.root;
    if !root.has("/run/systemd/system") {
        return;
    }
    let multiarch = format!("/usr/lib/{}-linux-gnu/systemd", std::env::consts::ARCH);
    let mut names = [&*multiarch, "/usr/lib64/systemd", "/usr/lib/systemd", "/lib/systemd"]
        .into_iter()
        .flat_map(|it| root.list(it));
    let version =
        names.find_map(|name| name.strip_prefix("libsystemd-shared-")?.split(['.', '-']).next()?.parse::<u32>().ok());
    survey.set_if_known("systemd", version.map(|version| json!({"version": version})));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_family_decides_before_what_is_installed() {
        let cases = [
            ("ID=debian", "/usr/bin/dnf", "apt"),
            ("ID=rocky", "/usr/bin/dnf", "dnf"),
            ("ID=sles", "/usr/bin/zypper", "zypper"),
            ("ID=arch", "/usr/bin/pacman", "pacman"),
            ("ID=alpine", "/sbin/apk", "apk"),
        ];
        for (os_release, program, expected) in cases {
            let (root, _folder) = Root::with_files(&[("/etc/os-release", os_release), (program, "")]);
            assert_eq!(package_manager(&root), expected);
        }
    }

    #[test]
    fn a_plain_init_is_told_apart_by_its_files() {
        for (first, file, expected) in
            [("systemd", "/x", "systemd"), ("init", "/sbin/openrc", "openrc"), ("bash", "/x", "service")]
        {
            let (root, _folder) = Root::with_files(&[("/proc/1/comm", first), (file, "")]);
            assert_eq!(service_manager(&root, &Environment::default()), expected);
        }
    }
}
