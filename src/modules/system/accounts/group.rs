//! `group`.

use super::database;
use super::tools::{Flags, Toolkit, Tools};
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, parameters};
use crate::modules::host::accounts::Group;
use crate::modules::host::diff::Changes;
use crate::modules::host::text_file::take_turn;
use crate::modules::system::{State, required_if, words};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("group", Effects::Converges, "Adds, changes or removes a group."),
    run,
};

parameters! {
    struct Args {
        /// The group's name.
        name: String,
        /// Whether it should exist.
        state: State = "present",
        /// Its number.
        gid: Option<i64>,
        /// Whether another group may have the same number.
        non_unique: bool = "false",
        /// Whether a new group gets a number from the system's range.
        system: bool = "false",
        /// The lowest number to choose for a new group.
        gid_min: Option<i64>,
        /// The highest number to choose for a new group.
        gid_max: Option<i64>,
        /// Whether to remove it even if it is a user's primary group.
        force: bool = "false",
        /// Whether to look only at `/etc/group`, and to change it with libuser's tools.
        local: bool = "false",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let mut tools = Tools::new(context, &args.name, args.local)?;
    args.check(tools.kit)?;
    let find = || match args.local {
        true => Group::parse(&database::local_line("group", &args.name)?),
        false => context.accounts.group_named(&args.name),
    };
    let mut changes = Changes::default();
    let step: Option<fn(&mut Tools, &Args) -> Result<()>> = match (find(), args.state) {
        (None, State::Present) => {
            changes.record("state", "absent", "present");
            Some(add)
        }
        (Some(_), State::Absent) => {
            changes.record("state", "present", "absent");
            Some(remove)
        }
        (Some(group), State::Present) if args.gid.is_some_and(|gid| gid != i64::from(group.gid)) => {
            changes.record("gid", group.gid, args.gid);
            Some(renumber)
        }
        _ => None,
    };
    if let Some(step) = step.filter(|_| !context.check) {
        step(&mut tools, &args)?;
    }
    let mut outcome = Outcome::default().with("name", &*args.name).with("state", args.state.to_string());
    if let Some(group) = find() {
        outcome = outcome.with("system", args.system).with("gid", group.gid);
    }
    Ok(tools.report(outcome).with_changes(context, changes))
}

impl Args {
    fn check(&self, kit: Toolkit) -> Result<()> {
        required_if("non_unique is True", self.non_unique, &[("gid", self.gid.is_some())])?;
        if self.force && self.local {
            return Err(Failure::new(
                "force is not a valid option for local, force=True and local=True are mutually exclusive",
            ));
        }
        let ranges = [("gid_min", self.gid_min.is_some()), ("gid_max", self.gid_max.is_some())];
        match kit {
            Toolkit::Shadow => Ok(()),
            Toolkit::Libuser => words::unavailable(&ranges, "with 'local'"),
            Toolkit::BusyBox => {
                let others = [("force", self.force), ("non_unique", self.non_unique)];
                words::unavailable(&[ranges, others].concat(), "with BusyBox")
            }
        }
    }

    /// Only the shadow tools notice by themselves that a number is taken.
    fn number(&self, tools: &Tools) -> Result<Flags> {
        let gid = self.gid.and_then(|gid| u32::try_from(gid).ok()).filter(|_| tools.kit != Toolkit::Shadow);
        match gid.and_then(|gid| tools.context.accounts.group(gid)) {
            Some(other) if other.name != self.name => {
                Err(Failure::new(format!("GID '{}' already exists with group '{}'", other.gid, other.name)))
            }
            _ => Ok(Flags::default().value("-g", self.gid).flag("-o", self.non_unique)),
        }
    }
}

fn add(tools: &mut Tools, args: &Args) -> Result<()> {
    let flags = args.number(tools)?.setting("GID_MIN", args.gid_min).setting("GID_MAX", args.gid_max);
    match tools.kit {
        Toolkit::Shadow => tools.run("groupadd", flags.flag("-r", args.system)),
        Toolkit::Libuser => tools.run("lgroupadd", flags.flag("-r", args.system)),
        Toolkit::BusyBox => tools.run("addgroup", flags.flag("-S", args.system)),
    }
}

fn renumber(tools: &mut Tools, args: &Args) -> Result<()> {
    let flags = args.number(tools)?;
    match tools.kit {
        Toolkit::Shadow => tools.run("groupmod", flags),
        Toolkit::Libuser => tools.run("lgroupmod", flags),
        Toolkit::BusyBox => tools.edit_columns("group", &[args.gid.map(|gid| gid.to_string())]),
    }
}

fn remove(tools: &mut Tools, args: &Args) -> Result<()> {
    let tool = match tools.kit {
        Toolkit::Shadow => "groupdel",
        Toolkit::Libuser => "lgroupdel",
        Toolkit::BusyBox => "delgroup",
    };
    tools.run(tool, Flags::default().flag("-f", args.force))
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn runs_the_tool_that_is_needed() {
        for (args, expected) in [
            (json!({"name": "root", "gid": 0}), ""),
            (json!({"name": "no-such-group", "state": "absent"}), ""),
            (json!({"name": "root", "gid": 7, "non_unique": true}), "groupmod -g 7 -o root\n"),
            (
                json!({"name": "no-such-group", "system": true, "gid_min": 5}),
                "groupadd -K GID_MIN=5 -r no-such-group\n",
            ),
        ] {
            let mut scratch = Scratch::default();
            for tool in ["useradd", "groupadd", "groupmod", "groupdel"] {
                scratch.stand_in(tool, &format!(r#"echo {tool} "$@" >>log"#));
            }
            scratch.write("log", "");
            for check in [true, false] {
                scratch.check = check;
                assert_eq!(scratch.succeed("group", args.clone()).changed, !expected.is_empty());
            }
            assert_eq!(scratch.read("log"), expected);
        }
    }

    #[test]
    fn a_name_is_never_an_option_or_a_line() {
        let mut scratch = Scratch::default();
        scratch.check = true;
        assert_eq!(scratch.fail("group", json!({"name": "--help"})), "'name' must not start with '-'");
        assert_eq!(scratch.fail("group", json!({"name": "a\nb"})), "'name' must not contain a line break");
    }
}
