//! Downloading apt's lists of packages.

use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use super::{origins::LISTS, tool};
use crate::modules::framework::{Context, Failure, Result, parameters};
use crate::modules::host::root::Root;
use crate::modules::packages::invoke::when_unlocked;

parameters! {
    pub struct Retries {
        /// How many times to try to update the lists of packages.
        update_cache_retries: i64 = "5",
        /// The most seconds between two tries. The wait starts at one and doubles.
        update_cache_retry_max_delay: i64 = "12",
    }
}

impl Retries {
    pub fn update(&self, context: &Context, lock_timeout: i64) -> Result<()> {
        let (mut tries, mut delay) = (0, 1_i64);
        loop {
            let output = when_unlocked(context, lock_timeout, || Ok(tool(context, "apt-get")?.args(["-q", "update"])))?;
            let reason = output.stderr.trim();
            // A server that cannot be reached is only a warning to apt-get.
            if output.code == 0 && !reason.contains("Some index files failed to download") {
                return Ok(());
            }
            if reason.contains("Unable to lock") {
                return Err(Failure::new(format!("Failed to lock apt for exclusive operation: {reason}")));
            }
            tries += 1;
            if tries >= self.update_cache_retries {
                return Err(Failure::new(format!("Failed to update apt cache after {tries} retries: {reason}")));
            }
            context.warn(format!("Failed to update cache after {tries} retries due to {reason}, retrying"));
            context.pause(Duration::from_secs(delay.min(self.update_cache_retry_max_delay).max(0).unsigned_abs()))?;
            delay = delay.saturating_mul(2);
        }
    }
}

/// When the lists were last updated, in seconds since 1970.
pub fn last_update(root: &Root) -> i64 {
    let stamps = ["/var/lib/apt/periodic/update-success-stamp", LISTS];
    stamps.into_iter().find_map(|path| root.path(path).metadata().ok()).map_or(0, |stamp| stamp.mtime())
}
