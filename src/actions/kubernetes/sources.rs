//! Where `kubectl_apply` gets its manifests.

use std::io;

use super::{Ran, Stop, files_in, read_on_host};
use crate::actions::Invocation;
use crate::actions::files::sources::{blocking, locate};
use crate::clients::kubernetes::Manifests;
use crate::data::{Diagnostic, Marks, Value};
use crate::modules::kubernetes::{MANIFESTS, is_url, manifest_files};
use crate::modules::{self, Cancellation, Controller, PayloadSink};
use crate::template::FileOptions;
use crate::wire::{Call, Fields};

pub(super) async fn add_src(
    manifests: &mut Manifests,
    invocation: &Invocation<'_>,
    src: &str,
    on_host: bool,
) -> Ran<()> {
    let args = Fields::from_iter([("src".into(), src.into())]);
    let files = match (on_host, is_url(src)) {
        (true, _) => read_on_host(invocation, &MANIFESTS, args).await?.map_err(Stop::Lacking)?,
        (false, true) => {
            let call = Call { module: MANIFESTS.declaration.name.into(), args, ..Call::default() };
            files_in(&blocking(move || Ok(modules::run(&call, &InProcess::default()))).await?.into())
                .map_err(Diagnostic::new)?
        }
        (false, false) => return add_own_files(manifests, invocation, src),
    };
    Ok(files.into_iter().try_for_each(|file| manifests.add(&file.path, &file.content.into()))?)
}

/// These may be vaulted. They are never templates.
fn add_own_files(manifests: &mut Manifests, invocation: &Invocation<'_>, src: &str) -> Ran<()> {
    for path in manifest_files(&locate(invocation, "files", src)?).map_err(Diagnostic::from)? {
        let source = invocation.templar.loader().read_source(&path)?;
        let marks = if source.is_secret() { Marks::SECRET } else { Marks::NONE };
        manifests.add(&path.to_string_lossy(), &Value::from(source.text()).marked(marks))?;
    }
    Ok(())
}

pub(super) fn add_template(manifests: &mut Manifests, invocation: &Invocation<'_>, name: &str) -> Ran<()> {
    let path = locate(invocation, "templates", name)?;
    let text = invocation.templar.render_file(&path, &FileOptions::default(), invocation.scope)?;
    Ok(manifests.add(&format!("{}, as rendered", path.display()), &text)?)
}

/// For a module that runs in the controller's own process.
#[derive(Default)]
struct InProcess(Cancellation);

impl Controller for InProcess {
    fn receive(&self, _: &[usize], _: &mut PayloadSink) -> io::Result<()> {
        Err(io::Error::other("the call has no payloads"))
    }

    fn cancellation(&self) -> &Cancellation {
        &self.0
    }
}
