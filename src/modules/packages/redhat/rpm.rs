//! Asking `rpm` about packages.

use crate::modules::framework::{Context, Process, Result};

pub const FORMAT: &str = "%{name}|%{epoch}|%{version}|%{release}|%{arch}\n";

#[derive(Debug, PartialEq)]
pub struct Package {
    pub name: String,
    pub version: Version,
    pub architecture: String,
}

#[derive(Debug, PartialEq)]
pub struct Version {
    pub epoch: Option<u64>,
    pub version: String,
    pub release: String,
}

impl Package {
    /// A line in `FORMAT`.
    pub fn parse(line: &str) -> Option<Package> {
        let [name, epoch, version, release, architecture, ..] = Vec::from_iter(line.split('|'))[..] else {
            return None;
        };
        let version = Version { epoch: epoch.parse().ok(), version: version.into(), release: release.into() };
        Some(Package { name: name.into(), version, architecture: architecture.into() })
    }
}

/// `rpm -q`, on the system in the folder `root`.
pub fn query<'a>(context: &Context<'a>, root: &str) -> Result<Process<'a>> {
    Ok(context.tool("rpm")?.args(["--root", root, "--query", "--nosignature", "--nodigest", "--queryformat", FORMAT]))
}

pub fn installed(context: &Context, root: &str) -> Result<Vec<Package>> {
    Ok(query(context, root)?.arg("--all").succeed()?.stdout.lines().filter_map(Package::parse).collect())
}
