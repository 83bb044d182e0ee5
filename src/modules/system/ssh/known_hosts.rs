//! `known_hosts`.

use std::fs::File;
use std::io::Read;

use base64::prelude::{BASE64_STANDARD, Engine};
use hmac::{Hmac, KeyInit, Mac};
use serde_json::json;
use sha1::Sha1;

use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::modules::host::wildcard::Wildcard;
use crate::modules::system::{State, save, words};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "known_hosts",
        Effects::Converges,
        "Adds or removes a host's keys in an SSH `known_hosts` file.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The host, as `[name]:port` if the port is not 22.
        name | "host": String,
        /// Lines as `ssh-keyscan` prints them. Each replaces the host's key of the same type.
        key: Option<String>,
        /// Whether the keys should be in the file. `absent` without `key` removes all of the host's.
        state: State = "present",
        /// The file.
        path: HostPath = "~/.ssh/known_hosts",
        /// Whether the host's name is written as a hash.
        hash_host: bool = "false",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let host = args.name.to_lowercase();
    let keys = args.key_lines(&host)?;
    let _turn = take_turn();
    let file = TextFile::read(&args.path)?;
    let old: Vec<_> = file.text().lines().collect();
    let new = edit(&old, &host, &keys, args.state);
    let text = if new == old { file.text().into() } else { words::join_lines(&new) };
    let before_header = if file.exists() { args.path.as_str() } else { "/dev/null" };
    let diff = json!({"before_header": before_header, "after_header": args.path.as_str(), "before": file.text(), "after": text});
    let diffs = if new == old { Vec::new() } else { save(context, &file, &text)?.diffs };
    let outcome = Outcome::new(new != old).with("name", args.name).with("key", args.key).with("path", &args.path);
    let outcome = outcome.with("hash_host", args.hash_host).with("state", args.state.to_string()).with("diff", diff);
    Ok(outcome.with_diffs(diffs).describing(context, &args.path))
}

impl Args {
    fn key_lines(&self, host: &str) -> Result<Vec<String>> {
        let lines = self.key.as_deref().unwrap_or_default().lines();
        let lines: Vec<_> = lines.filter(|line| !line.trim().is_empty() && !line.starts_with('#')).collect();
        if lines.is_empty() {
            let is_removal = self.state == State::Absent && self.key.as_deref().is_none_or(str::is_empty);
            return if is_removal { Ok(Vec::new()) } else { Err(Failure::new("No key specified when adding a host")) };
        }
        if host.contains(',') {
            return Err(Failure::new(
                "Comma separated list of names is not supported. \
                 Please pass a single name to lookup in the known_hosts file.",
            ));
        }
        let mismatch = || Failure::new("Host parameter does not match hashed host field in supplied key").with("rc", 1);
        let entries: Vec<_> =
            lines.iter().map(|line| Entry::parse(line).ok_or_else(mismatch)).collect::<Result<_>>()?;
        if self.hash_host {
            return lines.iter().zip(entries).map(|(line, entry)| with_hashed_name(line, &entry, host)).collect();
        }
        if !entries.iter().any(|entry| entry.names(host)) {
            return Err(mismatch());
        }
        Ok(lines.into_iter().map(String::from).collect())
    }
}

fn with_hashed_name(line: &str, entry: &Entry, host: &str) -> Result<String> {
    let mut salt = [0; 20];
    File::open("/dev/urandom").and_then(|mut source| source.read_exact(&mut salt)).could_not("read", "/dev/urandom")?;
    let name = hashed_name(&salt, host);
    let mut words: Vec<_> = line.split_whitespace().collect();
    words[usize::from(entry.marker.is_some())] = &name;
    Ok(words.join(" "))
}

fn hashed_name(salt: &[u8], host: &str) -> String {
    let hash =
        Hmac::<Sha1>::new_from_slice(salt).expect("HMAC takes a key of any length").chain_update(host).finalize();
    format!("|1|{}|{}", BASE64_STANDARD.encode(salt), BASE64_STANDARD.encode(hash.into_bytes()))
}

struct Entry<'a> {
    /// `@cert-authority` or `@revoked`.
    marker: Option<&'a str>,
    hosts: &'a str,
    kind: &'a str,
    blob: &'a str,
}

