//! `slurp`.

use std::fs::File;
use std::io::{self, ErrorKind, Read};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::modules::framework::{
    Context, Declaration, Effects, Failure, HostPath, Module, Result, os_error, parameters,
};
use crate::wire::Outcome;

/// The content becomes a variable, which is no place for more.
const SIZE_LIMIT: u64 = 64 << 20;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "slurp",
        Effects::None,
        "Returns a file's content, up to 64 MiB, as `content`.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The file to read.
        src | "path": HostPath,
        /// Whether the content is returned in base64 rather than as text.
        armor: bool = "true",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { src, armor } = context.arguments()?;
    let mut bytes = Vec::new();
    File::open(&src)
        .and_then(|file| file.take(SIZE_LIMIT + 1).read_to_end(&mut bytes))
        .map_err(|it| unreadable(&src, &it))?;
    if bytes.len() as u64 > SIZE_LIMIT {
        return Err(Failure::new(format!("{src} is larger than {} MiB; use fetch instead", SIZE_LIMIT >> 20)));
    }
    let (content, encoding) = match armor {
        true => (BASE64_STANDARD.encode(bytes), "base64"),
        false => (
            String::from_utf8(bytes).map_err(|_| Failure::new(format!("{src} is not UTF-8; leave armor on")))?,
            "utf-8",
        ),
    };
    Ok(Outcome::new(false).with("content", content).with("source", &src).with("encoding", encoding))
}

pub(super) fn unreadable(src: &HostPath, error: &io::Error) -> Failure {
    Failure::new(match error.kind() {
        ErrorKind::NotFound => format!("File not found: {src}"),
        ErrorKind::PermissionDenied => format!("File is not readable: {src}"),
        ErrorKind::IsADirectory => format!("Source is a directory and must be a file: {src}"),
        _ => format!("Unable to slurp file: {src}: {}", os_error(error)),
    })
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn returns_bytes_or_says_why_not() {
        let scratch = Scratch::default();
        scratch.write("file", b"a\xff");
        assert_eq!(scratch.succeed("slurp", json!({"src": "file"})).fields["content"], "Yf8=");
        assert_eq!(scratch.fail("slurp", json!({"path": "x"})), "File not found: x");
        assert_eq!(scratch.fail("slurp", json!({"src": "."})), "Source is a directory and must be a file: .");
    }
}
