//! `modprobe`.

use std::collections::BTreeSet;

use crate::modules::framework::{
    Context, Declaration, Effects, HostPath, Module, Result, choices, parameters, split_words,
};
use crate::modules::host::diff::Changes;
use crate::modules::host::root::Root;
use crate::modules::host::text_file::{TextFile, take_turn};
use crate::modules::system::{State, save, words};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("modprobe", Effects::Converges, "Loads or unloads a kernel module.")
        .also_named(&["community.general.modprobe"]),
    run,
};

choices! {
    enum Persistence { Disabled = "disabled", Present = "present", Absent = "absent" }
}

parameters! {
    struct Args {
        /// The kernel module.
        name: String,
        /// Whether it should be loaded now.
        state: State = "present",
        /// Its parameters, as `name=value` words. They do not reload a module that is loaded.
        params: String = "",
        /// Whether it is loaded at boot, with those parameters. `disabled` leaves that as it is.
        persistent: Persistence = "disabled",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    words::plain_name("name", &args.name)?;
    words::one_line("params", &args.params)?;
    let root = Root::system();
    let mut outcome = Outcome::default()
        .with("name", &*args.name)
        .with("params", &*args.params)
        .with("state", args.state.to_string());
    let changes = load(context, &root, &args)?;
    for (path, text) in boot_edits(&root, &args)? {
        outcome.diffs.extend(save(context, &TextFile::read(&path)?, &text)?.diffs);
        outcome.changed = true;
    }
    Ok(outcome.with_changes(context, changes))
}

fn load(context: &Context, root: &Root, args: &Args) -> Result<Changes> {
    let (mut changes, wanted) = (Changes::default(), args.state == State::Present);
    if is_loaded(root, &args.name) == wanted {
        return Ok(changes);
    }
    let params = split_words("params", &args.params)?;
    let modprobe = context.tool("modprobe")?.args(context.check.then_some("-n")).args((!wanted).then_some("-r"));
    modprobe.args(["--", &args.name]).args(params.iter().filter(|_| wanted)).succeed()?;
    // An alias, or a module whose `install` command does nothing, never shows up under this name.
    if context.check || is_loaded(root, &args.name) == wanted {
        changes.record("loaded", !wanted, wanted);
    }
    Ok(changes)
}

/// The kernel makes no difference between `-` and `_` in a module's name.
fn is_same_module(one: &str, other: &str) -> bool {
    one.len() == other.len() && one.replace('-', "_") == other.replace('-', "_")
}

fn is_loaded(root: &Root, name: &str) -> bool {
    if root.text("/proc/modules").lines().any(|line| line.split(' ').next().is_some_and(|it| is_same_module(it, name)))
    {
        return true;
    }
    let built_in = root.text(&format!("/lib/modules/{}/modules.builtin", root.text("/proc/sys/kernel/osrelease")));
    let mut names = built_in.lines().filter_map(|path| path.rsplit('/').next()?.strip_suffix(".ko"));
    names.any(|other| is_same_module(other, name))
}

/// The files that have to change for `persistent`, with their new text.
fn boot_edits(root: &Root, args: &Args) -> Result<Vec<(HostPath, String)>> {
    if args.persistent == Persistence::Disabled {
        return Ok(Vec::new());
    }
    let (name, present) = (&*args.name, args.persistent == Persistence::Present);
    let listing = Folder { root, path: "/etc/modules-load.d", name, prefix: String::new(), skipped: &[] };
    let options =
        Folder { root, path: "/etc/modprobe.d", name, prefix: format!("options {name} "), skipped: &["options"] };
    let params = args.params.split_whitespace().filter(|_| present).collect();
    Ok([listing.edits(present.then_some(name).into_iter().collect())?, options.edits(params)?].concat())
}

/// A folder of files in which a line is about one module.
struct Folder<'a> {
    root: &'a Root,
    path: &'a str,
    name: &'a str,
    /// What a new line starts with.
    prefix: String,
    /// The words before the module's name.
    skipped: &'a [&'a str],
}

