//! Deciding what has to change in an existing account.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::arguments::{Args, UpdatePassword};
use crate::modules::framework::HostPath;
use crate::modules::host::accounts::User;
use crate::modules::host::diff::Changes;
use crate::modules::system::accounts::database::Shadow;

/// The groups that a task names, as the host knows them.
pub struct WantedGroups {
    pub primary: Option<u32>,
    pub others: Option<BTreeSet<String>>,
}

pub struct Account {
    pub user: User,
    pub shadow: Shadow,
    pub groups: BTreeSet<String>,
}

/// The new value of each thing that differs.
#[derive(Default)]
pub struct Edit {
    pub uid: Option<i64>,
    pub gid: Option<u32>,
    pub comment: Option<String>,
    pub home: Option<String>,
    pub shell: Option<String>,
    pub join: Vec<String>,
    pub leave: Vec<String>,
    pub expiry: Option<i64>,
    pub inactive_days: Option<i64>,
    pub hash: Option<String>,
    /// Only where the password stays the same.
    pub lock: Option<bool>,
}

impl Edit {
    pub fn decide(args: &Args, groups: &WantedGroups, account: &Account, changes: &mut Changes) -> Edit {
        let Account { user, shadow, .. } = account;
        let text = |path: &Option<HostPath>| path.as_ref().map(HostPath::to_string);
        let mut edit = Edit {
            uid: differing(changes, "uid", user.uid.into(), args.uid),
            gid: differing(changes, "group", user.gid, groups.primary),
            comment: differing(changes, "comment", user.comment.clone(), args.comment.clone()),
            home: differing(changes, "home", user.home.clone(), text(&args.home)),
            shell: differing(changes, "shell", user.shell.clone(), text(&args.shell)),
            expiry: differing(changes, "expires", shadow.expiry, args.expiry()),
            inactive_days: differing(
                changes,
                "password_expire_account_disable",
                shadow.inactive_days,
                args.password_expire_account_disable,
            ),
            ..Edit::default()
        };
        if let Some(listed) = &groups.others {
            let wanted = if args.append { listed | &account.groups } else { listed.clone() };
            edit.join = wanted.difference(&account.groups).cloned().collect();
            edit.leave = account.groups.difference(&wanted).cloned().collect();
            differing(changes, "groups", Vec::from_iter(account.groups.clone()), Some(Vec::from_iter(wanted)));
        }
        edit.decide_password(args, &shadow.hash, changes);
        edit
    }

    fn decide_password(&mut self, args: &Args, current: &str, changes: &mut Changes) {
        let is_other = |hash: &String| hash.trim_start_matches('!') != current.trim_start_matches('!');
        self.hash = args.hash().filter(|hash| args.update_password == UpdatePassword::Always && is_other(hash));
        if self.hash.is_some() {
            return changes.record("password", "(hidden)", "(hidden, changed)");
        }
        // Unlocking a bare `!` would let anyone in, and the tools decline to.
        let wanted = args.password_lock.filter(|_| current != "!");
        self.lock = differing(changes, "password_lock", current.starts_with('!'), wanted);
    }
}

/// What is wanted, if it is not so already.
pub fn differing<T: PartialEq + Clone + Into<Json>>(
    changes: &mut Changes,
    property: &str,
    current: T,
    wanted: Option<T>,
) -> Option<T> {
    let wanted = wanted.filter(|wanted| *wanted != current)?;
    changes.record(property, current, wanted.clone());
    Some(wanted)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::modules::framework::{Arguments, Environment, Given};
    use crate::wire::Diff;

    /// The new values of an account with this hash, in the group `adm`.
    fn differences(hash: &str, mut args: Json) -> Json {
        args["name"] = "ann".into();
        let given = Given { fields: args.as_object().unwrap(), environment: &Environment::default() };
        let args = Args::read(&given).unwrap();
        let account = Account {
            user: User::parse("ann:x:1000:1000:Ann:/home/ann:/bin/sh").unwrap(),
            shadow: Shadow::parse(&format!("ann:{hash}:19000:0:99999:7:30:20000:")),
            groups: ["adm".into()].into(),
        };
        let groups =
            WantedGroups { primary: None, others: args.group_names().map(|it| it.map(String::from).collect()) };
        let mut changes = Changes::default();
        Edit::decide(&args, &groups, &account, &mut changes);
        let Diff::Properties { after, .. } = changes.into_properties() else { unreachable!() };
        after.into()
    }

    #[test]
    fn changes_only_what_differs() {
        for (hash, args, expected) in [
            ("h", json!({"uid": 1000, "shell": "/bin/sh", "comment": "Ann", "groups": "adm"}), json!({})),
            ("h", json!({"uid": 7, "home": "/srv"}), json!({"uid": 7, "home": "/srv"})),
            ("h", json!({"groups": "", "append": true}), json!({})),
            ("h", json!({"groups": ""}), json!({"groups": []})),
            ("h", json!({"groups": ["b, a"], "append": true}), json!({"groups": ["a", "adm", "b"]})),
            ("h", json!({"expires": 1_728_050_000, "password_expire_account_disable": 30}), json!({})),
            ("h", json!({"expires": -5}), json!({"expires": -1})),
            ("!h", json!({"password": "h"}), json!({})),
            ("!h", json!({"password": "h", "password_lock": false}), json!({"password_lock": false})),
            ("h", json!({"password": "new"}), json!({"password": "(hidden, changed)"})),
            ("h", json!({"password": "new", "update_password": "on_create"}), json!({})),
            ("!", json!({"password_lock": false}), json!({})),
        ] {
            assert_eq!(differences(hash, args.clone()), expected, "{args}");
        }
    }
}
