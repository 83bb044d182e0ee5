//! `apt`. What is installed is read from dpkg's database, so a task that has nothing to do starts no program.

mod apt_get;
mod archive;
mod catalog;
mod policy_rc;
mod selection;
#[cfg(test)]
mod tests;

use super::debian;
use super::debian::status::Status;
use super::debian::update::{self, Retries};
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, Module, Result, at_most_one, choices, parameters,
};
use crate::modules::host::root::Root;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>("apt", Effects::Converges, "Installs, upgrades and removes Debian packages."),
    run,
};

choices! {
    pub enum State { Absent = "absent", BuildDep = "build-dep", Fixed = "fixed", Latest = "latest", Present = "present" }
}

choices! {
    pub enum Upgrade { Dist = "dist", Full = "full", No = "no", Safe = "safe", Yes = "yes" }
}

parameters! {
    #[expect(dead_code, reason = "auto_install_module_deps is about Python")]
    pub struct Args {
        /// The packages, each as `name`, `name=version` or `name>=version`. Names and versions may have wildcards.
        package | "pkg" | "name": Option<Vec<String>>,
        /// `build-dep` installs what building the packages takes, and `fixed` also repairs broken dependencies.
        state: State = "present",
        /// Paths of `.deb` files on the host, with commas between them, or the URL of one.
        deb: Option<String>,
        /// Upgrades every package. `dist` and `full` may also remove some.
        upgrade: Upgrade = "no",
        /// Whether to update the lists of packages first.
        update_cache | "update-cache": Option<bool>,
        /// Updates the lists first, unless that was done within this many seconds.
        cache_valid_time: i64 = "0",
        /// Whether removing a package also removes its configuration.
        purge: bool = "false",
        /// The release to prefer, as `apt-get -t` takes it.
        default_release | "default-release": Option<String>,
        /// Whether recommended packages come too. By default the host's settings decide.
        install_recommends | "install-recommends": Option<bool>,
        /// Whether to go on whatever apt or dpkg object to, including bad signatures.
        force: bool = "false",
        /// Options for dpkg, without their dashes and with commas between them.
        dpkg_options: String = "force-confdef,force-confold",
        /// Whether to remove the dependencies that nothing needs any more.
        autoremove: bool = "false",
        /// Whether to delete the downloaded packages that can no longer be downloaded.
        autoclean: bool = "false",
        /// Whether to delete all downloaded packages first.
        clean: bool = "false",
        /// Whether to fail rather than remove a package.
        fail_on_autoremove: bool = "false",
        /// The exit code of `policy-rc.d` during the task. With 101, packages do not start their services.
        policy_rc_d: Option<i64>,
        /// Whether to leave out the packages that are not installed.
        only_upgrade: bool = "false",
        /// Whether `upgrade` uses `apt-get` even where there is `aptitude`.
        force_apt_get: bool = "false",
        /// Whether packages with no valid signature may be installed.
        allow_unauthenticated | "allow-unauthenticated": bool = "false",
        /// Whether an older version may replace a newer one.
        allow_downgrade | "allow-downgrade" | "allow_downgrades" | "allow-downgrades": bool = "false",
        /// Whether packages that are on hold may change.
        allow_change_held_packages: bool = "false",
        /// How many seconds to wait for another program's lock.
        lock_timeout: i64 = "60",
        /// Whether the module may install what it needs itself. It needs nothing.
        auto_install_module_deps: bool = "true",
    }
    + retries: Retries
}

/// One run of the module.
struct Apt<'a> {
    context: &'a Context<'a>,
    args: Args,
    root: Root,
}

