//! `dnf`, also known as `yum` and `dnf5`. When `rpm` shows that there is nothing to do, dnf is not started.

mod command;
mod listing;
mod selection;
mod transaction;

use super::redhat::rpm;
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, Module, Result, at_most_one, choices, parameters,
};
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "dnf",
        Effects::Unknown,
        "Installs, upgrades and removes RPM packages with dnf.",
    )
    .also_named(&["yum", "dnf5"]),
    run,
};

choices! {
    pub enum State { Absent = "absent", Installed = "installed", Latest = "latest", Present = "present", Removed = "removed" }
}

choices! {
    pub enum Backend { Auto = "auto", Dnf = "dnf", Yum = "yum", Yum4 = "yum4", Dnf4 = "dnf4", Dnf5 = "dnf5" }
}

parameters! {
    #[expect(dead_code, reason = "auto_install_module_deps is about Python")]
    pub struct Args {
        /// The packages as dnf names them, groups and modules after an `@`, or the paths or URLs of `.rpm` files.
        name | "pkg": Option<Vec<String>>,
        /// By default `present`, or `absent` with `autoremove`.
        state: Option<State>,
        /// Changes nothing, and returns `installed`, `updates`, `available`, `repos` or the packages of a name.
        list: Option<String>,
        /// Whether to download the repositories' metadata even if it has not expired.
        update_cache | "expire-cache": bool = "false",
        /// Whether to use only the metadata that is there.
        cacheonly: bool = "false",
        /// Whether `latest` leaves out the packages that are not installed.
        update_only: bool = "false",
        /// Whether `latest` takes only updates that fix security.
        security: bool = "false",
        /// Whether `latest` takes only updates that fix bugs.
        bugfix: bool = "false",
        /// Whether to remove the dependencies that nothing needs any more.
        autoremove: bool = "false",
        /// Whether an older version may replace a newer one. If not, the newer one satisfies the task.
        allow_downgrade: bool = "false",
        /// Whether packages that are in the way may be removed.
        allowerasing: bool = "false",
        /// Whether only the newest version will do. By default the host's settings decide.
        best: Option<bool>,
        /// The opposite of `best`.
        nobest: Option<bool>,
        /// Whether to leave out the packages that cannot be installed.
        skip_broken: bool = "false",
        /// Whether recommended packages come too.
        install_weak_deps: bool = "true",
        /// Repositories to use for this task.
        enablerepo: Option<Vec<String>>,
        /// Repositories not to use for this task.
        disablerepo: Option<Vec<String>>,
        /// Plugins to use for this task.
        enable_plugin: Option<Vec<String>>,
        /// Plugins not to use for this task.
        disable_plugin: Option<Vec<String>>,
        /// Packages to leave alone.
        exclude: Option<Vec<String>>,
        /// Whose exclusions to lift: `all`, `main` or a repository's.
        disable_excludes: Option<String>,
        /// Whether packages with no valid signature may be installed.
        disable_gpg_check: bool = "false",
        /// Whether the repositories' certificates are checked.
        sslverify: bool = "true",
        /// Whether the certificate is checked when a name is a URL.
        validate_certs: bool = "true",
        /// Whether to download the packages without installing them.
        download_only: bool = "false",
        /// Where `download_only` puts them.
        download_dir: Option<String>,
        /// The file with dnf's settings.
        conf_file: Option<String>,
        /// The folder of the system to change.
        installroot: String = "/",
        /// The release to take packages from.
        releasever: Option<String>,
        /// How many seconds to wait for another program's lock. By default, for as long as it takes.
        lock_timeout: Option<i64>,
        /// Which dnf to run, where there are two.
        use_backend: Backend = "auto",
        /// Whether the module may install what it needs itself. It needs nothing.
        auto_install_module_deps: bool = "true",
    }
}

/// One run of the module.
struct Dnf<'a> {
    context: &'a Context<'a>,
    args: Args,
}

fn run(context: &Context) -> Result<Outcome> {
    let dnf = Dnf { context, args: context.arguments()? };
    let (args, names) = (&dnf.args, items(&dnf.args.name));
    at_most_one(&[("name", !names.is_empty()), ("list", args.list.is_some())])?;
    at_most_one(&[("best", args.best.is_some()), ("nobest", args.nobest.is_some())])?;
    let state = args.state.unwrap_or(if args.autoremove { State::Absent } else { State::Present });
    if args.autoremove && !matches!(state, State::Absent | State::Removed) {
        return Err(Failure::new("Autoremove should be used alone or with state=absent"));
    }
    if args.update_cache && !context.check {
        dnf.succeed("makecache", &["--refresh", "--assumeyes"])?;
    }
    if let Some(what) = &args.list {
        return Ok(Outcome::default().with("msg", "").with("results", dnf.list(what)?));
    }
    let mut results = Vec::new();
    let only_updates = args.update_cache && names.is_empty();
    if !only_updates {
        let installed = rpm::installed(context, &args.installroot)?;
        let requests = names.iter().map(|name| dnf.request(name)).collect::<Result<Vec<_>>>()?;
        for (verb, operands) in dnf.steps(state, &requests, &installed)? {
            results.extend(dnf.transact(verb, &operands, context.check)?.results(&installed, args.download_only));
        }
    }
    let message = match results.is_empty() {
        true if only_updates => "Cache updated",
        true => "Nothing to do",
        false if context.check => "Check mode: No changes made, but would have if not in check mode",
        false => "",
    };
    Ok(Outcome::new(!results.is_empty()).with("msg", message).with("rc", 0).with("results", results))
}

/// Even a list's items may be lists with commas.
fn items(list: &Option<Vec<String>>) -> Vec<&str> {
    list.iter().flatten().flat_map(|item| item.split(',')).map(str::trim).filter(|item| !item.is_empty()).collect()
}
