//! `user`.

mod arguments;
mod commands;
mod edit;
mod home;
mod ssh_key;

use std::path::Path;

use super::database::{self, Shadow};
use super::tools::{Flags, Tools};
use crate::modules::framework::{Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result};
use crate::modules::host::accounts::{Group, User};
use crate::modules::host::diff::Changes;
use crate::modules::host::text_file::take_turn;
use crate::modules::system::State;
use crate::wire::Outcome;
use arguments::Args;
use edit::{Account, Edit, WantedGroups, differing};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("user", Effects::Converges, "Adds, changes or removes a user account."),
    run,
};

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let tools = Tools::new(context, &args.name, args.is_local())?;
    args.check(context, tools.kit)?;
    let outcome = Outcome::default().with("name", &*args.name).with("state", args.state.to_string());
    let mut work = Work { context, args: &args, tools, changes: Changes::default(), outcome };
    match (work.find(), args.state) {
        (None, State::Absent) => {}
        (Some(_), State::Absent) => work.remove()?,
        (None, State::Present) => work.add()?,
        (Some(user), State::Present) => work.modify(user)?,
    }
    Ok(work.tools.report(work.outcome).with_changes(context, work.changes))
}

struct Work<'a> {
    context: &'a Context<'a>,
    args: &'a Args,
    tools: Tools<'a>,
    changes: Changes,
    outcome: Outcome,
}

