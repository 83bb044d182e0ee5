//! `proxmox_image`.

use std::path::{Path, PathBuf};

use reqwest::multipart::{Form, Part};

use super::session::{Gate, Session, SessionArgs, check_file_name, is_safe_in_name};
use super::{Presence, THROUGH_API};
use crate::actions::files::{blocking, locate};
use crate::actions::{Action, ActionError, Invocation, TaskResult};
use crate::clients::proxmox::{Error, Record, Request, Result, segment};
use crate::data::{Diagnostic, Map};
use crate::modules::framework::{Argument, Declaration, Effects, Environment, choices, parameters};
use crate::modules::host::digest::Algorithm;
use crate::modules::network::http::{file_name, without_login};
use crate::wire::Diff;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "proxmox_image",
        Effects::Converges,
        "Puts a disk image, an ISO or a container template on a Proxmox VE storage, and returns its `volid`.",
    ),
    free_form: None,
    conduct: THROUGH_API,
    run: |invocation| Box::pin(run(invocation)),
};

choices! {
    enum Content { Import = "import", Iso = "iso", Container = "vztmpl" }
}

parameters! {
    struct Args {
        /// The node that has the storage.
        node: String,
        /// A storage that has the content type.
        storage: String = "local",
        /// What the node downloads.
        url: Option<String>,
        /// A file on the controller to upload, looked for in `files/` too.
        src: Option<String>,
        /// The name on the storage. By default the source's, with `.qcow2` for `.img` where the content is `import`.
        name: Option<String>,
        /// The content type. Only `import` can become a VM's disk.
        content: Content = "import",
        /// `ALGORITHM:DIGITS`, checked when the file arrives. The API cannot check a file that is there already.
        checksum: Option<String>,
        /// Whether the node verifies the certificate of `url`.
        validate_url_certs: bool = "true",
        /// Whether the image should exist.
        state: Presence = "present",
    }
    + session: SessionArgs
}

struct Image<'a> {
    session: &'a Session<'a>,
    args: &'a Args,
    name: String,
    volid: String,
    /// The storage's path in the API.
    storage: String,
    checksum: Option<(Algorithm, String)>,
    /// The file to upload, and its size.
    file: Option<(PathBuf, u64)>,
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let is_wanted = args.state == Presence::Present;
    if is_wanted && args.url.is_some() == args.src.is_some() {
        return Err(Error::new("exactly one of url and src is required").into());
    }
    let name = args.file_name()?;
    let image = Image {
        checksum: args.checksum.as_deref().filter(|text| !text.is_empty()).map(checksum).transpose()?,
        file: args.src.as_ref().filter(|_| is_wanted).map(|src| local_file(invocation, src)).transpose()?,
        session: &Session::open(invocation, &args.session).await?,
        volid: format!("{}:{}/{name}", args.storage, args.content),
        storage: format!("/nodes/{}/storage/{}", segment(&args.node), segment(&args.storage)),
        args: &args,
        name,
    };
    let mut changed = !image.is_settled().await?;
    if changed && !invocation.check {
        let _turn = image.session.enter(Gate::Change(image.volid.clone())).await;
        changed = !image.is_settled().await?;
        if changed {
            image.settle().await?;
        }
    }
    let mut result = image.session.result(changed, Map::new().with("volid", image.volid.as_str()));
    if changed && invocation.diff {
        result.diffs.push(Diff::Note(format!("{} {}", if is_wanted { '+' } else { '-' }, image.volid)));
    }
    Ok(result)
}

impl Args {
    fn file_name(&self) -> Result<String> {
        let of_source = self.url.as_deref().map(file_name).or(self.src.as_deref().and_then(|it| it.rsplit('/').next()));
        let derived = of_source.map(|name| name.replace(|c| !is_safe_in_name(c), "_")).map(|name| {
            let stem = name.strip_suffix(".img").filter(|_| self.content == Content::Import);
            stem.map(|stem| format!("{stem}.qcow2")).unwrap_or(name)
        });
        let name = self.name.clone().or(derived).ok_or_else(|| Error::new("one of name, url and src is required"))?;
        check_file_name(&name).map(|()| name)
    }
}

