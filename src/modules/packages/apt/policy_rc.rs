//! `policy_rc_d`: for a while, the script that decides whether packages start their services is ours.

use std::fs::{self, Permissions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use super::Apt;
use crate::modules::framework::{Explain, Result};

const SCRIPT: &str = "/usr/sbin/policy-rc.d";

/// Dropping it puts the host's own script back.
pub struct PolicyRc {
    script: PathBuf,
    original: Option<PathBuf>,
}

impl PolicyRc {
    pub(super) fn impose(apt: &Apt) -> Result<Option<PolicyRc>> {
        let code = apt.args.policy_rc_d.filter(|_| !apt.context.check);
        code.map(|code| PolicyRc::replace(apt.root.path(SCRIPT), code).could_not("replace", SCRIPT)).transpose()
    }

    fn replace(script: PathBuf, code: i64) -> io::Result<PolicyRc> {
        let aside = script.with_extension("d.runbook-original");
        // If one is there already, a run was killed, and the script in place is that run's.
        let moved = if aside.symlink_metadata().is_ok() { Ok(()) } else { fs::rename(&script, &aside) };
        let original = match moved {
            Err(error) if error.kind() == ErrorKind::NotFound => None,
            moved => moved.map(|()| Some(aside))?,
        };
        let policy = PolicyRc { script, original };
        fs::write(&policy.script, format!("#!/bin/sh\nexit {code}\n"))?;
        fs::set_permissions(&policy.script, Permissions::from_mode(0o755))?;
        Ok(policy)
    }
}

impl Drop for PolicyRc {
    fn drop(&mut self) {
        let _ = match &self.original {
            Some(original) => fs::rename(original, &self.script),
            None => fs::remove_file(&self.script),
        };
    }
}
