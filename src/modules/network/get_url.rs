//! `get_url`.

use std::io::{Read, Seek};
use std::time::Instant;

use serde_json::Value as Json;
use ureq::http::{Method, StatusCode};

use super::checksum::Checksum;
use super::download::Destination;
use super::http::{self, Client, Options, Response};
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::{attributes::Attributes, digest, paths};
use crate::wire::Outcome;

pub static MODULE: Module =
    Module { declaration: Declaration::new::<Args>("get_url", Effects::Unknown, "Downloads a file on the host."), run };

parameters! {
    struct Args {
        /// An `http`, `https` or `file` URL.
        url: String,
        /// The file to write, or a folder in which the server's name for the file is used.
        dest: HostPath,
        /// `ALGORITHM:DIGITS`, or `ALGORITHM:URL` of a list of checksums. A file that has it is not downloaded again.
        checksum: Option<String>,
        /// Whether to download a file that seems up to date. It is still replaced only if it differs.
        force: bool = "false",
        /// Whether to keep the old file under a name with the date and time.
        backup: bool = "false",
        /// How many seconds the server may stay silent.
        timeout: i64 = "10",
        /// A folder that holds the download until it is complete.
        tmp_dest: Option<HostPath>,
    }
    + options: Options
    + attributes: Attributes
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let started = Instant::now();
    let mut outcome = args.converge(context).unwrap_or_else(Outcome::from);
    for (name, value) in [("dest", Json::from(&args.dest)), ("checksum_dest", Json::Null), ("checksum_src", Json::Null)]
    {
        outcome.fields.entry(name).or_insert(value);
    }
    let dest = context.environment.path(outcome.fields["dest"].as_str().unwrap_or_default());
    let outcome = outcome.with("url", http::without_login(&args.url)).with("elapsed", started.elapsed().as_secs());
    Ok(outcome.describing(context, &dest))
}

impl Args {
    fn converge(&self, context: &Context) -> Result<Outcome> {
        let client = Client::new(context, &self.options, self.timeout)?;
        let checksum = self.checksum.as_deref().filter(|text| !text.is_empty());
        let checksum = checksum.map(|text| Checksum::resolve(text, &self.url, &client)).transpose()?;
        if let Some(checksum) = checksum.as_ref().filter(|_| !self.force && self.dest.is_file())
            && checksum.algorithm.of_file(&self.dest).could_not("read", &self.dest)? == checksum.digits
        {
            let changed = self.adjust(context)?;
            let addition = if changed { " but file attributes changed" } else { "" };
            return Ok(Outcome::new(changed).with("msg", format!("file already exists{addition}")));
        }
        let mut request = client.request(&self.url)?;
        request.method = if context.check { Method::HEAD } else { Method::GET };
        request.refresh(&self.dest, self.force || (checksum.is_some() && self.dest.is_file()))?;
        let response = client.send(request).map_err(|error| Failure::new(http::describe(&error)))?;
        let outcome = Outcome::default().with("msg", response.summary()).with("status_code", response.status.as_u16());
        match response.status {
            StatusCode::OK => self.receive(context, response, checksum.as_ref(), outcome),
            StatusCode::NOT_MODIFIED => {
                Ok(Outcome { changed: self.dest.is_file() && self.adjust(context)?, ..outcome })
            }
            _ => Err(outcome.with("response", response.summary()).fail("Request failed")),
        }
    }

    fn adjust(&self, context: &Context) -> Result<bool> {
        Ok(self.attributes.apply(context, &paths::through_link(&self.dest))?.any())
    }

    fn receive(
        &self,
        context: &Context,
        response: Response,
        checksum: Option<&Checksum>,
        outcome: Outcome,
    ) -> Result<Outcome> {
        let path = if self.dest.is_dir() { self.dest.child(response.file_name()) } else { self.dest.clone() };
        let destination = Destination { path: &path, attributes: &self.attributes, backup: self.backup };
        let present = destination.inspect()?;
        let mut outcome = outcome.with("dest", &path).with("src", &path).with("checksum_dest", present.clone());
        if context.check {
            return Ok(Outcome { changed: true, ..outcome });
        }
        let stored = destination.store(context, self.stage(response)?, present.as_deref(), checksum)?;
        if let Some(backup) = &stored.backup {
            outcome.set("backup_file", backup);
        }
        Ok(Outcome { changed: stored.changed, ..outcome }.with("checksum_src", stored.sha1).with("md5sum", stored.md5))
    }