impl<'a> Entry<'a> {
    fn parse(line: &'a str) -> Option<Entry<'a>> {
        let mut words = line.split_whitespace().peekable();
        let marker = words.next_if(|word| word.starts_with('@'));
        let hosts = words.next().filter(|word| !word.starts_with('#'))?;
        Some(Entry { marker, hosts, kind: words.next()?, blob: words.next()? })
    }

    fn salt(&self) -> Option<Vec<u8>> {
        BASE64_STANDARD.decode(self.hosts.strip_prefix("|1|")?.split_once('|')?.0).ok()
    }

    fn names(&self, host: &str) -> bool {
        if let Some(salt) = self.salt() {
            return hashed_name(&salt, host) == self.hosts;
        }
        // Brackets are plain text to OpenSSH, as in `[name]:port`.
        let matches = |pattern: &str| Wildcard::new(&pattern.to_lowercase().replace('[', "[[]")).matches(host);
        let patterns = self.hosts.split(',');
        patterns.clone().any(matches) && !patterns.filter_map(|pattern| pattern.strip_prefix('!')).any(matches)
    }

    /// Of two entries for one host. Hashes of one name differ by their salt.
    fn is_same(&self, other: &Entry) -> bool {
        (self.marker, self.kind, self.blob) == (other.marker, other.kind, other.blob)
            && (self.hosts == other.hosts || self.salt().and(other.salt()).is_some())
    }
}

fn edit<'a>(old: &[&'a str], host: &str, keys: &'a [String], state: State) -> Vec<&'a str> {
    let entries: Vec<_> = keys.iter().filter_map(|line| Some((line.as_str(), Entry::parse(line)?))).collect();
    let concerns = |entry: &Entry| entry.names(host) || entries.iter().any(|(_, new)| new.hosts == entry.hosts);
    let (mut lines, mut found) = (Vec::new(), vec![false; entries.len()]);
    for &line in old {
        let stays = Entry::parse(line).filter(concerns).is_none_or(|entry| {
            if let Some(index) = entries.iter().position(|(_, new)| new.is_same(&entry)) {
                found[index] = true;
                return state == State::Present;
            }
            // A host has one key of each type, but any number of authorities and revoked keys.
            let is_rival = entries.iter().any(|(_, new)| new.marker.is_none() && new.kind == entry.kind);
            entry.marker.is_some() || !(is_rival || keys.is_empty())
        });
        lines.extend(stays.then_some(line));
    }
    let missing = entries.iter().zip(found).filter(|(_, found)| !found && state == State::Present);
    lines.extend(missing.map(|((line, _), _)| *line));
    lines
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::modules::testing::Scratch;

    #[test]
    fn edits_as_ansible_does() {
        let old = ["@cert-authority *.example ssh-rsa CA", "a.example,10.0.0.1 ssh-rsa A", "[b]:2222 ssh-rsa B"];
        let [authority, a, b] = old;
        for (host, key, state, expected) in [
            ("a.example", "a.example,10.0.0.1 ssh-rsa A note", State::Present, vec![authority, a, b]),
            ("a.example", "a.example ssh-rsa N", State::Present, vec![authority, b, "a.example ssh-rsa N"]),
            ("b", "b ssh-rsa N", State::Present, vec![authority, a, b, "b ssh-rsa N"]),
            ("a.example", "a.example ssh-ed25519 A", State::Absent, vec![authority, a, b]),
            ("a.example", authority, State::Absent, vec![a, b]),
            ("a.example", "", State::Absent, vec![authority, b]),
            ("[b]:2222", "", State::Absent, vec![authority, a]),
        ] {
            let keys: Vec<_> = key.lines().map(String::from).collect();
            assert_eq!(edit(&old, host, &keys, state), expected, "{host} {key}");
        }
    }

    #[test]
    fn calls_at_once_lose_no_key() {
        let scratch = Scratch::default();
        std::thread::scope(|scope| {
            for host in 0..20 {
                let (scratch, key) = (&scratch, format!("{host} ssh-rsa A"));
                scope.spawn(move || scratch.succeed("known_hosts", json!({"name": host, "key": key, "path": "file"})));
            }
        });
        assert_eq!(scratch.read("file").lines().count(), 20);
    }

    #[test]
    fn a_hashed_name_is_found_again() {
        let mut scratch = Scratch::default();
        let key = "a.example ssh-rsa A\na.example ssh-ed25519 B\n";
        scratch.converge("known_hosts", json!({"name": "A.example", "key": key, "hash_host": true, "path": "file"}));
        assert_eq!(scratch.read("file").lines().filter(|line| line.starts_with("|1|")).count(), 2);
        scratch.converge("known_hosts", json!({"name": "a.example", "state": "absent", "path": "file"}));
        assert_eq!(scratch.read("file"), "");
        let message = scratch.fail("known_hosts", json!({"name": "b.example", "key": key, "path": "file"}));
        assert_eq!(message, "Host parameter does not match hashed host field in supplied key");
    }
}
