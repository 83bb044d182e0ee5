//! `authorized_key`.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde_json::Value as Json;

use super::{owned_by, refuse_planted_link};
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, parameters,
};
use crate::modules::host::accounts::User;
use crate::modules::host::draft::Safeguards;
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::modules::host::{paths, selinux};
use crate::modules::system::{State, words};
use crate::wire::{Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "authorized_key",
        Effects::Converges,
        "Adds or removes the SSH keys that may log in as a user.",
    )
    .also_named(&["ansible.posix.authorized_key"]),
    run,
};

parameters! {
    struct Args {
        /// Whose keys these are.
        user: String,
        /// Public keys, one a line, or an `https://` or `file://` address from which the host reads them.
        key: String,
        /// Whether the keys should be in the file.
        state: State = "present",
        /// The file, if not `~/.ssh/authorized_keys`.
        path: Option<HostPath>,
        /// Whether the file's folder is made the user's and private. Turn it off for a shared folder.
        manage_dir: bool = "true",
        /// Options for each key, such as `no-pty,from="10.0.0.1"`.
        key_options: Option<String>,
        /// A comment in place of each key's own.
        comment: Option<String>,
        /// Whether everything else is removed from the file.
        exclusive: bool = "false",
        /// Whether the certificate of an `https://` address is checked.
        validate_certs: bool = "true",
        /// Whether a link is written through rather than replaced.
        follow: bool = "false",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let source = args.key_text(context)?;
    let keys = args.keys(&source)?;
    let user = context.accounts.user_named(&args.user);
    let path = match (&args.path, &user) {
        (Some(path), _) if context.check || user.is_some() => path.clone(),
        (None, Some(user)) => Path::new(&user.home).join(".ssh/authorized_keys").into(),
        _ if context.check => {
            return Err(Failure::new("Either user must exist or you must provide full path to key file in check mode"));
        }
        _ => return Err(Failure::new(format!("Failed to lookup user {}: name not found", args.user))),
    };
    let target = if args.follow { paths::real(&path).into() } else { path.clone() };
    [&target.folder(), &target].into_iter().try_for_each(refuse_planted_link)?;
    let _turn = take_turn();
    let file = TextFile::read(&target)?.following_links(false);
    let mut outcome = args.echo().with("keyfile", &target);
    if let Some(text) = edit(file.text(), &keys, args.state, args.exclusive) {
        let user = user.filter(|_| !context.check);
        if let Some(user) = user.as_ref().filter(|_| args.manage_dir) {
            make_private(context, &path.folder(), user)?;
        }
        let attributes = user.map(|user| owned_by(&user, "0600")).unwrap_or_default();
        outcome.diffs = file.save(context, Some(&text), &attributes, &Safeguards::default())?.diffs;
        outcome.changed = true;
    }
    Ok(args.path.iter().fold(outcome, |outcome, path| outcome.describing(context, path)))
}

fn make_private(context: &Context, folder: &HostPath, user: &User) -> Result<()> {
    let mut attributes = owned_by(user, "0700");
    if !folder.exists() {
        fs::create_dir(folder).could_not("create", folder)?;
        attributes.setype = selinux::is_enabled().then(|| "_default".into());
    }
    attributes.apply(context, &paths::through_link(folder)).map(drop)
}

impl Args {
    fn key_text(&self, context: &Context) -> Result<String> {
        if let Some(path) = self.key.strip_prefix("file://") {
            return fs::read_to_string(path).could_not("read the key file", path);
        }
        if !self.key.starts_with("http://") && !self.key.starts_with("https://") {
            return Ok(self.key.clone());
        }
        let request: [(_, Json); 3] = [
            ("url", self.key.trim().into()),
            ("return_content", true.into()),
            ("validate_certs", self.validate_certs.into()),
        ];
        let answer =
            context.enlist("uri", request.into_iter().map(|(name, value)| (name.into(), value)).collect::<Fields>());
        let answer = answer.map_err(|error| Failure::new(format!("Error getting key from: {}: {error}", self.key)))?;
        Ok(answer.fields.get("content").and_then(Json::as_str).unwrap_or_default().into())
    }

    fn keys<'a>(&'a self, text: &'a str) -> Result<Vec<Key<'a>>> {
        let [options, comment] = [&self.key_options, &self.comment].map(|text| text.as_deref().map(str::trim));
        words::one_line("key_options", options.unwrap_or_default())?;
        words::one_line("comment", comment.unwrap_or_default())?;
        let lines = text.lines().map(str::trim).filter(|line| !line.is_empty() && !line.starts_with('#'));
        let parse = |line| {
            let key = Key::parse(line).ok_or_else(|| Failure::new(format!("invalid key specified: {line}")))?;
            Ok(Key { options: options.unwrap_or(key.options), comment: comment.unwrap_or(key.comment), ..key })
        };
        lines.map(parse).collect()
    }

    fn echo(&self) -> Outcome {
        Outcome::default()
            .with("user", &*self.user)
            .with("key", &*self.key)
            .with("state", self.state.to_string())
            .with("path", self.path.as_ref())
            .with("manage_dir", self.manage_dir)
            .with("key_options", self.key_options.clone())
            .with("comment", self.comment.clone())
            .with("exclusive", self.exclusive)
            .with("validate_certs", self.validate_certs)
            .with("follow", self.follow)
    }
}

struct Key<'a> {
    options: &'a str,
    kind: &'a str,
    blob: &'a str,
    comment: &'a str,
}

