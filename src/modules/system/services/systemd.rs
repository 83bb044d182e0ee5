//! `systemd_service`.

use std::fs;

use super::unit::{Scope, Systemctl, Unit};
use super::{State, not_found, running_label, scripts};
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, parameters};
use crate::modules::host::diff::Changes;
use crate::modules::host::paths;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "systemd_service",
        Effects::Converges,
        "Starts, stops, enables and masks systemd units.",
    )
    .also_named(&["systemd"]),
    run: |context| manage(context, &context.arguments()?),
};

parameters! {
    pub(super) struct Args {
        /// The service. For systemd, any unit; one without a suffix is a `.service`.
        name | "service" | "unit": Option<String>,
        /// `started` and `stopped` act only if need be. `restarted` and `reloaded` always act, and start it if it is stopped.
        state: Option<State>,
        /// Whether it starts at boot.
        enabled: Option<bool>,
        /// Whether systemd refuses to start it.
        masked: Option<bool>,
        /// Whether systemd may replace links that are in the way.
        force: Option<bool>,
        /// Whether systemd rereads its unit files first. That does not count as a change.
        daemon_reload | "daemon-reload": bool = "false",
        /// Whether systemd restarts itself first. That does not count as a change.
        daemon_reexec | "daemon-reexec": bool = "false",
        /// Whose units: the system's, the current user's, or those of every user.
        scope: Scope = "system",
        /// Whether to return as soon as systemd has queued the job.
        no_block: bool = "false",
    }
}

impl Args {
    fn check(&self) -> Result<()> {
        let about_a_unit =
            [("state", self.state.is_some()), ("enabled", self.enabled.is_some()), ("masked", self.masked.is_some())];
        if let Some((needy, _)) = about_a_unit.iter().find(|(_, given)| *given && self.name.is_none()) {
            return Err(Failure::new(format!("missing parameter(s) required by '{needy}': name")));
        }
        let name = self.name.as_deref().unwrap_or_default();
        match name.chars().find(|c| "*?[".contains(*c)) {
            Some(wildcard) => Err(Failure::new(format!(
                "This module does not currently support using glob patterns, found '{wildcard}' in service name: {name}"
            ))),
            None => Ok(()),
        }
    }
}

pub(super) fn manage(context: &Context, args: &Args) -> Result<Outcome> {
    args.check()?;
    if args.daemon_reload || args.daemon_reexec {
        context.disturb()?;
    }
    let flags = [("--no-block", args.no_block), ("--force", args.force == Some(true))];
    let flags = flags.into_iter().filter_map(|(flag, is_set)| is_set.then_some(flag)).collect();
    let systemctl = Systemctl { context, scope: args.scope, flags };
    for (verb, is_wanted) in [("daemon-reload", args.daemon_reload), ("daemon-reexec", args.daemon_reexec)] {
        if is_wanted && !context.check {
            refresh_manager(&systemctl, verb)?;
        }
    }
    let outcome = Outcome::default().with("name", args.name.clone());
    let Some(name) = args.name.as_deref().filter(|name| !name.is_empty()) else {
        return Ok(outcome.with("status", serde_json::json!({})));
    };
    let unit = Unit::observe(&systemctl, name)?;
    let has_script = args.scope == Scope::System && scripts::exists(name);
    if has_script && !unit.exists {
        context.warn(format!("The service ({name}) is actually an init script but the system is managed by systemd"));
    }
    let mut work = Work { context, name, unit, has_script, changes: Changes::default(), outcome };
    args.masked.map_or(Ok(()), |masked| work.set_masked(masked))?;
    args.enabled.map_or(Ok(()), |enabled| work.set_enabled(enabled))?;
    args.state.map_or(Ok(()), |state| work.set_state(state))?;
    Ok(work.outcome.with("status", work.unit.properties).with_changes(context, work.changes))
}

fn refresh_manager(systemctl: &Systemctl, verb: &str) -> Result<()> {
    let output = systemctl.command()?.arg(verb).run()?;
    let (code, error) = (output.code, output.stderr);
    if code != 0 && !is_offline(systemctl.context) {
        return Err(Failure::new(format!("failure {code} during {verb}: {error}")));
    }
    if code != 0 {
        systemctl.context.warn(format!("{verb} failed in a chroot or with systemd offline: {error}"));
    }
    Ok(())
}

/// Whether no manager is expected to answer, as while an image is built.
fn is_offline(context: &Context) -> bool {
    let root = |path| fs::metadata(path).map(|metadata| paths::identity(&metadata));
    context.environment.get("SYSTEMD_OFFLINE").as_deref() == Some("1")
        || context.environment.get("debian_chroot").is_some_and(|name| !name.is_empty())
        || matches!((root("/"), root("/proc/1/root/.")), (Ok(ours), Ok(first)) if ours != first)
}

struct Work<'a> {
    context: &'a Context<'a>,
    name: &'a str,
    unit: Unit<'a>,
    has_script: bool,
    changes: Changes,
    outcome: Outcome,
}

