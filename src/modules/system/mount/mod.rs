//! `mount`.

mod fstab;

use std::fs;
use std::path::{Path, PathBuf};

use super::{required_if, save, words};
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, choices, parameters,
};
use crate::modules::host::attributes::Attributes;
use crate::modules::host::diff::Changes;
use crate::modules::host::draft::Safeguards;
use crate::modules::host::paths;
use crate::modules::host::root::Root;
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("mount", Effects::Converges, "Mounts file systems, and keeps `/etc/fstab`.")
        .also_named(&["ansible.posix.mount"]),
    run,
};

choices! {
    enum State {
        Absent = "absent", AbsentFromFstab = "absent_from_fstab", Mounted = "mounted", Present = "present",
        Unmounted = "unmounted", Remounted = "remounted", Ephemeral = "ephemeral",
    }
}

parameters! {
    struct Args {
        /// The mount point.
        path | "name": HostPath,
        /// `present` and `absent_from_fstab` change only the table, and `ephemeral`, `unmounted` and `remounted` only
        /// what is mounted. `mounted` changes both. So does `absent`, which also removes the mount point.
        state: State,
        /// The device, share or folder to mount.
        src: Option<HostPath>,
        /// The file system's type.
        fstype: Option<String>,
        /// The mount options, with commas between them.
        opts: Option<String>,
        /// Whether the options are kept out of the result and the diff.
        opts_no_log: bool = "false",
        /// Whether it is mounted at boot. If not, `noauto` is added to the options.
        boot: bool = "true",
        /// The table's `dump` column.
        dump: Option<String> = "0",
        /// The table's column for the order of checks at boot.
        passno: Option<String> = "0",
        /// The table, if not `/etc/fstab`.
        fstab: Option<HostPath>,
        /// Whether to keep the old table under a name with the date and time.
        backup: bool = "false",
    }
}

const HIDDEN: &str = "VALUE_SPECIFIED_IN_NO_LOG_PARAMETER";

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let mut options = args.opts.clone().unwrap_or("defaults".into());
    if !args.boot {
        options += ",noauto";
    } else if options.split(',').any(|option| option == "noauto") {
        context.warn("Ignore the 'boot' due to 'opts' contains 'noauto'.");
    }
    let table = args.fstab.clone().unwrap_or_else(|| context.environment.path("/etc/fstab"));
    let (changes, outcome) = (Changes::default(), Outcome::default().with("backup_file", ""));
    let mut work = Work { context, args: &args, options, table: &table, changes, outcome };
    work.check()?;
    work.converge()?;
    Ok(work.report())
}

struct Work<'a> {
    context: &'a Context<'a>,
    args: &'a Args,
    options: String,
    table: &'a HostPath,
    changes: Changes,
    outcome: Outcome,
}

