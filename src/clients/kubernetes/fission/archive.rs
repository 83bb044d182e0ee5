//! A package's code, as Fission stores it.

use std::fs::File;
use std::io::{self, Cursor, Read};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, DateTime, ZipWriter};

use crate::clients::kubernetes::{Error, Result};
use crate::modules::host::tree::{self, Node};

/// Fission's webhook refuses a larger literal.
const LIMIT: u64 = 256 << 10;

pub enum Archive {
    Literal(Vec<u8>),
    Url { url: String, sha256: Option<String> },
}

impl Archive {
    /// A zip or a single file of code, as it is.
    pub fn of_file(path: &Path) -> Result<Archive> {
        let mut bytes = Vec::new();
        let read = File::open(path).and_then(|file| file.take(LIMIT + 1).read_to_end(&mut bytes));
        match read.map_err(|error| Error::failed(format!("cannot read {}: {error}", path.display())))? as u64 {
            0 => Err(Error::failed(format!("{} is empty", path.display()))),
            1..=LIMIT => Ok(Archive::Literal(bytes)),
            _ => Err(too_large(path)),
        }
    }

    /// The folder's contents. Only names, bytes and the execute bit count, so equal folders give equal zips.
    pub fn of_folder(folder: &Path) -> Result<Archive> {
        let nodes = tree::list(folder, true).map_err(|failure| Error::failed(failure.to_string()))?;
        if !nodes.iter().any(|node| node.metadata.is_file()) {
            return Err(Error::failed(format!("{} has no files", folder.display())));
        }
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        let added = nodes.iter().try_for_each(|node| add(&mut zip, folder, node));
        match added.and_then(|()| Ok(zip.finish()?.into_inner())) {
            Ok(bytes) if bytes.len() as u64 <= LIMIT => Ok(Archive::Literal(bytes)),
            Err(error) if error.kind() != io::ErrorKind::FileTooLarge => {
                Err(Error::failed(format!("cannot zip {}: {error}", folder.display())))
            }
            _ => Err(too_large(folder)),
        }
    }

    pub(super) fn to_json(&self) -> Json {
        match self {
            Archive::Literal(bytes) => json!({"type": "literal", "literal": BASE64_STANDARD.encode(bytes)}),
            Archive::Url { url, sha256: None } => json!({"type": "url", "url": url}),
            Archive::Url { url, sha256: Some(sum) } => {
                json!({"type": "url", "url": url, "checksum": {"type": "sha256", "sum": sum}})
            }
        }
    }
}

fn add(zip: &mut ZipWriter<Cursor<Vec<u8>>>, folder: &Path, node: &Node) -> io::Result<()> {
    const STEP: u64 = 1 << 20;
    let fault = |problem: &str| io::Error::other(format!("{} {problem}", node.name.display()));
    let name = node.name.to_str().ok_or_else(|| fault("has a name that is not UTF-8"))?;
    let options = SimpleFileOptions::default()
        .compression_method(CompressionMethod::Deflated)
        .last_modified_time(DateTime::DEFAULT)
        .unix_permissions(if node.metadata.mode() & 0o100 == 0 { 0o644 } else { 0o755 });
    if node.metadata.is_dir() {
        return Ok(zip.add_directory(name, options)?);
    }
    if node.metadata.is_symlink() {
        return Err(fault("is a link that leads nowhere, or in a circle"));
    }
    zip.start_file(name, options)?;
    let mut file = File::open(folder.join(name)).map_err(|error| fault(&format!("cannot be read: {error}")))?;
    while io::copy(&mut Read::by_ref(&mut file).take(STEP), zip)? > 0 {
        if zip.get_ref().is_some_and(|written| written.position() > LIMIT) {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
    }
    Ok(())
}

fn too_large(path: &Path) -> Error {
    Error::failed(format!(
        "{} makes an archive of more than {LIMIT} bytes (256 KiB), the most that Fission stores in a package; \
         publish the archive and give its url instead",
        path.display()
    ))
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    fn zipped(files: &[(&str, u32)]) -> Vec<u8> {
        let folder = tempfile::tempdir().unwrap();
        fs::create_dir(folder.path().join("lib")).unwrap();
        for (name, mode) in files {
            fs::write(folder.path().join(name), name).unwrap();
            fs::set_permissions(folder.path().join(name), fs::Permissions::from_mode(*mode)).unwrap();
        }
        symlink("lib/a.py", folder.path().join("link")).unwrap();
        let Ok(Archive::Literal(bytes)) = Archive::of_folder(folder.path()) else { panic!("it is small") };
        bytes
    }

    #[test]
    fn equal_folders_give_equal_zips() {
        let bytes = zipped(&[("lib/a.py", 0o600), ("build.sh", 0o700)]);
        assert_eq!(bytes, zipped(&[("build.sh", 0o775), ("lib/a.py", 0o664)]));
        let mut zip = zip::ZipArchive::new(Cursor::new(bytes)).unwrap();
        let mut mode = |name| zip.by_name(name).unwrap().unix_mode().unwrap();
        assert_eq!([mode("build.sh"), mode("lib/a.py"), mode("link")], [0o100755, 0o100644, 0o100644]);
    }

    #[test]
    fn the_limit_is_on_what_is_stored() {
        let folder = tempfile::tempdir().unwrap();
        let file = folder.path().join("data");
        fs::write(&file, vec![0; LIMIT as usize]).unwrap();
        assert!(Archive::of_file(&file).is_ok());
        fs::write(&file, vec![0; LIMIT as usize + 1]).unwrap();
        assert!(Archive::of_file(&file).is_err() && Archive::of_folder(folder.path()).is_ok());
        fs::write(&file, (0..LIMIT).map(|_| rand::random()).collect::<Vec<u8>>()).unwrap();
        assert!(Archive::of_folder(folder.path()).is_err_and(|error| error.to_string().contains("256 KiB")));
    }
}
