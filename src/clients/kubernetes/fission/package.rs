//! Storing a package, and what must follow: a build, and new pods for its functions.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value as Json, json};
use sha2::{Digest, Sha256};

use super::{API_VERSION, Archive, Fission, Slot, is_blank};
use crate::clients::kubernetes::{Address, Change, Deadline, Error, Result, Selection, Verb, remove, text};

pub(super) const NAME_IN_FUNCTION: &str = "/spec/package/packageref/name";
const STAMP_IN_FUNCTION: &str = "/spec/package/packageref/resourceversion";
const CODE_HASH: &str = "runbook/code-hash";
/// Stored together with new code and removed once all has followed, so that an interrupted run can be finished.
const UNFINISHED: &str = "runbook/unfinished";

pub struct Package {
    pub environment: String,
    pub archive: Archive,
    /// The archive is a source for the environment's builder.
    pub is_built: bool,
    pub build_command: Option<String>,
    pub code_hash: Option<String>,
    /// Whether to wait for the build's end.
    pub wait: bool,
}

pub struct Shipped {
    pub change: Change,
    pub build_status: String,
    pub build_log: String,
    /// The names of the functions that were stamped.
    pub restamped: Vec<String>,
    pub failure: Option<Error>,
}

impl Package {
    fn section(&self) -> &'static str {
        if self.is_built { "source" } else { "deployment" }
    }

    fn object(&self, fission: &Fission, slot: &Slot) -> Json {
        let environment = fission.reference(&self.environment);
        let mut object = slot.object(json!({"environment": environment, self.section(): self.archive.to_json()}));
        if let Some(command) = &self.build_command {
            object["spec"]["buildcmd"] = command.as_str().into();
        }
        if let Some(hash) = &self.code_hash {
            object["metadata"]["annotations"][CODE_HASH] = hash.as_str().into();
        }
        object
    }

    /// The fields that say what code there is. A built package's `deployment` is the builder's.
    fn code_fields(&self) -> Vec<String> {
        let archive = ["literal", "url", "checksum", "oci"].map(|key| format!("/spec/{}/{key}", self.section()));
        let source = (!self.is_built).then(|| "/spec/source".into());
        archive.into_iter().chain(source).chain(["/spec/buildcmd".into(), "/spec/environment/name".into()]).collect()
    }

    /// Whether the stored package needs a build or a new status, or its functions new pods.
    fn is_due(&self, wanted: &Json, live: &Json) -> bool {
        let differs = |pointer: &String| match (wanted.pointer(pointer), live.pointer(pointer)) {
            (None, Some(stored)) => !is_blank(stored),
            (wanted, stored) => wanted != stored,
        };
        let is_stuck = match status(live) {
            "failed" => true,
            "none" => self.is_built,
            "succeeded" => self.is_built && live.pointer("/spec/deployment").is_none_or(is_blank),
            "pending" | "running" => !self.is_built,
            _ => false,
        };
        is_stuck
            || self.code_fields().iter().any(differs)
            || annotation(wanted, CODE_HASH) != annotation(live, CODE_HASH)
            || !annotation(live, UNFINISHED).is_null()
    }
}

fn status(package: &Json) -> &str {
    text(package, "/status/buildstatus")
}

fn annotation<'a>(object: &'a Json, name: &str) -> &'a Json {
    &object["metadata"]["annotations"][name]
}

