//! Describing the controller's files to a host, without holding them in memory.

use std::collections::HashMap;
use std::fs::{File, Metadata};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use crate::actions::{ActionError, Invocation, TaskResult};
use crate::data::{Diagnostic, Loader, Result, vault};
use crate::modules::files::copy::manifest::{FileEntry, Manifest, Shape};
use crate::modules::files::copy::receive;
use crate::modules::framework::Explain;
use crate::modules::host::digest::{self, Algorithm};
use crate::modules::host::tree;
use crate::template::find_file;
use crate::transport::Payload;
use crate::wire::lock;

/// A manifest, and the content of each of its files.
pub struct Shipment {
    manifest: Manifest,
    payloads: Vec<Payload>,
}

impl Shipment {
    /// One file that exists only in memory. It has the name and mode of `model`, if it was made from a file.
    pub fn of_bytes(bytes: Vec<u8>, secret: bool, model: Option<&Path>) -> Result<Shipment> {
        let secret = secret && !crate::data::secrets::are_shown();
        let mut entry = FileEntry { name: String::new(), size: 0, checksum: String::new(), mode: 0o600, secret };
        let mut manifest = Manifest::new("content", Shape::Content);
        if let Some(model) = model {
            entry.name = model.file_name().unwrap_or_default().to_string_lossy().into();
            entry.mode = model.metadata().could_not("read", model.display())?.mode();
            manifest = Manifest::new(model.to_string_lossy(), Shape::File);
        }
        let payloads = vec![hold(&mut entry, bytes)];
        Ok(Shipment { manifest: Manifest { files: vec![entry], ..manifest }, payloads })
    }

    /// A file or a folder. A folder goes under its own name unless `source` ends in a slash.
    pub async fn of_path(source: PathBuf, follow_links: bool, vault: Option<&Loader>) -> Result<Shipment> {
        let mut shipment = blocking(move || Shipment::survey(&source, follow_links)).await?;
        for (entry, payload) in shipment.manifest.files.iter_mut().zip(&mut shipment.payloads) {
            match (vault, &payload) {
                (Some(loader), Payload::File(path)) if entry.secret => {
                    *payload = hold(entry, loader.read_bytes(path)?.0)
                }
                _ => entry.secret = false,
            }
        }
        Ok(shipment)
    }

    /// Has the host put the files where the task's arguments say. Those that it has no use for are left out.
    pub async fn deliver(self, invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
        let declaration = &receive::MODULE.declaration;
        let mut fields = invocation.fields_for(declaration);
        let manifest = serde_json::to_value(self.manifest).map_err(|error| Diagnostic::new(error.to_string()))?;
        fields.insert("manifest".into(), manifest);
        invocation.host.call(declaration.name, fields, self.payloads).await
    }

    fn survey(source: &Path, follow_links: bool) -> Result<Shipment> {
        let metadata = source.metadata().could_not("read", source.display())?;
        let shape = if metadata.is_dir() { Shape::Tree } else { Shape::File };
        let mut shipment = Shipment { manifest: Manifest::new(text(source)?, shape), payloads: Vec::new() };
        let own_name = Path::new(text(source)?.rsplit('/').next().unwrap_or_default());
        if metadata.is_file() {
            shipment.add_file(text(own_name)?, source.into(), &metadata)?;
            return Ok(shipment);
        }
        for node in tree::list(source, follow_links)? {
            let (name, path) = (own_name.join(&node.name), source.join(&node.name));
            if node.metadata.is_file() {
                shipment.add_file(text(&name)?, path, &node.metadata)?;
            } else if node.metadata.is_dir() {
                shipment.manifest.folders.push(text(&name)?.into());
            } else {
                let target = path.read_link().could_not("read", path.display())?;
                shipment.manifest.links.push((text(&name)?.into(), text(&target)?.into()));
            }
        }
        Ok(shipment)
    }

