//! `policy_rc_d`: for a while, the script that decides whether packages start their services is ours.

use std::fs;
use std::path::PathBuf;

use super::Apt;
use crate::modules::framework::{HostPath, Result};
use crate::modules::host::draft::{self, Safeguards};
use crate::modules::host::{links, paths};
use crate::modules::packages::configuration::with_mode;

const SCRIPT: &str = "/usr/sbin/policy-rc.d";
/// Tells a script that a killed run left behind from the host's own.
const HEADER: &str = "#!/bin/sh\n# Written by runbook for the length of one apt task.\n";

/// Dropping it puts the host's own script back.
pub struct PolicyRc {
    script: HostPath,
    original: Option<PathBuf>,
}

impl PolicyRc {
    pub(super) fn impose(apt: &Apt) -> Result<Option<PolicyRc>> {
        let Some(code) = apt.args.policy_rc_d.filter(|_| !apt.context.check) else { return Ok(None) };
        let script = HostPath::from(apt.root.path(SCRIPT));
        let aside = HostPath::from(script.with_extension("d.runbook-original"));
        let is_ours = fs::read(&script).is_ok_and(|text| text.starts_with(HEADER.as_bytes()));
        let identity = |path| paths::look(path).map(|found| found.as_ref().map(paths::identity));
        // A second name rather than a move, so that the host is never without a script.
        if !is_ours && identity(&script)?.is_some() && identity(&script)? != identity(&aside)? {
            links::put(&aside, |name| fs::hard_link(&script, name))?;
        }
        let original = identity(&aside)?.map(|_| aside.to_path_buf());
        let text = format!("{HEADER}exit {code}\n");
        draft::write(apt.context, &script, text.as_bytes(), &with_mode(Some("0755".into())), &Safeguards::default())?;
        Ok(Some(PolicyRc { script, original }))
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