fn run(context: &Context) -> Result<Outcome> {
    let apt = Apt { context, args: context.arguments()?, root: super::root(context) };
    let args = &apt.args;
    let names: Vec<_> = args.package.iter().flatten().map(|name| name.trim()).collect();
    let deb = args.deb.as_deref().filter(|deb| !deb.is_empty());
    let upgrades = args.upgrade != Upgrade::No;
    at_most_one(&[("deb", deb.is_some()), ("package", !names.is_empty()), ("upgrade", upgrades)])?;
    let has_work = deb.is_some() || !names.is_empty() || upgrades;
    let refreshes = args.update_cache == Some(true) || args.cache_valid_time != 0;

    if deb.is_some() || args.state == State::Latest {
        context.disturb()?;
    }
    if args.clean {
        let cleaned = apt.clean()?;
        if !has_work {
            apt.warn_of_unreached(
                "clean",
                &[("update_cache", refreshes), ("autoclean", args.autoclean), ("autoremove", args.autoremove)],
            );
            return Ok(cleaned);
        }
    }
    let updated = refreshes && apt.refresh()?;
    let outcome = match deb {
        Some(deb) => apt.install_archives(deb),
        None if upgrades => apt.upgrade(args.upgrade),
        None if has_work => apt.converge(&names),
        None if refreshes => {
            apt.warn_of_unreached("update_cache", &[("autoclean", args.autoclean), ("autoremove", args.autoremove)]);
            Ok(Outcome::new(updated))
        }
        None => apt.tidy(),
    };
    // A dry run must learn that the lists which lacked a package would have been fresher.
    let outcome = outcome
        .map_err(|failure| if updated && context.check { failure.with("cache_updated", true) } else { failure })?;
    Ok(outcome.with("cache_updated", updated).with("cache_update_time", update::last_update(&apt.root)))
}

impl Apt<'_> {
    /// Whether the lists changed.
    fn refresh(&self) -> Result<bool> {
        let (before, valid) = (update::last_update(&self.root), self.args.cache_valid_time);
        if valid > 0 && before.saturating_add(valid) >= jiff::Timestamp::now().as_second() {
            return Ok(false);
        }
        self.context.disturb()?;
        if !self.context.check {
            self.args.retries.update(self.context, self.args.lock_timeout)?;
        }
        Ok(self.context.check || update::last_update(&self.root) != before)
    }

    fn converge(&self, names: &[&str]) -> Result<Outcome> {
        let (all, names): (Vec<&str>, Vec<&str>) = names.iter().partition(|name| **name == "*");
        match self.args.state {
            State::Latest if !all.is_empty() && !names.is_empty() => {
                Err(Failure::new("unable to install additional packages when upgrading all installed packages"))
            }
            State::Latest if !all.is_empty() => self.upgrade(Upgrade::Yes),
            _ if names.is_empty() => self.tidy(),
            State::BuildDep => self.install("build-dep", &names),
            State::Absent => {
                let status = Status::read(&self.root)?;
                self.remove(&self.unwanted(&status, &self.requests(&status, &names)?))
            }
            State::Present | State::Latest | State::Fixed => {
                let status = Status::read(&self.root)?;
                let requests = self.requests(&status, &names)?;
                let outcome = self.install("install", &self.lacking(&status, &requests)?)?;
                let names: Vec<_> = requests.iter().map(|request| &*request.name).collect();
                self.mark("manual", &status.automatic(&self.root, &names))?;
                Ok(outcome)
            }
        }
    }

    /// What is done when no package is named.
    fn tidy(&self) -> Result<Outcome> {
        if self.args.autoclean {
            self.warn_of_unreached("autoclean", &[("autoremove", self.args.autoremove)]);
            self.clean_up("autoclean")
        } else if self.args.autoremove {
            self.clean_up("autoremove")
        } else if self.args.state == State::Fixed {
            self.repair()
        } else {
            Ok(Outcome::default())
        }
    }

    fn mark(&self, how: &str, names: &[&str]) -> Result<()> {
        if names.is_empty() {
            return Ok(());
        }
        self.context.disturb()?;
        if !self.context.check {
            debian::tool(self.context, "apt-mark")?.args([how, "--"]).args(names).succeed()?;
        }
        Ok(())
    }

    /// Ansible ends the task early in these cases, and playbooks may rest on nothing being removed.
    fn warn_of_unreached(&self, done: &str, others: &[(&str, bool)]) {
        for (name, _) in others.iter().filter(|(_, given)| *given) {
            self.context
                .warn(format!("With no package named, the task ends after {done}. Give {name} a task of its own."));
        }
    }
}
