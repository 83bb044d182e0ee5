//! `archive`: packing the version into a file.

use std::fs::File;

use super::Git;
use crate::modules::framework::{Explain, Failure, HostPath, Result};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::digest::{self, Algorithm};
use crate::modules::host::draft::{Draft, Safeguards};
use crate::modules::host::upload::Upload;

impl Git<'_> {
    /// Whether the file differed.
    pub(super) fn archive(&self, path: &HostPath) -> Result<bool> {
        let format = match path.extension().and_then(|extension| extension.to_str()) {
            Some("gz") => "tar.gz",
            Some(format @ ("zip" | "tar" | "tgz")) => format,
            _ => return Err(Failure::new(format!("Unable to get file extension from archive file name : {path}"))),
        };
        let scratch = Upload::prepare("archive")?;
        let (fresh, prefix) =
            (scratch.path(), self.args.archive_prefix.as_ref().map(|prefix| format!("--prefix={prefix}")));
        self.git(&["archive", "--format", format, "--output", fresh.as_str()])?
            .args(prefix)
            .arg(&self.args.version)
            .succeed()?;
        let differs =
            Algorithm::Sha1.of_file(path).ok() != Some(Algorithm::Sha1.of_file(&fresh).could_not("read", &fresh)?);
        if differs && !self.context.check {
            let mode = self.umask.filter(|_| !path.exists()).map(|umask| (0o666 & !umask).into());
            let (attributes, safeguards) = (Attributes::default().with_mode(mode), Safeguards::default());
            let mut draft = Draft::new(self.context, path, &attributes, &safeguards)?;
            File::open(&fresh).and_then(|file| digest::pour(file, draft.file())).could_not("write", path)?;
            draft.commit()?;
        }
        Ok(differs)
    }
}