impl Work<'_> {
    fn must_exist(&self) -> Result<()> {
        if self.unit.exists || self.has_script { Ok(()) } else { Err(not_found(self.name)) }
    }

    fn set_masked(&mut self, wanted: bool) -> Result<()> {
        if (self.unit.file_state()? == "masked") == wanted {
            return Ok(());
        }
        self.changes.record("masked", !wanted, wanted);
        let verb = if wanted { "mask" } else { "unmask" };
        if let Some(error) = self.attempt(verb)? {
            self.must_exist()?;
            return Err(Failure::new(format!("Failed to {verb} the service ({}): {}", self.name, error.trim())));
        }
        Ok(())
    }

    fn set_enabled(&mut self, wanted: bool) -> Result<()> {
        self.must_exist()?;
        self.outcome.set("enabled", wanted);
        let state = self.unit.file_state()?.to_owned();
        let is_enabled = match &*state {
            "enabled" | "static" | "generated" | "transient" => true,
            "alias" | "indirect" | "enabled-runtime" => self.unit.has_links()?,
            "" | "not-found" => self.has_script && scripts::starts_at_boot(self.name),
            _ => false,
        };
        if is_enabled == wanted {
            return Ok(());
        }
        if state == "static" {
            self.context.warn(format!("{} is a static unit, which disabling does not affect; mask it", self.name));
            return Ok(());
        }
        self.changes.record("enabled", is_enabled, wanted);
        self.act(if wanted { "enable" } else { "disable" })
    }

    fn set_state(&mut self, wanted: State) -> Result<()> {
        self.must_exist()?;
        self.outcome.set("state", wanted.result());
        let is_running = match self.unit.property("ActiveState") {
            Some("active" | "activating" | "reloading" | "refreshing") => true,
            // Stopping waits for it to end.
            Some("deactivating") => wanted == State::Stopped,
            Some(_) => false,
            None if is_offline(self.context) => {
                self.context.warn("Target is a chroot or systemd is offline, so the service's state is left alone.");
                return Ok(());
            }
            None => {
                return Err(Failure::new("Service is in unknown state").with("status", self.unit.properties.clone()));
            }
        };
        let Some(verb) = wanted.verb(is_running) else { return Ok(()) };
        self.changes.record("state", running_label(is_running), wanted.to_string());
        self.act(verb)
    }

    fn act(&mut self, verb: &str) -> Result<()> {
        let failure = self.attempt(verb)?.map(|error| format!("Unable to {verb} service {}: {error}", self.name));
        failure.map_or(Ok(()), |message| Err(Failure::new(message)))
    }

    /// What systemctl said, if it failed.
    fn attempt(&mut self, verb: &str) -> Result<Option<String>> {
        if self.context.check {
            return Ok(None);
        }
        let output = self.unit.change(verb)?;
        Ok((output.code != 0).then(|| output.stdout + &output.stderr))
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    /// A host whose only unit is `sample`. What changes it is logged.
    fn host(active: &str, file_state: &str) -> Scratch {
        let mut scratch = Scratch::default();
        let script = format!(
            r#"case "$*" in
                 "show -- sample") printf 'LoadState=loaded\nActiveState={active}\n' ;;
                 show*) echo LoadState=not-found ;;
                 is-enabled*) printf '{file_state}' ;;
                 *) echo "$*" >>log ;;
               esac"#
        );
        scratch.stand_in("systemctl", &script);
        scratch.write("log", "");
        scratch
    }

    #[test]
    fn runs_only_the_verbs_that_are_needed() {
        for (active, file_state, mut args, verbs) in [
            ("active", "enabled", json!({"state": "started", "enabled": true, "masked": false}), ""),
            ("inactive", "disabled", json!({}), ""),
            ("active", r"alias\n  /etc/link", json!({"enabled": true}), ""),
            ("active", "indirect", json!({"enabled": true}), "enable"),
            ("failed", "disabled", json!({"state": "started", "enabled": true}), "enable start"),
            ("inactive", "enabled", json!({"state": "reloaded", "enabled": false}), "disable start"),
            ("active", "static", json!({"state": "restarted", "enabled": true}), "restart"),
            ("deactivating", "enabled", json!({"state": "stopped", "masked": true}), "mask stop"),
            ("active", "enabled-runtime", json!({"state": "reloaded", "enabled": true}), "enable reload"),
        ] {
            let mut scratch = host(active, file_state);
            args["name"] = "sample".into();
            for check in [true, false] {
                scratch.check = check;
                assert_eq!(scratch.succeed("systemd", args.clone()).changed, !verbs.is_empty(), "{args}");
            }
            let expected: String = verbs.split_whitespace().map(|verb| format!("{verb} -- sample\n")).collect();
            assert_eq!(scratch.read("log"), expected);
        }
    }

    #[test]
    fn reloading_the_manager_is_no_change() {
        let (mut scratch, args) = (host("active", "enabled"), json!({"daemon-reload": true, "scope": "user"}));
        assert!(scratch.is_settled_ahead("systemd", json!({"name": "sample", "state": "started", "enabled": true})));
        assert!(!scratch.is_settled_ahead("systemd", args.clone()));
        let outcome = scratch.succeed("systemd", args);
        assert_eq!((outcome.changed, outcome.disturbed), (false, true));
        assert_eq!(scratch.read("log"), "--user daemon-reload\n");
    }

    #[test]
    fn says_what_is_wrong() {
        for (args, expected) in [
            (json!({"name": "nope", "state": "stopped"}), "Could not find the requested service nope: host"),
            (json!({"enabled": true}), "missing parameter(s) required by 'enabled': name"),
            (json!({"name": "a*", "state": "started"}), "found '*' in service name: a*"),
        ] {
            assert!(host("active", "enabled").fail("systemd", args).ends_with(expected), "{expected}");
        }
    }
}
