//! Which distribution this is, under Ansible's names.

use std::collections::HashMap;

use super::{Survey, known};
use crate::modules::host::root::Root;

const OS_RELEASE: &str = "/etc/os-release";

/// By the `ID` of `os-release`: the name, where it is not that file's `NAME`, and the family.
const KNOWN: &[(&str, Option<&str>, &str)] = &[
    ("debian", Some("Debian"), "Debian"),
    ("raspbian", Some("Debian"), "Debian"),
    ("ubuntu", Some("Ubuntu"), "Debian"),
    ("linuxmint", Some("Linux Mint"), "Debian"),
    ("kali", Some("Kali"), "Debian"),
    ("parrot", Some("Parrot"), "Debian"),
    ("devuan", Some("Devuan"), "Debian"),
    ("deepin", Some("Deepin"), "Debian"),
    ("uos", Some("Uos"), "Debian"),
    ("rhel", Some("RedHat"), "RedHat"),
    ("centos", Some("CentOS"), "RedHat"),
    ("fedora", Some("Fedora"), "RedHat"),
    ("rocky", Some("Rocky"), "RedHat"),
    ("almalinux", Some("AlmaLinux"), "RedHat"),
    ("ol", Some("OracleLinux"), "RedHat"),
    ("amzn", Some("Amazon"), "RedHat"),
    ("tencentos", Some("TencentOS"), "RedHat"),
    ("openeuler", None, "RedHat"),
    ("kylin", None, "RedHat"),
    ("suse", None, "Suse"),
    ("sles", None, "Suse"),
    ("sled", None, "Suse"),
    ("opensuse", None, "Suse"),
    ("arch", Some("Archlinux"), "Archlinux"),
    ("alpine", Some("Alpine"), "Alpine"),
    ("gentoo", Some("Gentoo"), "Gentoo"),
    ("slackware", Some("Slackware"), "Slackware"),
    ("altlinux", Some("Altlinux"), "Altlinux"),
    ("flatcar", Some("Flatcar"), "Flatcar"),
];

/// The files that name a distribution before `os-release` does, each with Ansible's word for its kind.
const RELEASE_FILES: [(&str, &str); 4] = [
    ("/etc/oracle-release", "OracleLinux"),
    ("/etc/redhat-release", "RedHat"),
    ("/etc/alpine-release", "Alpine"),
    ("/etc/arch-release", "Archlinux"),
];

#[derive(Debug)]
pub struct Distribution {
    pub name: String,
    pub family: String,
    pub version: String,
    /// The code name, or on SUSE the service pack.
    pub release: String,
}

struct OsRelease(HashMap<String, String>);

impl OsRelease {
    fn read(root: &Root) -> OsRelease {
        OsRelease(root.assignments(if root.has(OS_RELEASE) { OS_RELEASE } else { "/usr/lib/os-release" }))
    }

    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(String::as_str)
    }
}

impl Distribution {
    pub fn detect(root: &Root) -> Distribution {
        let os = OsRelease::read(root);
        let id = if root.has("/etc/arch-release") { "arch".into() } else { os.get("ID").unwrap_or("").to_lowercase() };
        let find = |id: &str| KNOWN.iter().find(|entry| entry.0 == id);
        let own = find(&id);
        let kin = own.or_else(|| os.get("ID_LIKE")?.split_whitespace().find_map(find));
        let banner = root.text("/etc/redhat-release");
        let lsb = root.assignments("/etc/lsb-release");
        let rebuild = banner.split_whitespace().next();
        let name = own.and_then(|entry| entry.1).or(rebuild).or(os.get("NAME")).unwrap_or("OtherLinux");
        let family = kin.map_or(name, |entry| entry.2);
        let version =
            version(root, &os, &id, &banner).or(lsb.get("DISTRIB_RELEASE").cloned()).unwrap_or_else(|| "NA".into());
        let codename = os.get("VERSION_CODENAME").or(os.get("UBUNTU_CODENAME"));
        let codename = codename.or(lsb.get("DISTRIB_CODENAME").map(String::as_str));
        let release = match family {
            _ if id.contains("opensuse") => version.split('.').nth(1).or(Some("")),
            _ if id.starts_with("sle") => version.split('.').nth(1).or(Some("0")),
            _ if banner.contains("CentOS Stream") => Some("Stream"),
            _ => codename.or_else(|| in_parentheses(os.get("VERSION")?)).or_else(|| in_parentheses(&banner)),
        };
        let release = release.unwrap_or("NA").into();
        Distribution { name: name.into(), family: family.into(), release, version }
    }

    pub fn major_version(&self) -> &str {
        self.version.split('.').next().unwrap_or_default()
    }
}

/// Some distributions keep a more exact version outside `os-release`.
fn version(root: &Root, os: &OsRelease, id: &str, banner: &str) -> Option<String> {
    let stated = os.get("VERSION_ID").map(String::from);
    match id {
        "debian" => root.read("/etc/debian_version").filter(|exact| exact.contains('.') || stated.is_none()).or(stated),
        "alpine" => root.read("/etc/alpine-release").or(stated),
        "centos" => {
            let exact = banner.split_whitespace().find(|word| word.starts_with(|c: char| c.is_ascii_digit()));
            exact.map(|exact| exact.split('.').take(2).collect::<Vec<_>>().join(".")).or(stated)
        }
        _ => stated,
    }
}

