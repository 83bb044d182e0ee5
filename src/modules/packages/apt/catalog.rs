//! What apt could install, from `apt-cache`.

use std::collections::HashMap;

use super::Apt;
use crate::modules::framework::{Process, Result};
use crate::modules::packages::debian;

#[derive(Debug, Default, PartialEq)]
pub struct Offer {
    /// The version that apt would choose.
    pub candidate: Option<String>,
    /// The newest first. A virtual package has none.
    pub versions: Vec<String>,
}

impl<'a> Apt<'a> {
    fn apt_cache(&self, command: &str) -> Result<Process<'a>> {
        let release = self.release().map(|release| format!("-oAPT::Default-Release={release}"));
        // Without this, a name that is not found is tried as a regular expression.
        let apt_cache = debian::tool(self.context, "apt-cache")?.arg("-oAPT::Cmd::Pattern-Only=true");
        Ok(apt_cache.args(release).args([command, "--"]))
    }

    /// Under the names that apt uses. One that it has never heard of is left out.
    pub(super) fn offers(&self, names: &[&str]) -> Result<HashMap<String, Offer>> {
        if names.is_empty() {
            return Ok(HashMap::new());
        }
        Ok(parse_policy(&self.apt_cache("policy")?.args(names).succeed()?.stdout))
    }

    /// The packages that stand for a virtual one.
    pub(super) fn providers(&self, name: &str) -> Result<Vec<String>> {
        let listing = self.apt_cache("showpkg")?.arg(name).succeed()?.stdout;
        let lines = listing.lines().skip_while(|line| !line.starts_with("Reverse Provides:")).skip(1);
        let mut names: Vec<_> = lines.filter_map(|line| line.split_whitespace().next()).map(String::from).collect();
        names.sort();
        names.dedup();
        Ok(names)
    }

    pub(super) fn known_names(&self) -> Result<Vec<String>> {
        Ok(self.apt_cache("pkgnames")?.succeed()?.stdout.lines().map(String::from).collect())
    }
}

fn parse_policy(listing: &str) -> HashMap<String, Offer> {
    let mut offers: Vec<(String, Offer)> = Vec::new();
    for line in listing.lines() {
        let words: Vec<_> = line.split_whitespace().collect();
        match (&words[..], offers.last_mut()) {
            ([name], _) if !line.starts_with(' ') => offers.push((name.trim_end_matches(':').into(), Offer::default())),
            (["Candidate:", version], Some((_, offer))) if *version != "(none)" => {
                offer.candidate = Some((*version).into())
            }
            (["***", version, priority, ..] | [version, priority, ..], Some((_, offer)))
                if version.starts_with(|c: char| c.is_ascii_digit()) && priority.parse::<i32>().is_ok() =>
            {
                offer.versions.push((*version).into())
            }
            _ => {}
        }
    }
    offers.into_iter().collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_policy_gives_the_candidate_and_the_versions() {
        let listing = "a:i386:\n  Installed: 1\n  Candidate: 1\n  Version table:\n     2 500 (phased 10%)\n        \
            500 http://host/ubuntu jammy/main i386 Packages\n *** 1 100\n        100 /var/lib/dpkg/status\n\
            awk:\n  Installed: (none)\n  Candidate: (none)\n  Version table:\n";
        let offers = parse_policy(listing);
        assert_eq!(offers["a:i386"], Offer { candidate: Some("1".into()), versions: vec!["2".into(), "1".into()] });
        assert_eq!(offers["awk"], Offer::default());
    }
}
