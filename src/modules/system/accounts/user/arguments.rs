//! The parameters of `user`, and what is wrong with them whatever the host's state.

use super::ssh_key::KeyOptions;
use crate::modules::framework::{Context, Failure, HostPath, Result, choices, parameters};
use crate::modules::host::selinux;
use crate::modules::system::accounts::tools::Toolkit;
use crate::modules::system::{State, required_if, words};

choices! {
    pub enum UpdatePassword { Always = "always", OnCreate = "on_create" }
}

parameters! {
    pub struct Args {
        /// The user's name.
        name | "user": String,
        /// Whether the account should exist.
        state: State = "present",
        /// Its number.
        uid: Option<i64>,
        /// Whether another user may have the same number.
        non_unique: bool = "false",
        /// Whether a new user gets a number from the system's range.
        system: bool = "false",
        /// The lowest number to choose for a new user.
        uid_min: Option<i64>,
        /// The highest number to choose for a new user.
        uid_max: Option<i64>,
        /// The primary group, by name or number.
        group: Option<String>,
        /// The other groups. The user leaves those that are not listed, unless `append` is set.
        groups: Option<Vec<String>>,
        /// Whether `groups` only adds.
        append: bool = "false",
        /// The full name or description.
        comment: Option<String>,
        /// The login shell.
        shell: Option<HostPath>,
        /// The home folder.
        home: Option<HostPath>,
        /// Whether to make the home folder if it is missing.
        create_home | "createhome": bool = "true",
        /// Whether the old home folder moves when `home` changes.
        move_home: bool = "false",
        /// What a new home folder is a copy of, if not `/etc/skel`.
        skeleton: Option<String>,
        /// The umask that a new user's home folder is made with.
        umask: Option<String>,
        /// The password's hash, as `password_hash` gives it.
        password: Option<String>,
        /// Whether an existing user's password is set too.
        update_password: UpdatePassword = "always",
        /// Whether the password is locked. Keys still work.
        password_lock: Option<bool>,
        /// The days that must pass between changes of the password.
        password_expire_min: Option<i64>,
        /// The days after which the password must be changed.
        password_expire_max: Option<i64>,
        /// The days of warning before the password expires.
        password_expire_warn: Option<i64>,
        /// The days after the password expires until the account is disabled.
        password_expire_account_disable: Option<i64>,
        /// When the account expires, in seconds since 1970. A negative number is never.
        expires: Option<f64>,
        /// A new user's SELinux user.
        seuser: Option<String>,
        /// Whether removing the user removes the home folder and mail too.
        remove: bool = "false",
        /// Whether to remove a user who is logged in, and to replace an existing SSH key.
        force: bool = "false",
        /// Whether to look only at `/etc/passwd`, and to change it with libuser's tools.
        local: Option<bool>,
        /// For BSD, and without meaning on Linux.
        login_class: Option<String>,
        /// For macOS, and without meaning on Linux.
        hidden: Option<bool>,
        /// For Solaris, and without meaning on Linux.
        profile: Option<String>,
        /// For Solaris, and without meaning on Linux.
        authorization: Option<String>,
        /// For Solaris, and without meaning on Linux.
        role: Option<String>,
    }
    + key: KeyOptions
}

impl Args {
    pub fn is_local(&self) -> bool {
        self.local == Some(true)
    }

    /// An item may itself be a list with commas.
    pub fn group_names(&self) -> Option<impl Iterator<Item = &str>> {
        let names = self.groups.as_ref()?.iter().flat_map(|item| item.split(','));
        Some(names.map(str::trim).filter(|name| !name.is_empty()))
    }

    /// In days since 1970, or -1 for never.
    pub fn expiry(&self) -> Option<i64> {
        self.expires.map(|seconds| ((seconds / 86_400.0).floor() as i64).max(-1))
    }

    /// What goes into `/etc/shadow` if the password is set.
    pub fn hash(&self) -> Option<String> {
        let hash = self.password.as_ref()?;
        Some(if self.password_lock == Some(true) { format!("!{hash}") } else { hash.clone() })
    }

    pub fn check(&self, context: &Context, kit: Toolkit) -> Result<()> {
        required_if("append is True", self.append, &[("groups", self.groups.is_some())])?;
        let columns = [
            ("password", self.password.as_deref()),
            ("comment", self.comment.as_deref()),
            ("home", self.home.as_ref().map(HostPath::as_str)),
            ("shell", self.shell.as_ref().map(HostPath::as_str)),
        ];
        columns.into_iter().try_for_each(|(name, text)| words::column(name, text.unwrap_or_default()))?;
        if let Some(seconds) = self.expires.filter(|seconds| seconds.is_nan() || seconds / 86_400.0 > i32::MAX.into()) {
            return Err(Failure::new(format!("Invalid value for 'expires': {seconds}")));
        }
        self.warn(context);
        let settings =
            [("umask", self.umask.is_some()), ("uid_min", self.uid_min.is_some()), ("uid_max", self.uid_max.is_some())];
        let beyond_busybox = [
            ("expires", self.expires.is_some()),
            ("password_expire_account_disable", self.password_expire_account_disable.is_some()),
            ("non_unique", self.non_unique),
            ("move_home", self.move_home),
        ];
        match kit {
            Toolkit::Shadow => Ok(()),
            Toolkit::Libuser => words::unavailable(&settings, "with 'local'"),
            Toolkit::BusyBox => words::unavailable(&[&settings[..], &beyond_busybox].concat(), "with BusyBox"),
        }
    }

    fn warn(&self, context: &Context) {
        if self.password.as_deref().is_some_and(|password| !looks_hashed(password)) {
            context.warn(
                "The input password appears not to have been hashed. \
                 The 'password' argument must be encrypted for this module to work properly.",
            );
        }
        if let Some(seuser) = self.seuser.as_ref().filter(|_| !selinux::is_enabled()) {
            context.warn(format!(
                "'seuser' is set to '{seuser}' but SELinux is not enabled on this system. \
                 The 'seuser' parameter will be ignored."
            ));
        }
        let foreign = [
            ("login_class", self.login_class.is_some()),
            ("hidden", self.hidden.is_some()),
            ("profile", self.profile.is_some()),
            ("authorization", self.authorization.is_some()),
            ("role", self.role.is_some()),
        ];
        // Roles for several systems pass these everywhere, and their documented effect on Linux is none.
        if let Err(meaningless) = words::unavailable(&foreign, "on Linux, and has no effect") {
            context.warn(meaningless.to_string());
        }
    }
}

/// Whether this is in `crypt`'s form, or one of the usual ways to say that there is no password.
fn looks_hashed(password: &str) -> bool {
    let ["", scheme, .., digest] = password.trim_start_matches('!').split('$').collect::<Vec<_>>()[..] else {
        return password.chars().all(|c| c == '*' || c == '!');
    };
    let length = match scheme {
        "1" => 22,
        "5" | "y" => 43,
        "6" => 86,
        _ => digest.len(),
    };
    digest.len() == length && digest.chars().all(|c| c.is_ascii_alphanumeric() || "./=".contains(c))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tells_a_hash_from_a_password() {
        let sha512 = format!("$6$rounds=5000$salt${}", "a".repeat(86));
        for (password, expected) in
            [(&*sha512, true), (&sha512[..90], false), ("*", true), ("!", true), ("hunter2", false), ("a$b", false)]
        {
            assert_eq!(looks_hashed(password), expected, "{password}");
        }
    }
}
