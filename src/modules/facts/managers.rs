//! Which programs manage this host's packages and services.

use std::ffi::CStr;
use std::fs::File;
use std::os::unix::fs::FileExt;
use std::path::Path;

use memchr::memmem;
use serde_json::{Value as Json, json};

use super::Survey;
use super::distribution::Distribution;
use crate::modules::framework::Environment;
use crate::modules::host::root::Root;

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

/// systemd's private library has the version in its name and the features in its text, which spares starting `systemctl`.
pub(super) fn systemd(survey: &mut Survey) {
    survey.set_if_known("systemd", describe_systemd(survey.root));
}

fn describe_systemd(root: &Root) -> Option<Json> {
    root.has("/run/systemd/system").then_some(())?;
    let multiarch = format!("/usr/lib/{}-linux-gnu/systemd", std::env::consts::ARCH);
    [&*multiarch, "/usr/lib64/systemd", "/usr/lib/systemd", "/lib/systemd"].into_iter().find_map(|folder| {
        root.list(folder).into_iter().find_map(|name| {
            let version: u32 = name.strip_prefix("libsystemd-shared-")?.split(['.', '-']).next()?.parse().ok()?;
            let features = features_in(&root.path(folder).join(name)).unwrap_or_default();
            Some(json!({"features": features, "version": version}))
        })
    })
}

/// The string that starts as `+PAM -AUDIT` does. Reading in small pieces is several times quicker than all at once.
fn features_in(library: &Path) -> Option<String> {
    const PIECE: usize = 64 << 10;
    const LONGEST: usize = 2 << 10;
    let (file, mut buffer) = (File::open(library).ok()?, vec![0; PIECE + LONGEST]);
    for offset in (0..file.metadata().ok()?.len()).step_by(PIECE) {
        let length = file.read_at(&mut buffer, offset).ok()?;
        let found = memmem::find_iter(&buffer[..length], "PAM ").find_map(|at| {
            let text = CStr::from_bytes_until_nul(&buffer[at.checked_sub(1)?..length]).ok()?.to_str().ok()?;
            (text.get(6..11) == Some("AUDIT")).then(|| text.to_owned())
        });
        if found.is_some() {
            return found;
        }
    }
    None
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

    #[test]
    fn systemd_is_described_by_its_library() {
        let features = "-PAM +AUDIT +SELINUX default-hierarchy=unified";
        for padding in [0, 65_510, 65_524, 200_000] {
            let library = format!("PAM failed\0{}\0{features}\0", "x".repeat(padding));
            let files = [("/run/systemd/system/x", ""), ("/usr/lib64/systemd/libsystemd-shared-252.el9.so", &*library)];
            let (root, _folder) = Root::with_files(&files);
            assert_eq!(describe_systemd(&root), Some(json!({"features": features, "version": 252})));
        }
    }
}
