//! `list`.

use serde_json::{Value as Json, json};

use super::Dnf;
use crate::modules::framework::Result;
use crate::modules::packages::invoke::operand;
use crate::modules::packages::redhat::rpm::{self, Package};

impl Dnf<'_> {
    pub(super) fn list(&self, what: &str) -> Result<Vec<Json>> {
        match what {
            "repos" | "repositories" => {
                let table = self.succeed("repolist", &["--quiet"])?;
                let ids = table.lines().skip(1).filter_map(|row| row.split_whitespace().next());
                Ok(ids.map(|id| json!({"repoid": id, "state": "enabled"})).collect())
            }
            "installed" => self.packages(&["--installed"]),
            "available" => self.packages(&["--available"]),
            "updates" | "upgrades" => self.packages(&["--upgrades"]),
            name => {
                let name = operand("list", name)?;
                Ok([self.packages(&["--installed", name])?, self.packages(&["--available", name])?].concat())
            }
        }
    }

    fn packages(&self, query: &[&str]) -> Result<Vec<Json>> {
        let state = if query.contains(&"--installed") { "installed" } else { "available" };
        let format = format!("--queryformat={}|%{{repoid}}\n", rpm::FORMAT);
        let describe = |line: &str| {
            let Package { name, epoch, version, release, architecture } = Package::parse(line)?;
            let (epoch, repo) = (epoch.unwrap_or(0).to_string(), line.rsplit('|').next());
            let full = format!("{epoch}:{name}-{version}-{release}.{architecture}");
            Some(json!({
                "name": name, "arch": architecture, "epoch": epoch, "release": release, "version": version,
                "repo": repo, "envra": full, "nevra": full, "yumstate": state,
            }))
        };
        Ok(self.succeed("repoquery", &[&["--quiet", &format], query].concat())?.lines().filter_map(describe).collect())
    }
}