    fn add_file(&mut self, name: &str, path: PathBuf, metadata: &Metadata) -> Result<()> {
        let Summary { checksum, size, in_vault } = summary(&path, metadata).could_not("read", path.display())?;
        self.manifest.files.push(FileEntry {
            name: name.into(),
            size,
            checksum,
            mode: metadata.mode(),
            secret: in_vault,
        });
        self.payloads.push(Payload::File(path));
        Ok(())
    }
}

/// Looks for a file as Ansible does, and keeps a trailing slash.
pub fn locate(invocation: &Invocation, subfolder: &str, name: &str) -> Result<PathBuf> {
    let origin = invocation.args.get("src").and_then(|src| src.origin);
    let found = find_file(subfolder, name, invocation.scope).map_err(|error| error.at(origin))?;
    let found = found.components().as_path();
    Ok(if name.ends_with('/') && found.is_dir() { found.join("") } else { found.into() })
}

/// A file that is sent whatever the host has, so it needs no checksum.
pub fn payload(path: PathBuf, vault: Option<&Loader>) -> Result<Payload> {
    let (_, start) = open(&path).could_not("read", path.display())?;
    Ok(match vault.filter(|_| vault::is_encrypted(&start)) {
        Some(loader) => Payload::Bytes(loader.read_bytes(&path)?.0.into()),
        None => Payload::File(path),
    })
}

/// Does work that waits on the disk away from the engine's thread.
pub async fn blocking<T: Send + 'static>(work: impl FnOnce() -> Result<T> + Send + 'static) -> Result<T> {
    tokio::task::spawn_blocking(work).await.map_err(|error| Diagnostic::new(error.to_string()))?
}

fn hold(entry: &mut FileEntry, bytes: Vec<u8>) -> Payload {
    (entry.size, entry.checksum) = (bytes.len() as u64, Algorithm::Sha1.of_bytes(&bytes));
    Payload::Bytes(bytes.into())
}

fn text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| Diagnostic::new(format!("cannot copy {}: its name is not UTF-8", path.display())))
}

#[derive(Clone)]
struct Summary {
    checksum: String,
    size: u64,
    in_vault: bool,
}

/// Reads a file once for all hosts. Any write moves a file's change time, which no program can set back; but two
/// writes within one tick of that clock look alike, so a file that has only just changed is read every time.
fn summary(path: &Path, metadata: &Metadata) -> io::Result<Summary> {
    const COARSEST_TICK: Duration = Duration::from_secs(2);
    type Version = (u64, u64, i64, i64);
    type Slot = Arc<Mutex<Option<Summary>>>;
    static KNOWN: LazyLock<Mutex<HashMap<Version, Slot>>> = LazyLock::new(Mutex::default);

    let settled = metadata.ctime() < (jiff::Timestamp::now() - COARSEST_TICK).as_second();
    // The kernel's own files have no length, and change without a trace.
    if !settled || metadata.blocks() == 0 {
        return summarise(path);
    }
    let version = (metadata.dev(), metadata.ino(), metadata.ctime(), metadata.ctime_nsec());
    let slot = lock(&KNOWN).entry(version).or_default().clone();
    let mut slot = lock(&slot);
    match &*slot {
        Some(known) => Ok(known.clone()),
        None => Ok(slot.insert(summarise(path)?).clone()),
    }
}

fn summarise(path: &Path) -> io::Result<Summary> {
    let (rest, start) = open(path)?;
    let mut hashing = Algorithm::Sha1.hashing(io::sink());
    let size = digest::pour(start.as_slice().chain(rest), &mut hashing)?;
    Ok(Summary { checksum: hashing.finish().0, size, in_vault: vault::is_encrypted(&start) })
}

/// Also reads enough of the file to tell whether it is in a vault.
fn open(path: &Path) -> io::Result<(File, Vec<u8>)> {
    let (file, mut start) = (File::open(path)?, Vec::new());
    (&file).take(32).read_to_end(&mut start)?;
    Ok((file, start))
}