    fn stage<'a>(&self, response: Response<'a>) -> Result<Box<dyn Read + 'a>> {
        match self.tmp_dest.as_ref().filter(|folder| !folder.as_str().is_empty()) {
            None => Ok(Box::new(response)),
            Some(folder) if folder.is_dir() => {
                let mut file = tempfile::tempfile_in(folder).could_not("write in", folder)?;
                digest::pour(response, &mut file).and_then(|_| file.rewind()).could_not("download", &self.dest)?;
                Ok(Box::new(file))
            }
            Some(file) if file.exists() => Err(Failure::new(format!("{file} is a file but should be a directory."))),
            Some(missing) => Err(Failure::new(format!("{missing} directory does not exist."))),
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::test_server::{Server, reply, scratch};

    const SHA256_OF_ONE: &str = "7692c3ad3540bb803c020b3aee66cd8887123234ea0c6e7143c0add73ff431ed";

    fn server() -> Server {
        Server::start(|request| match request.target() {
            "/sums" => reply(200, &[], format!("{SHA256_OF_ONE}  one\n")),
            "/named" => reply(200, &["Content-Disposition: attachment; filename=\"../a;b\""], "one"),
            "/cut" => b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\ncut".into(),
            "/one" if request.header("if-modified-since").is_some() => reply(304, &[], ""),
            "/one" => reply(200, &[], "one"),
            _ => reply(404, &[], ""),
        })
    }

    #[test]
    fn a_file_is_downloaded_until_it_is_known_to_be_current() {
        let (mut scratch, server) = (scratch(), server());
        let made = scratch.converge("get_url", json!({"url": server.url("/one"), "dest": "a", "mode": "0600"}));
        assert_eq!((scratch.read("a").as_str(), scratch.mode("a")), ("one", 0o600));
        assert_eq!(made.fields["msg"], "OK (3 bytes)");
        assert_eq!(made.fields["md5sum"], "f97c5d29941bfb1b2fdab0874906ab82");
        assert!(!scratch.succeed("get_url", json!({"url": server.url("/one"), "dest": "a", "force": true})).changed);

        scratch.write("a", "stale");
        let checksum = format!("sha256:{}", server.url("/sums"));
        let made = scratch
            .converge("get_url", json!({"url": server.url("/one"), "dest": "a", "checksum": checksum, "backup": true}));
        assert_eq!(scratch.read(made.fields["backup_file"].as_str().unwrap()), "stale");
        let args = json!({"url": server.url("/gone"), "dest": "a", "checksum": format!("sha256:{SHA256_OF_ONE}")});
        assert_eq!(scratch.succeed("get_url", args).fields["msg"], "file already exists");
    }

    #[test]
    fn a_server_names_a_file_only_inside_the_folder() {
        let (scratch, server) = (scratch(), server());
        scratch.write("in/other", "");
        scratch.succeed("get_url", json!({"url": server.url("/named"), "dest": "in", "tmp_dest": "."}));
        scratch.succeed("get_url", json!({"url": format!("file://{}", scratch.path("in/a;b").display()), "dest": "."}));
        assert_eq!([scratch.read("in/a;b"), scratch.read("a;b")], ["one", "one"]);
    }

    #[test]
    fn a_bad_download_leaves_the_old_file() {
        let (scratch, server) = (scratch(), server());
        scratch.write("a", "old");
        let cases = [
            (server.url("/gone"), "", "Request failed"),
            (server.url("/cut"), "", "Could not download a"),
            (server.url("/one"), "md5:00", "The checksum for a did not match 00; it was f97c5d29"),
            (server.url("/one"), "md5:xyz", "The checksum format is invalid"),
            ("ftp://127.0.0.1/a".into(), "", "ftp URLs are not supported"),
        ];
        for (url, checksum, expected) in cases {
            let message =
                scratch.fail("get_url", json!({"url": url, "dest": "a", "checksum": checksum, "force": true}));
            assert!(message.starts_with(expected), "{message}");
            assert_eq!((scratch.read("a").as_str(), scratch.path("").read_dir().unwrap().count()), ("old", 1));
        }
    }

    #[test]
    fn unarchive_takes_a_url() {
        let scratch = scratch();
        scratch.succeed("shell", json!({"cmd": "echo one > a; tar czf a.tgz a; mkdir out"}));
        let archive = std::fs::read(scratch.path("a.tgz")).unwrap();
        let server = Server::start(move |_| reply(200, &[], &archive));
        scratch.succeed("unarchive", json!({"src": server.url("/a.tgz"), "dest": "out", "remote_src": true}));
        assert_eq!(scratch.read("out/a"), "one\n");
    }
}
