//! Bringing submodules to the commits that the repository records, or to the ends of their branches.

use super::Git;
use crate::modules::framework::Result;

impl Git<'_> {
    /// Whether any of them moved.
    pub(super) fn update_submodules(&self) -> Result<bool> {
        if !self.dest.join(".gitmodules").exists() {
            return Ok(false);
        }
        let survey = || self.ask(&["submodule", "status", "--recursive"]);
        let before = survey()?;
        let is_as_recorded = before.as_ref().is_some_and(|listing| listing.lines().all(|line| line.starts_with(' ')));
        if is_as_recorded && !self.args.track_submodules && !self.args.force {
            return Ok(false);
        }
        self.git(&["submodule", "sync", "--recursive"])?.succeed()?;
        let options = [self.args.track_submodules.then_some("--remote"), self.args.force.then_some("--force")];
        let output =
            self.git(&["submodule", "update", "--init", "--recursive"])?.args(options.into_iter().flatten()).run()?;
        if output.code != 0 {
            return Err(output.failure(format!("Failed to init/update submodules: {}{}", output.stdout, output.stderr)));
        }
        Ok(survey()? != before)
    }
}