impl Work<'_> {
    fn source(&self) -> Option<&str> {
        self.args.src.as_ref().map(HostPath::as_str)
    }

    fn entry(&self) -> fstab::Entry<'_> {
        let Args { path, fstype, dump, passno, .. } = self.args;
        let [dump, passno] = [dump, passno].map(|number| number.as_deref().unwrap_or("0"));
        let [source, kind] = [self.source(), fstype.as_deref()].map(Option::unwrap_or_default);
        [source, path.as_str(), kind, &self.options, dump, passno]
    }

    fn check(&self) -> Result<()> {
        let Args { state, src, fstype, .. } = self.args;
        let needs_entry = matches!(state, State::Mounted | State::Present | State::Ephemeral);
        required_if(
            &format!("state is {state}"),
            needs_entry,
            &[("src", src.is_some()), ("fstype", fstype.is_some())],
        )?;
        for (name, column) in ["src", "path", "fstype", "opts", "dump", "passno"].into_iter().zip(self.entry()) {
            if needs_entry || name == "path" { words::operand(name, column) } else { words::one_line(name, column) }?;
        }
        Ok(())
    }

    fn converge(&mut self) -> Result<()> {
        let file = TextFile::read(self.table)?;
        let without = fstab::without_entry(file.text(), self.args.path.as_str(), self.source());
        let with = fstab::with_entry(file.text(), self.entry());
        match self.args.state {
            State::Present => self.save(&file, with),
            State::AbsentFromFstab => self.save(&file, without),
            State::Absent if without.is_none() => Ok(()),
            State::Absent => {
                self.unmount()?;
                self.save(&file, without)?;
                let point = &self.args.path;
                if self.context.check || !point.exists() {
                    Ok(())
                } else {
                    fs::remove_dir(point).could_not("remove", point)
                }
            }
            State::Unmounted => self.unmount(),
            State::Remounted => self.remount(),
            State::Ephemeral => self.mount_ephemerally(),
            State::Mounted => self.mount_lastingly(&file, with),
        }
    }

    fn save(&mut self, file: &TextFile, text: Option<String>) -> Result<()> {
        let Some(text) = text else { return Ok(()) };
        let safeguards = Safeguards { backup: self.args.backup, validate: None };
        let saved = file.save(self.context, Some(&text), &Attributes::default(), &safeguards)?;
        self.outcome.changed = true;
        self.outcome.set("backup_file", saved.backup.as_ref().map_or("", HostPath::as_str));
        self.outcome.diffs.extend(saved.diffs.into_iter().filter(|_| !self.args.opts_no_log));
        Ok(())
    }

    /// An entry that cannot be mounted could stop the next boot, so it is taken back.
    fn mount_lastingly(&mut self, file: &TextFile, text: Option<String>) -> Result<()> {
        let is_edited = text.is_some();
        self.save(file, text)?;
        let mounted = match mounted_at(&self.args.path) {
            Some(_) if is_edited => self.remount(),
            Some(_) => Ok(()),
            None => self.mount(),
        };
        if mounted.is_err() && is_edited {
            save(self.context, &TextFile::read(self.table)?, file.text())?;
        }
        mounted
    }

    fn mount_ephemerally(&mut self) -> Result<()> {
        match (mounted_at(&self.args.path), &self.args.src) {
            (Some(mounted), Some(source)) if is_same_source(&mounted, source, &self.args.path) => self.remount(),
            (None, _) => self.mount(),
            _ => Err(Failure::new(
                "Ephemeral mount point is already mounted with a different source than the specified one. \
                 Unmount it first, or use another path.",
            )),
        }
    }

    fn mount(&mut self) -> Result<()> {
        self.changes.record("mounted", false, true);
        if self.context.check {
            return Ok(());
        }
        let point = &self.args.path;
        let missing: Vec<PathBuf> =
            point.ancestors().take_while(|folder| !folder.exists()).map(PathBuf::from).collect();
        if !missing.is_empty() {
            paths::make_folders(self.context, point, &Attributes::default())?;
        }
        let own_options = Some(&*self.options).filter(|it| self.args.state == State::Ephemeral && *it != "defaults");
        self.run_mount(own_options).inspect_err(|_| missing.iter().for_each(|folder| _ = fs::remove_dir(folder)))
    }

    fn remount(&mut self) -> Result<()> {
        self.changes.record("remounted", false, true);
        if self.context.check {
            return Ok(());
        }
        let has_own_options = self.args.state != State::Mounted && self.options != "defaults";
        let options = if has_own_options { format!("remount,{}", self.options) } else { "remount".into() };
        match self.run_mount(Some(&options)) {
            // Mounting afresh would take the table's options instead of these.
            Err(failure) if has_own_options && self.args.state == State::Remounted => Err(Failure::new(format!(
                "Options were specified with remounted, but the remount command failed. {failure}"
            ))),
            Err(_) => self.run_unmount().and_then(|()| self.mount()),
            done => done,
        }
    }

    fn unmount(&mut self) -> Result<()> {
        if mounted_at(&self.args.path).is_none() {
            return Ok(());
        }
        self.changes.record("mounted", true, false);
        if self.context.check { Ok(()) } else { self.run_unmount() }
    }

    fn run_mount(&self, options: Option<&str>) -> Result<()> {
        let [source, _, kind, ..] = self.entry();
        let mut words: Vec<_> = options.into_iter().flat_map(|options| ["-o", options]).collect();
        if self.args.state == State::Ephemeral {
            words.extend(["-t", kind, source]);
        } else if self.table.as_str() != "/etc/fstab" {
            words.extend(["-T", self.table.as_str()]);
        }
        self.run_tool("mount", &words, "mounting")
    }

    fn run_unmount(&self) -> Result<()> {
        self.run_tool("umount", &[], "unmounting")
    }

    fn run_tool(&self, tool: &str, words: &[&str], doing: &str) -> Result<()> {
        let output = self.context.tool(tool)?.args(words).arg(self.args.path.as_str()).run()?;
        if output.code == 0 {
            return Ok(());
        }
        let said = output.stdout + &output.stderr;
        let secret = self.args.opts.as_deref().filter(|options| self.args.opts_no_log && !options.is_empty());
        let said = secret.map_or_else(|| said.clone(), |secret| said.replace(secret, "********"));
        Err(Failure::new(format!("Error {doing} {}: {said}", self.args.path)))
    }

    fn report(self) -> Outcome {
        let mut outcome =
            self.outcome.clone().with("fstab", self.table).with("boot", if self.args.boot { "yes" } else { "no" });
        for (name, column) in ["src", "name", "fstype", "opts", "dump", "passno"].into_iter().zip(self.entry()) {
            if !column.is_empty() {
                outcome.set(name, if name == "opts" && self.args.opts_no_log { HIDDEN } else { column });
            }
        }
        outcome.with_changes(self.context, self.changes)
    }
}

