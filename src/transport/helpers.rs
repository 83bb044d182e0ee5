//! The helpers that this build embeds, one for each architecture of Linux host.

use itertools::Itertools;

pub struct Helper {
    /// As `uname -m` prints it.
    pub architecture: &'static str,
    pub program: &'static [u8],
    pub gzipped: &'static [u8],
    pub sha256: &'static str,
    pub blake2: &'static str,
}

/// Written by `build.rs`.
pub static HELPERS: &[Helper] = include!(concat!(env!("OUT_DIR"), "/helpers.rs"));

impl Helper {
    /// The error says what to do about a host that has none. `platform` is what `uname -sm` prints there.
    pub fn for_platform(platform: &str) -> Result<&'static Helper, String> {
        HELPERS.iter().find(|helper| helper.platform() == platform).ok_or_else(|| missing(platform))
    }

    pub fn platform(&self) -> String {
        format!("Linux {}", self.architecture)
    }

    /// Its name on a host. Hosts of two architectures can share a home, since each looks for its own.
    pub fn file_name(&self) -> String {
        format!("helper-{}", &self.sha256[..16])
    }
}

/// Why a host of this platform cannot run modules, and what to do about it.
pub fn missing(platform: &str) -> String {
    let embedded = match HELPERS {
        [] => "no helper".into(),
        helpers => format!("a helper only for {}", helpers.iter().map(Helper::platform).join(" and ")),
    };
    let remedy = match platform.strip_prefix("Linux ") {
        Some(architecture @ ("x86_64" | "aarch64")) => format!(
            "Use a release of runbook, which has both, or build it with RUNBOOK_HELPER_DIR set to a folder that holds \
             runbook-helper-{architecture}"
        ),
        _ => "Keep to the raw module, which needs no helper".into(),
    };
    format!("this host runs {platform}, and this build of runbook has {embedded}. {remedy}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_platform_without_a_helper_is_named_with_its_remedy() {
        for (platform, remedy) in [
            ("Linux aarch64", "runbook-helper-aarch64"),
            ("Linux x86_64", "runbook-helper-x86_64"),
            ("Linux armv7l", "raw module"),
            ("FreeBSD x86_64", "raw module"),
        ] {
            let message = missing(platform);
            assert!(
                message.starts_with(&format!("this host runs {platform},")) && message.contains(remedy),
                "{message}"
            );
        }
        assert!(Helper::for_platform(&format!("FreeBSD {}", std::env::consts::ARCH)).is_err());
    }
}
