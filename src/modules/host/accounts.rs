//! Users and groups. A static binary cannot use the C library for these, so it reads the files and then asks `getent`.

use std::cell::RefCell;
use std::collections::HashMap;

use crate::modules::framework::{Environment, Process};

#[derive(Clone, Debug, PartialEq)]
pub struct User {
    pub name: String,
    pub password: String,
    pub uid: u32,
    pub gid: u32,
    pub comment: String,
    pub home: String,
    pub shell: String,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Group {
    pub name: String,
    pub gid: u32,
    pub members: Vec<String>,
}

/// Remembers its answers, so forget them after anything that may have changed an account.
#[derive(Default)]
pub struct Accounts {
    answers: RefCell<HashMap<Query, Option<String>>>,
}

/// A database, the column to search, and the text to find there.
type Query = (&'static str, usize, String);

const NAME: usize = 0;
const ID: usize = 2;

impl Accounts {
    pub fn user_named(&self, name: &str) -> Option<User> {
        User::parse(&self.entry(("passwd", NAME, name.into()))?)
    }

    pub fn user(&self, uid: u32) -> Option<User> {
        User::parse(&self.entry(("passwd", ID, uid.to_string()))?)
    }

    pub fn current_user(&self) -> Option<User> {
        self.user(rustix::process::getuid().as_raw())
    }

    pub fn group_named(&self, name: &str) -> Option<Group> {
        Group::parse(&self.entry(("group", NAME, name.into()))?)
    }

    pub fn group(&self, gid: u32) -> Option<Group> {
        Group::parse(&self.entry(("group", ID, gid.to_string()))?)
    }

    /// The user's name, or the number if there is none.
    pub fn user_label(&self, uid: u32) -> String {
        self.user(uid).map_or_else(|| uid.to_string(), |user| user.name)
    }

    /// The group's name, or the number if there is none.
    pub fn group_label(&self, gid: u32) -> String {
        self.group(gid).map_or_else(|| gid.to_string(), |group| group.name)
    }

    pub fn forget(&self) {
        self.answers.take();
    }

    fn entry(&self, query: Query) -> Option<String> {
        self.answers.borrow_mut().entry(query).or_insert_with_key(look_up).clone()
    }
}

fn look_up((database, column, key): &Query) -> Option<String> {
    let find = |table: &str| table.lines().find(|line| line.split(':').nth(*column) == Some(key)).map(String::from);
    let local = std::fs::read(format!("/etc/{database}")).unwrap_or_default();
    find(&String::from_utf8_lossy(&local)).or_else(|| {
        // getent reads digits as an id, whichever was meant. A directory may spell a name in another case.
        let ambiguous = *column == NAME && key.bytes().all(|byte| byte.is_ascii_digit());
        if ambiguous || key.starts_with('-') {
            return None;
        }
        crate::os::account_entry(database, key).or_else(|| {
            let output = Process::new(["getent", database, key], &Environment::default()).succeed().ok()?;
            output.stdout.lines().next().map(String::from)
        })
    })
}

impl User {
    /// A line of `/etc/passwd`.
    pub fn parse(line: &str) -> Option<User> {
        let [name, password, uid, gid, comment, home, shell] = line.split(':').collect::<Vec<_>>()[..] else {
            return None;
        };
        Some(User {
            name: name.into(),
            password: password.into(),
            uid: uid.parse().ok()?,
            gid: gid.parse().ok()?,
            comment: comment.into(),
            home: home.into(),
            shell: shell.into(),
        })
    }
}

impl Group {
    /// A line of `/etc/group`.
    pub fn parse(line: &str) -> Option<Group> {
        let [name, _, gid, members] = line.split(':').collect::<Vec<_>>()[..] else { return None };
        let members = members.split(',').filter(|member| !member.is_empty()).map(String::from).collect();
        Some(Group { name: name.into(), gid: gid.parse().ok()?, members })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_accounts_by_name_and_by_id() {
        let accounts = Accounts::default();
        assert_eq!(accounts.user_named("root").map(|user| user.uid), Some(0));
        assert_eq!(accounts.group(0).map(|group| group.name).as_deref(), Some("root"));
        for name in ["no-such-user", "0", "", "--help"] {
            assert_eq!(accounts.user_named(name), None);
        }
    }
}