fn in_parentheses(text: &str) -> Option<&str> {
    Some(text.split_once('(')?.1.split_once(')')?.0)
}

pub(super) fn gather(survey: &mut Survey) {
    let root = survey.root;
    let found = Distribution::detect(root);
    let minor = |version: &str| version.split('.').nth(1).map(String::from);
    let minor_version = match &*found.name {
        "Debian" => minor(&root.text("/etc/debian_version")),
        "Amazon" => minor(&found.version).or(Some("NA".into())),
        _ => None,
    };
    let (path, variety) = RELEASE_FILES.into_iter().find(|(path, _)| root.has(path)).unwrap_or(match &*found.family {
        "Debian" => (OS_RELEASE, "Debian"),
        "Suse" => (OS_RELEASE, "SUSE"),
        _ if found.name == "Amazon" => (OS_RELEASE, "Amazon"),
        _ => (OS_RELEASE, "NA"),
    });
    survey.set("distribution_major_version", found.major_version());
    survey.set_if_known("distribution_minor_version", minor_version);
    survey.set("distribution", found.name);
    survey.set("distribution_version", found.version);
    survey.set("distribution_release", found.release);
    survey.set("os_family", found.family);
    survey.set("distribution_file_path", path);
    survey.set("distribution_file_variety", variety);
    survey.set("distribution_file_parsed", true);
}

/// What `lsb_release` would say: its own file where there is one, and otherwise what it takes from `os-release`.
pub(super) fn lsb(survey: &mut Survey) {
    let mut values = survey.root.assignments("/etc/lsb-release");
    let mut names = ["DISTRIB_ID", "DISTRIB_DESCRIPTION", "DISTRIB_RELEASE", "DISTRIB_CODENAME"];
    if values.is_empty() && survey.context.environment.find_program("lsb_release").is_some() {
        values = OsRelease::read(survey.root).0;
        values.entry("NAME".into()).and_modify(|name| *name = name.replace(" GNU/Linux", "").replace(' ', ""));
        names = ["NAME", "PRETTY_NAME", "VERSION_ID", "VERSION_CODENAME"];
    }
    let [id, description, release, codename] = names.map(|name| values.get(name).map(String::as_str));
    let major = release.and_then(|release| release.split('.').next());
    let facts = [
        ("id", id),
        ("description", description),
        ("release", release),
        ("codename", codename),
        ("major_release", major),
    ];
    survey.set("lsb", known(facts.map(|(name, value)| (name, value.map(Into::into)))));
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_distributions_as_ansible_does() {
        let cases = [
            (
                "ID=debian\nVERSION_ID=\"12\"\nVERSION_CODENAME=bookworm",
                ("/etc/debian_version", "12.15\n"),
                "Debian|Debian|12.15|bookworm",
            ),
            (
                "ID=ubuntu\nID_LIKE=debian\nVERSION_ID=\"24.04\"\nVERSION_CODENAME=noble",
                ("/etc/debian_version", "trixie/sid"),
                "Ubuntu|Debian|24.04|noble",
            ),
            (
                "ID=\"rhel\"\nVERSION=\"9.4 (Plow)\"\nVERSION_ID=\"9.4\"",
                ("/etc/redhat-release", "Red Hat Enterprise Linux release 9.4 (Plow)"),
                "RedHat|RedHat|9.4|Plow",
            ),
            (
                "ID=\"rocky\"\nVERSION=\"9.3 (Blue Onyx)\"\nVERSION_ID=\"9.3\"",
                ("/etc/redhat-release", "Rocky Linux release 9.3 (Blue Onyx)"),
                "Rocky|RedHat|9.3|Blue Onyx",
            ),
            (
                "ID=\"centos\"\nVERSION=\"7 (Core)\"\nVERSION_ID=\"7\"",
                ("/etc/redhat-release", "CentOS Linux release 7.9.2009 (Core)"),
                "CentOS|RedHat|7.9|Core",
            ),
            (
                "ID=\"centos\"\nVERSION_ID=\"9\"",
                ("/etc/redhat-release", "CentOS Stream release 9"),
                "CentOS|RedHat|9|Stream",
            ),
            (
                "ID=fedora\nVERSION_ID=40\nVERSION_CODENAME=\"\"",
                ("/etc/redhat-release", "Fedora release 40 (Forty)"),
                "Fedora|RedHat|40|",
            ),
            (
                "NAME=\"openSUSE Leap\"\nID=\"opensuse-leap\"\nID_LIKE=\"suse opensuse\"\nVERSION_ID=\"15.6\"",
                ("/etc/issue", ""),
                "openSUSE Leap|Suse|15.6|6",
            ),
            ("NAME=\"SLES\"\nID=\"sles\"\nVERSION_ID=\"15\"", ("/etc/issue", ""), "SLES|Suse|15|0"),
            ("NAME=\"Arch Linux\"\nID=arch", ("/etc/arch-release", ""), "Archlinux|Archlinux|NA|NA"),
            ("ID=alpine\nVERSION_ID=3.20.3", ("/etc/alpine-release", "3.20.3\n"), "Alpine|Alpine|3.20.3|NA"),
        ];
        for (os_release, other, expected) in cases {
            let (root, _folder) = Root::with_files(&[(OS_RELEASE, os_release), other]);
            let Distribution { name, family, version, release } = Distribution::detect(&root);
            assert_eq!([name, family, version, release].join("|"), expected);
        }
    }
}
