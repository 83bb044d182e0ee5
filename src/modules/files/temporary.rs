//! `tempfile`.

use std::fs::Permissions;
use std::os::unix::fs::PermissionsExt;

use crate::compat::text::str_repr;
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, choices, parameters,
};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "tempfile",
        Effects::Unknown,
        "Makes a private file or folder with a new name, and returns it as `path`.",
    ),
    run,
};

choices! {
    enum Kind { File = "file", Directory = "directory" }
}

parameters! {
    struct Args {
        /// What to make.
        state: Kind = "file",
        /// The folder to make it in. The default is `TMPDIR`, or else `/tmp`.
        path: Option<HostPath>,
        /// How its name begins.
        prefix: String = "ansible.",
        /// How its name ends.
        suffix: String = "",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { state, path, prefix, suffix } = context.arguments()?;
    if context.check {
        return Ok(Outcome::skipped("remote module (tempfile) does not support check mode"));
    }
    if let Some((name, text)) =
        [("prefix", &prefix), ("suffix", &suffix)].into_iter().find(|(_, text)| text.contains('/'))
    {
        return Err(Failure::new(format!("{name} must be a valid file name component, got {}", str_repr(text))));
    }
    let environment = &context.environment;
    let mut usual =
        ["TMPDIR", "TEMP", "TMP"].into_iter().filter_map(|name| Some(environment.path(environment.get(name)?)));
    let folder = path.or_else(|| usual.find(|folder| folder.is_dir())).unwrap_or_else(|| environment.path("/tmp"));
    let mut builder = tempfile::Builder::new();
    builder.prefix(&prefix).suffix(&suffix).rand_bytes(8).disable_cleanup(true);
    let made = match state {
        Kind::File => builder.tempfile_in(&folder).map(|file| file.path().to_path_buf()),
        Kind::Directory => builder.permissions(Permissions::from_mode(0o700)).tempdir_in(&folder).map(|it| it.keep()),
    };
    let made = made.could_not(&format!("make a temporary {state} in"), &folder)?;
    Ok(Outcome::new(true).with("path", made.to_string_lossy()).describing(context, &made))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn what_is_made_is_private_and_stays() {
        let scratch = Scratch::default();
        for (state, mode) in [("file", 0o600), ("directory", 0o700)] {
            let outcome = scratch.succeed("tempfile", json!({"path": ".", "state": state, "suffix": ".x"}));
            let path = outcome.fields["path"].as_str().unwrap();
            assert!(path.contains("/ansible.") && path.ends_with(".x"));
            assert_eq!(scratch.mode(path), mode);
        }
    }
}