impl<'a> Key<'a> {
    fn parse(line: &'a str) -> Option<Key<'a>> {
        const KINDS: [&str; 5] = ["ssh-", "ecdsa-sha2-", "rsa-sha2-", "sk-", "webauthn-sk-"];
        let line = Some(line.trim()).filter(|line| !line.starts_with('#'))?;
        let mut rest = line;
        while !KINDS.iter().any(|kind| rest.starts_with(kind)) {
            rest = rest.split_once(unquoted(char::is_whitespace))?.1;
        }
        let (kind, after) = rest.split_once(char::is_whitespace)?;
        let (blob, comment) = after.trim().split_once(char::is_whitespace).unwrap_or((after.trim(), ""));
        Some(Key { options: line[..line.len() - rest.len()].trim(), kind, blob, comment: comment.trim() })
    }

    /// The order of options and the spacing of a comment make no difference.
    fn is_same(&self, other: &Key) -> bool {
        fn essence<'k>(key: &Key<'k>) -> (&'k str, &'k str, Vec<&'k str>, Vec<&'k str>) {
            let mut options: Vec<_> = key.options.split(unquoted(|c| c == ',')).collect();
            options.sort_unstable();
            (key.blob, key.kind, options, key.comment.split_whitespace().collect())
        }
        essence(self) == essence(other)
    }

    /// Ansible leaves the space before an empty comment too.
    fn line(&self) -> String {
        format!("{} {} {} {}", self.options, self.kind, self.blob, self.comment).trim_start().into()
    }
}

/// Matches separators that are outside double quotes, when given a text's characters in order.
fn unquoted(is_separator: fn(char) -> bool) -> impl FnMut(char) -> bool {
    let (mut quoted, mut escaped) = (false, false);
    move |c| {
        quoted ^= c == '"' && !escaped;
        escaped = c == '\\';
        !quoted && is_separator(c)
    }
}

/// The new text, if anything has to change. A key whose options or comment change moves to the end.
fn edit(text: &str, keys: &[Key], state: State, exclusive: bool) -> Option<String> {
    // Of two lines for one key, the later counts.
    let wanted: HashMap<_, _> = keys.iter().map(|key| (key.blob, key)).collect();
    let (mut lines, mut kept) = (Vec::new(), HashSet::new());
    for line in text.lines() {
        let stays = match Key::parse(line).and_then(|old| Some((wanted.get(old.blob)?, old))) {
            Some((new, old)) if state == State::Present && old.is_same(new) => {
                kept.insert(new.blob);
                true
            }
            Some(_) => false,
            None => state == State::Absent || !exclusive,
        };
        lines.extend(stays.then(|| line.to_owned()));
    }
    let mut changed = lines.len() != text.lines().count();
    for key in keys.iter().filter(|key| state == State::Present && kept.insert(key.blob)) {
        lines.push(wanted[key.blob].line());
        changed = true;
    }
    changed.then(|| words::join_lines(lines))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::host::accounts::Accounts;
    use crate::modules::network::test_server::{self, Server, reply};
    use crate::modules::testing::Scratch;

    fn with_place(mut args: serde_json::Value) -> serde_json::Value {
        args["user"] = Accounts::default().current_user().unwrap().name.into();
        args["path"] = "ssh/keys".into();
        args
    }

    #[test]
    fn edits_as_ansible_does() {
        let old = "# mine\nno-pty,command=\"echo ssh-rsa, x\" ssh-rsa AAA a\nssh-ed25519 BBB\n";
        for (args, expected) in [
            (json!({"key": "ssh-ed25519 BBB\n"}), old.into()),
            (json!({"key": "ssh-rsa AAA a", "key_options": "command=\"echo ssh-rsa, x\",no-pty"}), old.into()),
            (json!({"key": "# new\r\nssh-rsa CCC\r\n"}), format!("{old}ssh-rsa CCC \n")),
            (json!({"key": "ssh-rsa AAA", "comment": "b c"}), "# mine\nssh-ed25519 BBB\nssh-rsa AAA b c\n".into()),
            (json!({"key": "ssh-rsa AAA other", "state": "absent"}), "# mine\nssh-ed25519 BBB\n".into()),
            (json!({"key": "ssh-ed25519 BBB", "exclusive": true}), "ssh-ed25519 BBB\n".to_string()),
        ] {
            let (mut scratch, args) = (Scratch::default(), with_place(args));
            scratch.write("ssh/keys", old);
            if expected == old {
                assert!(!scratch.succeed("authorized_key", args.clone()).changed, "{args}");
            } else {
                scratch.converge("authorized_key", args.clone());
                assert_eq!((scratch.mode("ssh"), scratch.mode("ssh/keys")), (0o700, 0o600));
            }
            assert_eq!(scratch.read("ssh/keys"), expected, "{args}");
        }
    }

    #[test]
    fn refuses_what_is_not_one_key_a_line() {
        for (args, expected) in [
            (json!({"key": "ssh-rsa"}), "invalid key specified: ssh-rsa"),
            (json!({"key": "ssh-rsa A", "comment": "x\nssh-rsa B"}), "'comment' must not contain a line break"),
        ] {
            assert_eq!(Scratch::default().fail("authorized_key", with_place(args)), expected);
        }
    }

    #[test]
    fn a_probe_asks_no_server_for_keys() {
        let (mut scratch, server) = (test_server::scratch(), Server::start(|_| reply(200, &[], "ssh-rsa A")));
        let fetched = with_place(json!({"key": server.url("/")}));
        assert!(scratch.succeed("authorized_key", fetched.clone()).disturbed);
        assert!(scratch.is_settled_ahead("authorized_key", with_place(json!({"key": "ssh-rsa A"}))));
        assert!(!scratch.is_settled_ahead("authorized_key", fetched));
        assert_eq!(server.requests().len(), 1);
    }
}
