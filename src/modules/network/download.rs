//! Putting an answer's content in a file, unless the file has it already.

use std::io::Read;

use super::checksum::Checksum;
use crate::modules::framework::{Context, Explain, Failure, HostPath, Result};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::digest::{self, Algorithm};
use crate::modules::host::draft::{Draft, Safeguards};

pub struct Destination<'a> {
    pub path: &'a HostPath,
    pub attributes: &'a Attributes,
    pub backup: bool,
}

pub struct Stored {
    pub changed: bool,
    pub sha1: String,
    pub md5: String,
    pub backup: Option<HostPath>,
}

impl Destination<'_> {
    /// The SHA-1 of what is there now. Fails if nothing could be put there.
    pub fn inspect(&self) -> Result<Option<String>> {
        let (path, folder) = (self.path, self.path.folder());
        match path.metadata() {
            Ok(found) if found.is_file() => Algorithm::Sha1.of_file(path).map(Some).could_not("read", path),
            Ok(_) => Err(Failure::new(format!("Destination {path} is not a regular file"))),
            Err(_) if path.name().is_empty() || !folder.is_dir() => {
                Err(Failure::new(format!("Destination {folder} does not exist")))
            }
            Err(_) => Ok(None),
        }
    }

    /// `present` is what `inspect` found. The file is not touched until all the content has come and been checked.
    pub fn store(
        &self,
        context: &Context,
        content: impl Read,
        present: Option<&str>,
        checksum: Option<&Checksum>,
    ) -> Result<Stored> {
        let safeguards = Safeguards { backup: self.backup, validate: None };
        let mut draft = Draft::new(context, self.path, self.attributes, &safeguards)?;
        let mut sums = Algorithm::Sha1.hashing(Algorithm::Md5.hashing(draft.file()));
        let found = match checksum {
            Some(checksum) => {
                let mut content = checksum.algorithm.hashing(content);
                digest::pour(&mut content, &mut sums).map(|_| content.finish().0)
            }
            None => digest::pour(content, &mut sums).map(|_| String::new()),
        };
        let found = found.could_not("download", self.path)?;
        let (sha1, sums) = sums.finish();
        let (md5, _) = sums.finish();
        if let Some(Checksum { digits, .. }) = checksum.filter(|checksum| checksum.digits != found) {
            return Err(Failure::new(format!(
                "The checksum for {} did not match {digits}; it was {found}.",
                self.path
            )));
        }
        if present == Some(&sha1) {
            return Ok(Stored { changed: self.attributes.apply(context, self.path)?.any(), sha1, md5, backup: None });
        }
        Ok(Stored { changed: true, sha1, md5, backup: draft.commit()?.backup })
    }
}