/// The source of what is mounted at a path, if anything is.
fn mounted_at(point: &Path) -> Option<String> {
    let (point, mounts) = (paths::real(point), Root::system().text("/proc/self/mounts"));
    let mut rows = mounts.lines().rev().map(|line| line.split(' ').take(2).map(fstab::unescape).collect::<Vec<_>>());
    rows.find(|row| row.get(1).is_some_and(|other| Path::new(other) == point)).map(|mut row| row.swap_remove(0))
}

/// A device may be named through a link, and a bind mount is the very folder that it shows.
fn is_same_source(mounted: &str, source: &HostPath, point: &Path) -> bool {
    let identity = |path: &Path| path.metadata().ok().map(|metadata| paths::identity(&metadata));
    mounted == source.as_str()
        || identity(source).is_some_and(|found| [identity(Path::new(mounted)), identity(point)].contains(&Some(found)))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn an_entry_that_cannot_be_mounted_is_taken_back() {
        let mut scratch = Scratch::default();
        scratch.stand_in("mount", r#"echo "bad option in $(tail -n 1 "$2")" >&2; exit 32"#);
        scratch.write("fstab", "# mine\n");
        let args = json!({
            "path": "a/b", "src": "//s", "fstype": "cifs", "opts": "password=x", "opts_no_log": true, "fstab": "fstab",
            "state": "mounted",
        });
        assert_eq!(scratch.fail("mount", args), "Error mounting a/b: bad option in //s a/b cifs ******** 0 0\n");
        assert_eq!((&*scratch.read("fstab"), scratch.path("a").exists()), ("# mine\n", false));
    }

    #[test]
    fn keeps_the_table() {
        let mut scratch = Scratch::default();
        let args =
            json!({"path": "a", "src": "x", "fstype": "ext4", "boot": false, "fstab": "fstab", "state": "present"});
        scratch.converge("mount", args);
        assert_eq!(scratch.read("fstab"), "x a ext4 defaults,noauto 0 0\n");
        scratch.converge("mount", json!({"path": "a", "fstab": "fstab", "state": "absent"}));
        assert_eq!(scratch.read("fstab"), "");
    }
}
