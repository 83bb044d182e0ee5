//! Asking `rpm` about packages.

use std::fmt;

use crate::modules::framework::{Context, Process, Result};
use crate::modules::host::wildcard::Wildcard;

pub const FORMAT: &str = "%{name}|%{epoch}|%{version}|%{release}|%{arch}";

#[derive(Debug, PartialEq)]
pub struct Package {
    pub name: String,
    pub epoch: Option<u64>,
    pub version: String,
    pub release: String,
    pub architecture: String,
}

impl Package {
    /// A line that starts as `FORMAT` says.
    pub fn parse(line: &str) -> Option<Package> {
        let [name, epoch, version, release, architecture, ..] = Vec::from_iter(line.split('|'))[..] else {
            return None;
        };
        let [name, version, release, architecture] = [name, version, release, architecture].map(String::from);
        Some(Package { name, epoch: epoch.parse().ok(), version, release, architecture })
    }

    /// Every way of naming a package that dnf accepts.
    pub fn is_named(&self, pattern: &Wildcard) -> bool {
        let (Package { name, version, release, architecture, .. }, epoch) = (self, self.epoch.unwrap_or(0));
        let versions = [version.clone(), format!("{version}-{release}"), format!("{version}-{release}.{architecture}")];
        let versioned = versions
            .iter()
            .flat_map(|it| [format!("{name}-{it}"), format!("{name}-{epoch}:{it}"), format!("{epoch}:{name}-{it}")]);
        [name.clone(), format!("{name}.{architecture}")].into_iter().chain(versioned).any(|form| pattern.matches(&form))
    }
}

impl fmt::Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let epoch = self.epoch.filter(|epoch| *epoch != 0).map(|epoch| format!("{epoch}:")).unwrap_or_default();
        write!(f, "{}-{epoch}{}-{}.{}", self.name, self.version, self.release, self.architecture)
    }
}

/// `rpm -q`, on the system in the folder `root`.
pub fn query<'a>(context: &Context<'a>, root: &str) -> Result<Process<'a>> {
    let format = format!("{FORMAT}\n");
    Ok(context.tool("rpm")?.args(["--root", root, "--query", "--nosignature", "--nodigest", "--queryformat", &format]))
}

pub fn installed(context: &Context, root: &str) -> Result<Vec<Package>> {
    Ok(query(context, root)?.arg("--all").succeed()?.stdout.lines().filter_map(Package::parse).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_package_answers_to_each_of_its_names() {
        let package = Package::parse("vim-common|2|8.2|1.el9|x86_64").unwrap();
        assert_eq!(package.to_string(), "vim-common-2:8.2-1.el9.x86_64");
        for name in [
            "vim-common",
            "vim-*",
            "vim-common.x86_64",
            "vim-common-8.2",
            "vim-common-2:8.2-1.el9",
            "2:vim-common-8.2-1.el9.x86_64",
        ] {
            assert!(package.is_named(&Wildcard::new(name)), "{name}");
        }
        for name in ["vim", "vim-common-8", "vim-common.i686", "vim-common-1:8.2"] {
            assert!(!package.is_named(&Wildcard::new(name)), "{name}");
        }
    }
}