impl Folder<'_> {
    /// What the line says of the module, if it is about it: its options, or else its name.
    fn says<'l>(&'l self, line: &'l str) -> Option<Vec<&'l str>> {
        let words: Vec<_> = line.split(['#', ';']).next()?.split_whitespace().collect();
        let (module, options) = words.strip_prefix(self.skipped)?.split_first()?;
        is_same_module(module, self.name)
            .then(|| if self.skipped.is_empty() { vec![self.name] } else { options.into() })
    }

    /// Unless the folder says just this, the lines about the module are commented out and new ones go in its own file.
    fn edits(&self, wanted: Vec<&str>) -> Result<Vec<(HostPath, String)>> {
        let place = |file: &str| HostPath::from(self.root.path(self.path).join(file));
        let own = place(&format!("{}.conf", self.name));
        let names = self.root.list(self.path).into_iter().filter(|file| file.ends_with(".conf"));
        let mut paths: Vec<_> = names.map(|file| place(&file)).filter(|path| path.is_file() && *path != own).collect();
        paths.push(own.clone());
        let files: Vec<_> = paths.iter().map(TextFile::read).collect::<Result<_>>()?;
        let said = files.iter().flat_map(|file| file.text().lines()).filter_map(|line| self.says(line)).flatten();
        if said.collect::<BTreeSet<_>>() == wanted.iter().copied().collect() {
            return Ok(Vec::new());
        }
        let mut edits = Vec::new();
        for (path, file) in paths.iter().zip(&files) {
            let is_rewritten = *path == own && !wanted.is_empty();
            let retire = |line: &str| match self.says(line) {
                Some(_) => (!is_rewritten).then(|| format!("#{line}")),
                None => Some(line.into()),
            };
            let added = wanted.iter().filter(|_| is_rewritten).map(|word| format!("{}{word}", self.prefix));
            let lines: Vec<_> = file.text().lines().filter_map(retire).chain(added).collect();
            if !lines.iter().eq(file.text().lines()) {
                edits.push((path.clone(), words::join_lines(lines)));
            }
        }
        Ok(edits)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_built_in_module_is_loaded() {
        let (root, _folder) = Root::with_files(&[
            ("/proc/modules", "br_netfilter 32768 0 - Live 0x0"),
            ("/proc/sys/kernel/osrelease", "6.1"),
            ("/lib/modules/6.1/modules.builtin", "kernel/drivers/md/dm-mod.ko"),
        ]);
        let loaded = ["br-netfilter", "dm_mod", "br", "mod"].map(|name| is_loaded(&root, name));
        assert_eq!(loaded, [true, true, false, false]);
    }

    #[test]
    fn persistence_touches_only_the_lines_about_the_module() {
        let (root, _folder) = Root::with_files(&[
            ("/etc/modules-load.d/all.conf", "loop\ndummy # test\n"),
            ("/etc/modprobe.d/dummy.conf", "softdep dummy pre: loop\noptions dummy a=1\n"),
            ("/etc/modprobe.d/other.conf", "options dummy b=2\noptions loop b=2\n"),
        ]);
        let other = "other.conf #options dummy b=2\noptions loop b=2\n";
        for (name, params, persistent, expected) in [
            ("dummy", "b=2 a=1", Persistence::Present, vec![]),
            ("tun", "", Persistence::Present, vec!["tun.conf tun\n"]),
            (
                "dummy",
                "a=3",
                Persistence::Present,
                vec![other, "dummy.conf softdep dummy pre: loop\noptions dummy a=3\n"],
            ),
            (
                "loop",
                "",
                Persistence::Absent,
                vec!["all.conf #loop\ndummy # test\n", "other.conf options dummy b=2\n#options loop b=2\n"],
            ),
        ] {
            let args = Args { name: name.into(), state: State::Present, params: params.into(), persistent };
            let edits = boot_edits(&root, &args).unwrap();
            assert_eq!(
                edits.iter().map(|(path, text)| format!("{} {text}", path.name())).collect::<Vec<_>>(),
                expected
            );
        }
    }
}
