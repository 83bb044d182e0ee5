//! The half of `synchronize` that runs `rsync`, on the controller or on a delegate.

use crate::compat::shell_words;
use crate::modules::framework::{Context, Declaration, Effects, HostPath, Module, Result, parameters, split_words};
use crate::wire::{Diff, Outcome};

const CHANGE_MARK: &str = "<<CHANGED>>";

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("synchronize.run", Effects::Unknown, "Runs rsync between two resolved ends."),
    run,
};

parameters! {
    struct Args {
        /// The source, as rsync names it.
        src: String,
        /// The destination, as rsync names it.
        dest: String,
        /// The words that follow `ssh`, if an end is reached that way.
        ssh: Option<Vec<String>>,
        /// The rsync to run here.
        program: String = "rsync",
    }
    + options: Options
}

parameters! {
    pub struct Options {
        /// Whether to turn on `recursive`, `links`, `perms`, `times`, `owner` and `group`, and copy devices.
        archive: bool = "true",
        /// Whether folders are copied with their contents. The default is `archive`.
        recursive: Option<bool>,
        /// Whether links are copied as links. The default is `archive`.
        links: Option<bool>,
        /// Whether modes are kept. The default is `archive`.
        perms: Option<bool>,
        /// Whether modification times are kept. The default is `archive`.
        times: Option<bool>,
        /// Whether owners are kept. The default is `archive`.
        owner: Option<bool>,
        /// Whether groups are kept. The default is `archive`.
        group: Option<bool>,
        /// Whether files are compared by content instead of by size and time.
        checksum: bool = "false",
        /// Whether data is compressed on the way.
        compress: bool = "true",
        /// Whether links are copied as what they point at.
        copy_links: bool = "false",
        /// Whether all files are put in place together at the end.
        delay_updates: bool = "true",
        /// Whether what is only at the destination is removed.
        delete: bool = "false",
        /// Whether folders are copied without their contents.
        dirs: bool = "false",
        /// Whether only files that exist at the destination are updated.
        existing_only: bool = "false",
        /// Whether a partly copied file is kept.
        partial: bool = "false",
        /// Folders whose identical files are hard-linked instead of copied.
        link_dest: Option<Vec<HostPath>>,
        /// More arguments for rsync, split as a shell would.
        rsync_opts: Option<Vec<String>>,
        /// The command that starts rsync at the far end. With `become`, the default uses `sudo`.
        rsync_path: Option<String>,
        /// How many seconds of silence end the transfer; 0 for no limit.
        rsync_timeout: i64 = "0",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { src, dest, ssh, program, options } = context.arguments()?;
    let mut words = options.words()?;
    if let Some(ssh) = ssh.filter(|_| !words.iter().any(|word| word.starts_with("--rsh"))) {
        let quoted: Vec<_> = ssh.iter().map(|word| shell_words::quote(word)).collect();
        words.insert(0, format!("--rsh=ssh {}", quoted.join(" ")));
    }
    words.extend(context.check.then(|| "--dry-run".into()));
    words.extend([format!("--out-format={CHANGE_MARK}%i %n%L"), "--".into()]);
    let rsync = context.tool(&program)?.args(words).args([src, dest].map(|end| context.environment.expand(&end)));
    let line = rsync.line();
    let output = rsync.succeed()?;
    let report = output.stdout.replace(CHANGE_MARK, "");
    let outcome = Outcome::new(output.stdout.contains(CHANGE_MARK)).with("rc", 0).with("cmd", line);
    let outcome = outcome.with("stdout_lines", report.lines().filter(|line| !line.is_empty()).collect::<Vec<_>>());
    Ok(outcome.with("msg", &*report).with_diffs(context.diff.then_some(Diff::Note(report))))
}

impl Options {
    fn words(&self) -> Result<Vec<String>> {
        let switches = [
            (self.delay_updates, "--delay-updates"),
            (self.delay_updates, "-F"),
            (self.compress, "--compress"),
            (self.delete, "--delete-after"),
            (self.existing_only, "--existing"),
            (self.checksum, "--checksum"),
            (self.copy_links, "--copy-links"),
            (self.archive, "--archive"),
            (self.dirs, "--dirs"),
            (self.partial, "--partial"),
            (self.link_dest.as_ref().is_some_and(|folders| !folders.is_empty()), "--hard-links"),
        ];
        let mut words: Vec<String> = switches.into_iter().filter(|(on, _)| *on).map(|(_, word)| word.into()).collect();
        let parts = [self.recursive, self.links, self.perms, self.times, self.owner, self.group];
        for (wanted, name) in parts.into_iter().zip(["recursive", "links", "perms", "times", "owner", "group"]) {
            let prefix = if self.archive { "--no-" } else { "--" };
            words.extend((wanted == Some(!self.archive)).then(|| format!("{prefix}{name}")));
        }
        words.extend((self.rsync_timeout != 0).then(|| format!("--timeout={}", self.rsync_timeout)));
        words.extend(self.rsync_path.iter().map(|command| format!("--rsync-path={command}")));
        words.extend(self.link_dest.iter().flatten().map(|folder| format!("--link-dest={}", folder.display())));
        words.extend(split_words("rsync_opts", &self.rsync_opts.as_deref().unwrap_or_default().join(" "))?);
        Ok(words)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn options_become_arguments_of_rsync() {
        let args = json!({
            "program": "echo", "src": "-a", "dest": "h:b", "ssh": ["-i", "my key"], "compress": false,
            "delay_updates": false, "delete": true, "owner": false, "times": true, "rsync_opts": ["--exclude .git"],
        });
        let expected =
            "--rsh=ssh -i 'my key' --delete-after --archive --no-owner --exclude .git --out-format=%i %n%L -- -a h:b\n";
        assert_eq!(Scratch::default().succeed("synchronize.run", args).fields["msg"], expected);
    }
}