fn checksum(text: &str) -> Result<(Algorithm, String)> {
    let parsed = text.trim().to_lowercase().split_once(':').and_then(|(name, digits)| {
        let algorithm = Algorithm::convert(&name.into(), &Environment::default()).ok()?;
        (hex::decode(digits).is_ok() && digits.len() == algorithm.of_bytes(b"").len())
            .then(|| (algorithm, digits.into()))
    });
    parsed.ok_or_else(|| Error::new("checksum must be ALGORITHM:DIGITS, such as sha256: and 64 hexadecimal digits"))
}

fn local_file(invocation: &Invocation, src: &str) -> Result<(PathBuf, u64), Diagnostic> {
    let path = locate(invocation, "files", src)?;
    let size = path.metadata().map_err(|error| Diagnostic::unreadable(&path, &error))?.len();
    Ok((path, size))
}

impl Image<'_> {
    /// Listings have no checksums, so an upload is repeated only when the size differs.
    async fn is_settled(&self) -> Result<bool> {
        let request = Request::get(format!("{}/content", self.storage)).with("content", self.args.content);
        let volumes = self.session.client.send(&request).await?;
        let found = volumes.items().iter().find(|volume| volume.text("volid").as_ref() == Some(&self.volid));
        Ok(match (found, &self.file) {
            (Some(volume), Some((_, size))) => volume.number("size").is_none_or(|stored| stored == *size),
            (found, _) => found.is_some() == (self.args.state == Presence::Present),
        })
    }

    async fn settle(&self) -> Result<(), ActionError> {
        match (self.args.state, &self.file, &self.args.url) {
            (Presence::Present, Some((path, _)), _) => self.upload(path).await,
            (Presence::Present, _, Some(url)) => Ok(self.download(url).await?),
            _ => {
                let request = Request::delete(format!("{}/content/{}", self.storage, segment(&self.volid)));
                Ok(self.session.write(request).await?)
            }
        }
    }

    async fn download(&self, url: &str) -> Result<()> {
        let request = Request::post(format!("{}/download-url", self.storage))
            .with("url", url)
            .with("content", self.args.content)
            .with("filename", &self.name)
            .with("verify-certificates", u8::from(self.args.validate_url_certs))
            .with_some("checksum-algorithm", self.checksum.as_ref().map(|it| it.0))
            .with_some("checksum", self.checksum.as_ref().map(|it| &it.1));
        match self.session.write(request).await {
            // The download of an interrupted run has ended in the meantime.
            Err(error) if self.checksum.is_none() && error.mentions("refusing to override existing file") => Ok(()),
            Err(error) => Err(Error::new(error.message.replace(url, &without_login(url)))),
            Ok(()) => Ok(()),
        }
    }

    async fn upload(&self, path: &Path) -> Result<(), ActionError> {
        let (algorithm, file) = (self.checksum.as_ref().map_or(Algorithm::Sha256, |it| it.0), path.to_owned());
        let digits = blocking(move || algorithm.of_file(&file).map_err(|error| Diagnostic::unreadable(&file, &error)));
        let digits = digits.await?;
        if self.checksum.as_ref().is_some_and(|expected| expected.1 != digits) {
            return Err(Error::new(format!("checksum mismatch: {} has {algorithm}:{digits}", path.display())).into());
        }
        let file = Part::file(path).await.map_err(|error| Diagnostic::unreadable(path, &error))?;
        // The server reads the parts in this order only.
        let form = Form::new()
            .text("content", self.args.content.to_string())
            .text("checksum-algorithm", algorithm.to_string())
            .text("checksum", digits)
            .part("filename", file.file_name(self.name.clone()));
        let (Session { client, timeout, .. }, request) =
            (self.session, Request::post(format!("{}/upload", self.storage)));
        let warnings = client.finish(&request, &client.upload(&request, form, *timeout).await?, *timeout).await?;
        warnings.into_iter().for_each(|warning| self.session.warn(warning));
        Ok(())
    }
}
