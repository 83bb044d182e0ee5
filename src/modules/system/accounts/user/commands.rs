//! Adding, modifying and removing a user, in each toolkit's words.

use super::arguments::Args;
use super::edit::{Account, Edit, WantedGroups};
use crate::modules::framework::Result;
use crate::modules::host::selinux;
use crate::modules::system::accounts::tools::{Flags, Toolkit, Tools};

pub fn add(tools: &mut Tools, args: &Args, groups: &WantedGroups) -> Result<()> {
    let skeleton = args.skeleton.as_ref().filter(|_| args.create_home);
    let flags = Flags::default().value("-u", args.uid).value("-s", args.shell.as_ref()).value("-k", skeleton);
    let others = groups.others.iter().flatten().cloned().collect();
    let mut rest = Edit { join: others, hash: args.hash(), ..Edit::default() };
    if tools.kit == Toolkit::BusyBox {
        let primary = groups.primary.map(|gid| tools.context.accounts.group_label(gid));
        let flags = flags.value("-G", primary).value("-g", args.comment.as_ref()).value("-h", args.home.as_ref());
        tools.run("adduser", flags.flag("-D", true).flag("-H", !args.create_home).flag("-S", args.system))?;
        // adduser leaves `!`, for which an sshd without PAM refuses keys too.
        rest.hash.get_or_insert(if args.password_lock == Some(true) { "!*" } else { "*" }.into());
        return finish(tools, &rest);
    }
    // The tools would fail to make the user's own group if one has that name already.
    let name_is_taken = groups.primary.is_none() && tools.context.accounts.group_named(tools.name).is_some();
    let flags = flags
        .flag("-o", args.non_unique && args.uid.is_some())
        .value("-g", groups.primary)
        .value("-c", args.comment.as_ref())
        .value("-d", args.home.as_ref())
        .value("-Z", args.seuser.as_ref().filter(|_| selinux::is_enabled()))
        .flag("-M", !args.create_home)
        .flag("-r", args.system);
    if tools.kit == Toolkit::Libuser {
        tools.run("luseradd", flags.flag("-n", name_is_taken))?;
        return finish(
            tools,
            &Edit { expiry: args.expiry(), inactive_days: args.password_expire_account_disable, ..rest },
        );
    }
    let flags = flags
        .flag("-N", name_is_taken)
        .flag("-m", args.create_home)
        .value("-G", Some(rest.join.join(",")).filter(|list| !list.is_empty()))
        .value("-e", args.expiry().map(date))
        .value("-f", args.password_expire_account_disable)
        .setting("UMASK", args.umask.as_ref().filter(|_| args.create_home))
        .setting("UID_MIN", args.uid_min)
        .setting("UID_MAX", args.uid_max);
    tools.run("useradd", flags)?;
    finish(tools, &rest)
}

pub fn modify(tools: &mut Tools, args: &Args, account: &Account, mut edit: Edit) -> Result<()> {
    if tools.kit == Toolkit::BusyBox {
        let numbers = [edit.uid.map(|uid| uid.to_string()), edit.gid.map(|gid| gid.to_string())];
        tools.edit_columns(
            "passwd",
            &[&numbers[..], &[edit.comment.take(), edit.home.take(), edit.shell.take()]].concat(),
        )?;
        let hash = account.shadow.hash.trim_start_matches('!');
        edit.hash = edit.hash.or(edit.lock.map(|lock| format!("{}{hash}", if lock { "!" } else { "" })));
        return finish(tools, &edit);
    }
    let mut flags = Flags::default()
        .value("-u", edit.uid)
        .flag("-o", args.non_unique && edit.uid.is_some())
        .value("-g", edit.gid)
        .value("-c", edit.comment.as_ref())
        .value("-d", edit.home.as_ref())
        .flag("-m", args.move_home && edit.home.is_some())
        .value("-s", edit.shell.as_ref())
        .flag("-L", edit.lock == Some(true))
        .flag("-U", edit.lock == Some(false));
    if tools.kit == Toolkit::Shadow {
        flags = flags.value("-e", edit.expiry.map(date)).value("-f", edit.inactive_days);
        if !edit.leave.is_empty() {
            let kept = account.groups.iter().filter(|group| !edit.leave.contains(group));
            flags = flags.value("-G", Some(kept.chain(&edit.join).cloned().collect::<Vec<_>>().join(",")));
        } else if !edit.join.is_empty() {
            flags = flags.flag("-a", true).value("-G", Some(edit.join.join(",")));
        }
    }
    if !flags.is_empty() {
        tools.run(if tools.kit == Toolkit::Shadow { "usermod" } else { "lusermod" }, flags)?;
    }
    finish(tools, &edit)
}

/// Does what the toolkit's main command does not.
fn finish(tools: &mut Tools, edit: &Edit) -> Result<()> {
    let name = tools.name;
    let memberships = edit.join.iter().map(|group| (group, true)).chain(edit.leave.iter().map(|group| (group, false)));
    for (group, joins) in memberships {
        match tools.kit {
            Toolkit::Shadow => {}
            Toolkit::Libuser => tools.run_with("lgroupmod", &[if joins { "-M" } else { "-m" }, name, group], "")?,
            Toolkit::BusyBox => tools.run_with(if joins { "addgroup" } else { "delgroup" }, &[name, group], "")?,
        }
    }
    let aging = Flags::default().value("-E", edit.expiry).value("-I", edit.inactive_days);
    if tools.kit == Toolkit::Libuser && !aging.is_empty() {
        tools.run("lchage", aging)?;
    }
    // Anyone can read a command line, so the hash goes through stdin.
    edit.hash.iter().try_for_each(|hash| tools.run_with("chpasswd", &["-e"], &format!("{name}:{hash}\n")))
}

pub fn remove(tools: &mut Tools, args: &Args) -> Result<()> {
    match tools.kit {
        Toolkit::Shadow => tools.run("userdel", Flags::default().flag("-f", args.force).flag("-r", args.remove)),
        Toolkit::Libuser => tools.run("luserdel", Flags::default().flag("-r", args.remove)),
        Toolkit::BusyBox => tools.run("deluser", Flags::default().flag("--remove-home", args.remove)),
    }
}

/// The tools take a number of days, which no time zone can shift, and nothing for never.
fn date(days: i64) -> String {
    if days < 0 { String::new() } else { days.to_string() }
}
