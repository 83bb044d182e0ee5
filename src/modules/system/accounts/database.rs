//! What the account modules read beyond a plain look-up: memberships, shadow entries and the local files alone.

use std::fs;

use crate::modules::framework::{Context, Failure, Result};
use crate::modules::host::accounts::Group;
use crate::modules::host::root::{Root, labelled};

/// A user's line of `/etc/shadow`. An empty number is -1, as the tools take it.
pub struct Shadow {
    pub hash: String,
    pub minimum_age: i64,
    pub maximum_age: i64,
    pub warning_days: i64,
    pub inactive_days: i64,
    /// Days since 1970.
    pub expiry: i64,
}

impl Shadow {
    /// Nothing for a user of a directory, or without the right to read the file.
    pub fn read(name: &str) -> Option<Shadow> {
        local_line("shadow", name).map(|line| Shadow::parse(&line))
    }

    pub fn parse(line: &str) -> Shadow {
        let columns: Vec<_> = line.split(':').collect();
        let number = |index: usize| columns.get(index).and_then(|digits| digits.parse().ok()).unwrap_or(-1);
        Shadow {
            hash: columns.get(1).copied().unwrap_or_default().into(),
            minimum_age: number(3),
            maximum_age: number(4),
            warning_days: number(5),
            inactive_days: number(6),
            expiry: number(7),
        }
    }
}

fn local_table(database: &str) -> String {
    String::from_utf8_lossy(&fs::read(format!("/etc/{database}")).unwrap_or_default()).into()
}

pub fn local_line(database: &str, name: &str) -> Option<String> {
    local_table(database).lines().find(|line| line.split(':').next() == Some(name)).map(String::from)
}

/// The groups that list this user as a member.
pub fn memberships(context: &Context, user: &str) -> Result<Vec<Group>> {
    let table = if has_directory(&Root::system().text("/etc/nsswitch.conf")) {
        context.tool("getent")?.arg("group").succeed()?.stdout
    } else {
        local_table("group")
    };
    let mut groups: Vec<_> = table.lines().filter(|line| line.contains(user)).filter_map(Group::parse).collect();
    groups.retain(|group| group.members.iter().any(|member| member == user));
    Ok(groups)
}

/// Whether groups also come from somewhere like LDAP.
fn has_directory(nsswitch: &str) -> bool {
    let sources = labelled(nsswitch).find(|(database, _)| *database == "group").map_or("", |(_, sources)| sources);
    let mut sources = sources.split_whitespace().take_while(|word| !word.starts_with('#'));
    sources.any(|source| !matches!(source, "files" | "compat" | "systemd") && !source.contains('='))
}

/// By number, or else by name.
pub fn existing_group(context: &Context, name: &str) -> Result<Group> {
    let by_number = name.parse().ok().and_then(|gid| context.accounts.group(gid));
    by_number
        .or_else(|| context.accounts.group_named(name))
        .ok_or_else(|| Failure::new(format!("Group {name} does not exist")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_directory_from_local_sources() {
        for (nsswitch, expected) in [
            ("", false),
            ("passwd: sss\ngroup:  files [SUCCESS=merge] systemd # not ldap", false),
            ("# group: ldap\ngroup: compat", false),
            ("group: sss files", true),
        ] {
            assert_eq!(has_directory(nsswitch), expected, "{nsswitch}");
        }
    }
}