impl Fission<'_> {
    pub async fn ship(&self, mut slot: Slot, package: &Package, by: Deadline) -> Result<Shipped> {
        self.check_environment(package).await?;
        let mut object = package.object(self, &slot);
        let is_due = slot.live.as_ref().is_none_or(|live| package.is_due(&object, live));
        let functions = if is_due { self.functions_of(&slot.address.name).await? } else { Vec::new() };
        // The first build starts by itself.
        let has_sequel = is_due && !self.0.check && (slot.live.is_some() || !package.is_built);
        if has_sequel {
            object["metadata"]["annotations"][UNFINISHED] = "true".into();
        }
        if has_sequel && slot.live.as_ref().is_some_and(|live| status(live) == "running") {
            slot.live = Some(self.await_status(&slot.address, by, |status| status != "running").await?);
        }
        let fields = package.code_fields();
        let rivals: Vec<_> = fields.iter().map(String::as_str).filter(|it| object.pointer(it).is_none()).collect();
        let mut stored = self.store(&slot, &object, &rivals).await?;
        if has_sequel {
            stored = self.restart(&slot.address, stored, package.is_built, by).await?;
        }
        if package.is_built && package.wait && !self.0.check {
            stored = self.await_status(&slot.address, by, |status| matches!(status, "succeeded" | "failed")).await?;
        }
        let build_status = match status(&stored) {
            known if !(known.is_empty() || (is_due && self.0.check)) => known,
            _ if package.is_built => "pending",
            _ => "none",
        };
        let (build_status, build_log) = (build_status.to_string(), text(&stored, "/status/buildlog").to_string());
        let is_served = matches!(&*build_status, "none" | "succeeded") || self.0.check;
        let restamped = if is_served { self.restamp(functions, &stored, package.is_built).await? } else { Vec::new() };
        if has_sequel {
            self.0.merge(&slot.address, "", &json!({"metadata": {"annotations": {UNFINISHED: null}}})).await?;
            remove(&mut stored, &format!("/metadata/annotations/{}", UNFINISHED.replace('/', "~1")));
        }
        let failure = (build_status == "failed")
            .then(|| Error::failed(format!("the build of {} failed:\n{}", slot.address, build_log.trim_end())));
        let mut change = Change::new(slot.address, slot.live, Some(stored));
        if change.verb != Verb::Created && (is_due || package.is_built) {
            // The builder's own writes are no change of ours, and a rebuild of the same source is one.
            change.verb = if is_due { Verb::Configured } else { Verb::Unchanged };
        }
        Ok(Shipped { change: abridged(self.0.noted(change)), build_status, build_log, restamped, failure })
    }

    /// Without a builder, a build would stay pending for ever.
    async fn check_environment(&self, package: &Package) -> Result<()> {
        let environment = self.referent("Environment", &package.environment).await?;
        if package.is_built
            && (text(&environment, "/spec/builder/image").is_empty() || environment["spec"]["version"] == 1)
        {
            let name = &package.environment;
            return Err(Error::failed(format!(
                "Environment {name} cannot build: it needs a builder_image and version 2 or 3"
            )));
        }
        Ok(())
    }

    /// Up to Fission 1.27, new source is built only when the status is set back to `pending`.
    async fn restart(&self, address: &Address, mut stored: Json, is_built: bool, by: Deadline) -> Result<Json> {
        if status(&stored) == "running" {
            stored = self.await_status(address, by, |status| status != "running").await?;
        }
        let wanted = if is_built { "pending" } else { "none" };
        if status(&stored) == wanted {
            return Ok(stored);
        }
        // Before 1.25 the status is part of the object. Since then, it is dropped there without a word.
        let part = if address.resource.has_status { "/status" } else { "" };
        self.0.merge(address, part, &json!({"status": {"buildstatus": wanted, "buildlog": null}})).await
    }

    async fn await_status(&self, address: &Address, by: Deadline, is_awaited: fn(&str) -> bool) -> Result<Json> {
        by.until(async || {
            let live =
                self.0.get(address).await?.ok_or_else(|| Error::failed(format!("{address} has been deleted")))?;
            let obstacle = match status(&live) {
                status if is_awaited(status) => return Ok(Ok(live)),
                "" => "has no build status; does Fission serve this namespace?".into(),
                "pending" => "is still pending; is the environment's builder pod ready?".into(),
                status => format!("has the build status '{status}'"),
            };
            Ok(Err(vec![format!("{address} {obstacle}")]))
        })
        .await
    }

    async fn functions_of(&self, package: &str) -> Result<Vec<(Address, Json)>> {
        let Some(resource) = self.0.resource(API_VERSION, "Function").await? else { return Ok(Vec::new()) };
        let functions = self.0.list(&Selection::all(&resource, &self.0.namespace)).await?;
        let dependent = functions.into_iter().filter(|function| text(function, NAME_IN_FUNCTION) == package);
        Ok(dependent.map(|function| (Address::of(&resource, &function), function)).collect())
    }

    /// `functions` are as they were before the package changed. Those that a builder has stamped since are left alone.
    async fn restamp(&self, functions: Vec<(Address, Json)>, package: &Json, is_built: bool) -> Result<Vec<String>> {
        for (address, before) in functions.iter().filter(|_| !self.0.check) {
            let is_stale = |now: Json| text(&now, STAMP_IN_FUNCTION) == text(before, STAMP_IN_FUNCTION);
            if !is_built || self.0.get(address).await?.is_some_and(is_stale) {
                self.stamp(address, package).await?;
            }
        }
        Ok(functions.into_iter().map(|(address, _)| address.name).collect())
    }
}

/// Puts a size and a hash in place of each archive, for the diff.
pub(super) fn abridged(mut change: Change) -> Change {
    for object in [&mut change.before, &mut change.after].into_iter().flatten() {
        for pointer in ["/spec/source/literal", "/spec/deployment/literal"] {
            if let Some(Json::String(literal)) = object.pointer_mut(pointer) {
                let bytes = BASE64_STANDARD.decode(&literal).unwrap_or_default();
                *literal = format!("{} bytes, sha256 {}", bytes.len(), hex::encode(Sha256::digest(&bytes)));
            }
        }
    }
    change
}
