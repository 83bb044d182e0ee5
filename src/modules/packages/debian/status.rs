//! dpkg's record of what is installed, read without starting dpkg.

use std::collections::BTreeMap;
use std::fs;

use super::field;
use crate::modules::framework::{Explain, Result};
use crate::modules::host::root::Root;

pub struct Status {
    /// By name, then by architecture.
    packages: BTreeMap<String, Vec<Package>>,
    native: String,
}

#[derive(Default)]
pub struct Package {
    pub name: String,
    pub architecture: String,
    pub version: String,
    pub section: String,
    /// `install`, `hold`, `deinstall` or `purge`.
    pub selection: String,
    state: String,
}

impl Package {
    pub fn is_installed(&self) -> bool {
        self.state == "installed"
    }

    /// Also when its installation broke off.
    pub fn is_unpacked(&self) -> bool {
        self.has_files() && self.state != "config-files"
    }

    pub fn has_files(&self) -> bool {
        self.state != "not-installed"
    }

    fn parse(paragraph: &str) -> Option<Package> {
        let mut package = Package::default();
        for (name, value) in
            paragraph.lines().filter(|line| !line.starts_with(' ')).filter_map(|line| line.split_once(':'))
        {
            let value = value.trim();
            match name {
                "Package" => package.name = value.into(),
                "Architecture" => package.architecture = value.into(),
                "Version" => package.version = value.into(),
                "Section" => package.section = value.into(),
                "Status" => {
                    (package.selection, package.state) =
                        (value.split(' ').next()?.into(), value.rsplit(' ').next()?.into())
                }
                _ => {}
            }
        }
        (!package.name.is_empty()).then_some(package)
    }
}

impl Status {
    pub const PATH: &str = "/var/lib/dpkg/status";

    pub fn read(root: &Root) -> Result<Status> {
        let mut status = Status { packages: BTreeMap::new(), native: String::new() };
        status.absorb(&fs::read(root.path(Status::PATH)).could_not("read", Status::PATH)?);
        // A dpkg that is running, or was interrupted, has its latest changes in a journal.
        for name in root.list("/var/lib/dpkg/updates").iter().filter(|name| name.parse::<u32>().is_ok()) {
            status.absorb(root.text(&format!("/var/lib/dpkg/updates/{name}")).as_bytes());
        }
        let dpkg = status.packages.get("dpkg").and_then(|list| list.iter().find(|package| package.is_unpacked()));
        status.native = dpkg.map(|package| package.architecture.clone()).unwrap_or_default();
        Ok(status)
    }

    fn absorb(&mut self, text: &[u8]) {
        for package in String::from_utf8_lossy(text).split("\n\n").filter_map(Package::parse) {
            let namesakes = self.packages.entry(package.name.clone()).or_default();
            namesakes.retain(|old| old.architecture != package.architecture);
            namesakes.push(package);
        }
    }

    pub fn packages(&self) -> impl Iterator<Item = &Package> {
        self.packages.values().flatten()
    }

    /// `name` or `name:architecture`.
    pub fn find(&self, name: &str) -> Option<&Package> {
        let (name, architecture) = name.split_once(':').unwrap_or((name, "native"));
        let fits = |package: &&Package| {
            package.architecture == architecture
                || (self.is_native(architecture) && self.is_native(&package.architecture))
        };
        self.packages.get(name)?.iter().filter(fits).max_by_key(|package| package.has_files())
    }

    /// What apt calls a package: only a foreign one has its architecture in its name.
    pub fn label(&self, package: &Package) -> String {
        self.plain(&format!("{}:{}", package.name, package.architecture)).into()
    }

    /// The name without an architecture that goes without saying.
    pub fn plain<'a>(&self, name: &'a str) -> &'a str {
        name.split_once(':').filter(|(_, architecture)| self.is_native(architecture)).map_or(name, |(name, _)| name)
    }

    fn is_native(&self, architecture: &str) -> bool {
        architecture == self.native || matches!(architecture, "all" | "any" | "native" | "")
    }

    /// Those of the names that apt would remove once nothing depends on them.
    pub fn automatic<'a>(&self, root: &Root, names: &[&'a str]) -> Vec<&'a str> {
        let marks = root.text("/var/lib/apt/extended_states");
        let is_wanted = |mark: &&str| field(mark, "Auto-Installed") == Some("1");
        let name_of =
            |mark| Some(format!("{}:{}", field(mark, "Package")?, field(mark, "Architecture").unwrap_or_default()));
        let marked: Vec<_> = marks.split("\n\n").filter(is_wanted).filter_map(name_of).collect();
        names.iter().copied().filter(|name| marked.iter().any(|it| self.plain(it) == self.plain(name))).collect()
    }
}
