//! The host's half of the Kubernetes actions: reading kubeconfigs and manifests.

use std::fs::{self, File};
use std::io::{ErrorKind, Read};
use std::path::{self, Path, PathBuf};

use serde_json::{Value as Json, json};

use super::framework::{Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters};
use super::network::http;
use crate::wire::Outcome;

const SIZE_LIMIT: u64 = 64 << 20;

/// Both return `files`, each with a `path` and its `content`.
pub static CONFIG: Module = Module {
    declaration: Declaration::new::<ConfigArgs>("kubernetes.config", Effects::None, "Reads a user's kubeconfig."),
    run: config,
};

pub static MANIFESTS: Module = Module {
    declaration: Declaration::new::<ManifestArgs>("kubernetes.manifests", Effects::None, "Reads manifests."),
    run: manifests,
};

parameters! {
    struct ConfigArgs {
        /// The files to read, instead of those that kubectl would.
        paths: Option<Vec<HostPath>>,
    }
}

parameters! {
    struct ManifestArgs {
        /// A file, a folder or a URL.
        src: String,
    }
}

fn config(context: &Context) -> Result<Outcome> {
    let ConfigArgs { paths } = context.arguments()?;
    let paths = match paths {
        Some(paths) => paths.iter().map(|path| path.to_path_buf()).collect(),
        None => usual_configs(context),
    };
    read_all(&paths)
}

/// kubectl passes over the entries of `KUBECONFIG` that are missing. If all are, reading them says so.
fn usual_configs(context: &Context) -> Vec<PathBuf> {
    let environment = &context.environment;
    let listed = environment.get("KUBECONFIG").filter(|list| !list.trim_matches(':').is_empty());
    let names = listed.as_deref().unwrap_or("~/.kube/config").split(':').filter(|name| !name.is_empty());
    let paths = names.map(|name| environment.path(environment.expand(name)).to_path_buf());
    let (missing, present): (Vec<_>, Vec<_>) =
        paths.partition(|path| path.metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound));
    if present.is_empty() { missing } else { present }
}

fn manifests(context: &Context) -> Result<Outcome> {
    let ManifestArgs { src } = context.arguments()?;
    if !is_url(&src) {
        return read_all(&manifest_files(&context.environment.path(context.environment.expand(&src)))?);
    }
    let file = file(&http::without_login(&src), http::read(context, &src, true)?)?;
    Ok(Outcome::new(false).with("files", vec![file]))
}

pub fn is_url(source: &str) -> bool {
    source.starts_with("https://") || source.starts_with("http://")
}

/// The file itself, or a folder's own YAML and JSON files by name, as for `kubectl apply -f`.
pub fn manifest_files(source: &Path) -> Result<Vec<PathBuf>> {
    if !source.is_dir() {
        return Ok(vec![source.into()]);
    }
    let listed = fs::read_dir(source).and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect());
    let mut paths: Vec<PathBuf> = listed.could_not("list", source.display())?;
    paths.retain(|path| {
        path.extension().is_some_and(|it| it == "yaml" || it == "yml" || it == "json") && !path.is_dir()
    });
    paths.sort();
    if paths.is_empty() {
        return Err(Failure::new(format!("{} has no .yaml, .yml or .json file", source.display())));
    }
    Ok(paths)
}

fn read_all(paths: &[PathBuf]) -> Result<Outcome> {
    let read = |path: &PathBuf| {
        let (path, mut bytes) = (path::absolute(path).could_not("read", path.display())?, Vec::new());
        let opened = File::open(&path).and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes));
        if opened.could_not("read", path.display())? as u64 > SIZE_LIMIT {
            return Err(Failure::new(format!("{} is larger than {} MiB", path.display(), SIZE_LIMIT >> 20)));
        }
        file(&path.to_string_lossy(), bytes)
    };
    Ok(Outcome::new(false).with("files", paths.iter().map(read).collect::<Result<Vec<_>>>()?))
}

fn file(path: &str, bytes: Vec<u8>) -> Result<Json> {
    let content = String::from_utf8(bytes).map_err(|_| Failure::new(format!("{path} is not UTF-8")))?;
    Ok(json!({"path": path, "content": content}))
}