impl Work<'_> {
    fn find(&self) -> Option<User> {
        match self.args.is_local() {
            true => User::parse(&database::local_line("passwd", &self.args.name)?),
            false => self.context.accounts.user_named(&self.args.name),
        }
    }

    fn wanted_groups(&self) -> Result<WantedGroups> {
        let find = |name| database::existing_group(self.context, name);
        let others = self.args.group_names().map(|names| names.map(|name| Ok(find(name)?.name)).collect::<Result<_>>());
        Ok(WantedGroups {
            primary: self.args.group.as_deref().map(find).transpose()?.map(|group| group.gid),
            others: others.transpose()?,
        })
    }

    fn remove(&mut self) -> Result<()> {
        self.changes.record("state", "present", "absent");
        self.outcome.set("force", self.args.force);
        self.outcome.set("remove", self.args.remove);
        if self.context.check { Ok(()) } else { commands::remove(&mut self.tools, self.args) }
    }

    fn add(&mut self) -> Result<()> {
        self.changes.record("state", "absent", "present");
        if self.context.check {
            return Ok(());
        }
        let groups = self.wanted_groups()?;
        // Older tools make only the last part of the path.
        if let Some(parent) = self.args.home.as_deref().and_then(Path::parent).filter(|_| self.args.create_home) {
            std::fs::create_dir_all(parent).could_not("create", parent.display())?;
        }
        commands::add(&mut self.tools, self.args, &groups)?;
        self.outcome.set("system", self.args.system);
        self.outcome.set("create_home", self.args.create_home);
        self.complete(None)
    }

    fn modify(&mut self, user: User) -> Result<()> {
        let memberships = database::memberships(self.context, &user.name)?;
        let account = Account {
            shadow: Shadow::read(&user.name).unwrap_or_else(|| Shadow::parse(&format!(":{}", user.password))),
            groups: memberships.iter().map(|group| group.name.clone()).collect(),
            user,
        };
        let edit = Edit::decide(self.args, &self.wanted_groups()?, &account, &mut self.changes);
        self.outcome.set("append", self.args.append);
        self.outcome.set("move_home", self.args.move_home);
        if self.context.check || !self.changes.any() {
            return self.complete(Some((account.user, memberships)));
        }
        commands::modify(&mut self.tools, self.args, &account, edit)?;
        self.complete(None)
    }

    /// What follows once the account exists. It is read again unless it is known to be `untouched`.
    fn complete(&mut self, untouched: Option<(User, Vec<Group>)>) -> Result<()> {
        let (context, args) = (self.context, self.args);
        let (user, memberships) = match untouched {
            Some(known) => known,
            None => (
                self.find().ok_or_else(|| Failure::new(format!("failed to look up user name: {}", args.name)))?,
                database::memberships(context, &args.name)?,
            ),
        };
        self.describe(&user, &memberships);
        if args.create_home && home::is_missing(args.home.as_ref().map_or(&user.home, HostPath::as_str)) {
            self.changes.record("home_exists", false, true);
            if !context.check {
                home::make(&user, args.skeleton.as_deref())?;
            }
        }
        if args.key.generate_ssh_key == Some(true) {
            self.changes.merge(args.key.ensure(context, &user, args.force, &mut self.outcome)?);
        }
        self.set_password_ages()
    }

    fn describe(&mut self, user: &User, memberships: &[Group]) {
        let others = memberships.iter().filter(|group| group.gid != user.gid);
        if self.args.password.is_some() {
            self.outcome.set("password", "NOT_LOGGING_PASSWORD");
        }
        self.outcome.set("uid", user.uid);
        self.outcome.set("group", user.gid);
        self.outcome.set("comment", &*user.comment);
        self.outcome.set("home", &*user.home);
        self.outcome.set("shell", &*user.shell);
        self.outcome.set("groups", others.map(|group| &*group.name).collect::<Vec<_>>().join(","));
    }

    fn set_password_ages(&mut self) -> Result<()> {
        let Args { password_expire_min: min, password_expire_max: max, password_expire_warn: warn, .. } = *self.args;
        if min.or(max).or(warn).is_none() {
            return Ok(());
        }
        let shadow = Shadow::read(&self.args.name).unwrap_or_else(|| Shadow::parse(""));
        let flags = Flags::default()
            .value("-m", differing(&mut self.changes, "password_expire_min", shadow.minimum_age, min))
            .value("-M", differing(&mut self.changes, "password_expire_max", shadow.maximum_age, max))
            .value("-W", differing(&mut self.changes, "password_expire_warn", shadow.warning_days, warn));
        if flags.is_empty() || self.context.check { Ok(()) } else { self.tools.run("chage", flags) }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    /// The tools only log, so the machine's own accounts are never touched.
    fn host() -> Scratch {
        let mut scratch = Scratch::default();
        for tool in ["useradd", "usermod", "userdel", "chage", "chpasswd"] {
            scratch.stand_in(tool, &format!(r#"echo {tool} "$@" $(cat) >>log"#));
        }
        scratch.write("log", "");
        scratch
    }

    #[test]
    fn the_hash_is_on_no_command_line_and_in_no_result() {
        let mut scratch = host();
        scratch.diff = true;
        let args = json!({"name": "root", "password": "$2b$secret", "comment": "-x", "create_home": false});
        let outcome = scratch.succeed("user", args);
        assert_eq!(scratch.read("log"), "usermod -c -x root\nchpasswd -e root:$2b$secret\n");
        assert!(outcome.changed && !format!("{outcome:?}").contains("secret"));
    }

    #[test]
    fn nothing_runs_in_check_mode_or_without_need() {
        let mut scratch = host();
        let outcome = scratch.succeed("user", json!({"name": "root", "uid": 0, "group": "0", "create_home": false}));
        assert_eq!((outcome.changed, &outcome.fields["uid"]), (false, &json!(0)));
        scratch.check = true;
        assert!(scratch.succeed("user", json!({"name": "no-such-user"})).changed);
        assert!(scratch.succeed("user", json!({"name": "root", "shell": "/no/such/shell"})).changed);
        assert_eq!(scratch.read("log"), "");
    }

    #[test]
    fn says_what_is_wrong() {
        for (args, expected) in [
            (json!({"name": "root", "groups": "no-such-group"}), "Group no-such-group does not exist"),
            (json!({"name": "a", "password": "x\nroot:y"}), "'password' must not contain a line break"),
            (json!({"name": "a", "comment": "x:0"}), "'comment' must not contain ':'"),
            (json!({"name": "a", "append": true}), "append is True but all of the following are missing: groups"),
            (json!({"name": "a", "local": true, "umask": "077"}), "'umask' can not be used with 'local'"),
        ] {
            assert_eq!(host().fail("user", args), expected);
        }
    }
}
