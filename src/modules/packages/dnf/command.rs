//! Running dnf with the task's options.

use super::transaction::Transaction;
use super::{Backend, Dnf, items};
use crate::modules::framework::{Failure, Output, Process, Result};
use crate::modules::packages::invoke::{chosen, when_unlocked};

impl<'a> Dnf<'a> {
    fn program(&self) -> Result<Process<'a>> {
        let names: &[_] = match self.args.use_backend {
            Backend::Dnf5 => &["dnf5"],
            Backend::Dnf4 | Backend::Yum4 => &["dnf4", "dnf-3", "dnf"],
            Backend::Auto | Backend::Dnf | Backend::Yum => &["dnf", "dnf5"],
        };
        let found = names.iter().find(|name| self.context.environment.find_program(name).is_some());
        self.context.tool(found.unwrap_or(&names[0]))
    }

    /// Those that every command takes.
    fn options(&self) -> Vec<String> {
        let args = &self.args;
        let switches = [
            ("gpgcheck", Some(!args.disable_gpg_check)),
            ("localpkg_gpgcheck", Some(!args.disable_gpg_check)),
            ("install_weak_deps", Some(args.install_weak_deps)),
            ("clean_requirements_on_remove", Some(args.autoremove)),
            ("best", args.best.or(args.nobest.map(|nobest| !nobest))),
            ("sslverify", (!args.sslverify).then_some(false)),
            ("*.sslverify", (!args.sslverify).then_some(false)),
            ("exit_on_lock", args.lock_timeout.map(|_| true)),
        ];
        let switches = switches.into_iter().filter_map(|(name, on)| Some(format!("--setopt={name}={}", u8::from(on?))));
        let values = [
            ("config", Vec::from_iter(args.conf_file.as_deref())),
            ("installroot", Vec::from_iter(Some(&*args.installroot).filter(|root| *root != "/"))),
            ("releasever", Vec::from_iter(args.releasever.as_deref())),
            ("setopt=disable_excludes", Vec::from_iter(args.disable_excludes.as_deref())),
            ("disablerepo", items(&args.disablerepo)),
            ("enablerepo", items(&args.enablerepo)),
            ("disableplugin", items(&args.disable_plugin)),
            ("enableplugin", items(&args.enable_plugin)),
            ("exclude", items(&args.exclude)),
        ];
        let values = values.iter().flat_map(|(name, values)| {
            values.iter().filter(|it| !it.is_empty()).map(move |it| format!("--{name}={it}"))
        });
        let flags = chosen(&[("--cacheonly", args.cacheonly), ("--nogpgcheck", args.disable_gpg_check)]);
        switches.chain(values).chain(flags.into_iter().map(String::from)).collect()
    }

    fn run(&self, verb: &str, words: &[&str]) -> Result<Output> {
        let process = || Ok(self.program()?.args(self.options()).arg(verb).args(words));
        when_unlocked(self.context, self.args.lock_timeout.unwrap_or(0), process)
    }

    /// What a command prints.
    pub(super) fn succeed(&self, verb: &str, words: &[&str]) -> Result<String> {
        let output = self.run(verb, words)?;
        if output.code == 0 { Ok(output.stdout) } else { Err(explain(&output)) }
    }

    /// What `install`, `upgrade`, `remove` or `autoremove` did, or in a rehearsal would do.
    pub(super) fn transact(&self, verb: &str, operands: &[&str], rehearse: bool) -> Result<Transaction> {
        let (args, acquires) = (&self.args, matches!(verb, "install" | "upgrade"));
        let mut words = chosen(&[
            ("--assumeno", rehearse),
            ("--assumeyes", !rehearse),
            ("--allowerasing", acquires && args.allowerasing),
            ("--skip-broken", verb == "install" && args.skip_broken),
            ("--downloadonly", acquires && args.download_only),
            ("--security", verb == "upgrade" && args.security),
            ("--bugfix", verb == "upgrade" && args.bugfix),
        ]);
        let folder =
            args.download_dir.as_ref().filter(|_| acquires && args.download_only).map(|it| format!("--destdir={it}"));
        words.extend(folder.as_deref());
        let output = self.run(verb, &[&words, operands].concat())?;
        let was_declined =
            rehearse && [&output.stdout, &output.stderr].iter().any(|it| it.contains("Operation aborted"));
        if output.code == 0 || was_declined { Ok(Transaction::parse(&output.stdout)) } else { Err(explain(&output)) }
    }
}

fn explain(output: &Output) -> Failure {
    let lines = output.stdout.lines().chain(output.stderr.lines());
    let missing = lines.filter_map(|line| line.strip_prefix("No match for argument: "));
    let failures: Vec<_> = missing.map(|name| format!("No package {name} available.")).collect();
    let (reason, is_about) = (output.stderr.trim(), |word| output.stderr.contains(word));
    let message = match () {
        () if !failures.is_empty() => "Failed to install some of the specified packages".into(),
        () if is_about("Problem") => format!("Depsolve Error occurred: {reason}"),
        () if is_about("GPG check FAILED") => format!("Failed to validate GPG signature: {reason}"),
        () => reason.into(),
    };
    output.failure(message).with("failures", failures).with("results", Vec::<String>::new())
}
