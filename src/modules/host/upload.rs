//! A file from the controller that is needed only while the call lasts.

use std::fs::File;

use tempfile::TempDir;

use super::digest;
use super::leftovers::private_folder;
use crate::modules::framework::{Context, Explain, HostPath, Result};

pub struct Upload {
    folder: TempDir,
    name: String,
}

impl Upload {
    /// An empty private folder in which `path` can be written. It is beside the helper if possible, since programs
    /// are known to run there, while `/tmp` may be small or `noexec`.
    pub fn prepare(name: &str) -> Result<Upload> {
        let beside_helper = crate::os::helper_folder().and_then(|folder| private_folder(&folder));
        let folder =
            beside_helper.or_else(|_| private_folder(&std::env::temp_dir())).could_not("make", "a temporary folder")?;
        Ok(Upload { folder, name: name.into() })
    }

    /// Takes the call's first payload.
    pub fn receive(context: &Context, name: &str) -> Result<Upload> {
        let upload = Upload::prepare(name)?;
        let path = upload.path();
        context.receive(&[0], |_, content| {
            File::create(&path)
                .and_then(|mut file| digest::pour(content, &mut file))
                .map(drop)
                .could_not("write", &path)
        })?;
        Ok(upload)
    }

    pub fn path(&self) -> HostPath {
        self.folder.path().join(&self.name).into()
    }
}
