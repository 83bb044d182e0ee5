//! `service`, which hands over to whatever manages the host's services.

use super::scripts::{self, Options};
use super::systemd::{self, Args as Common};
use super::systemd_is_running;
use super::unit::Scope;
use crate::modules::facts::managers::service_manager;
use crate::modules::framework::{Context, Declaration, Effects, Failure, Module, Result, at_least_one, parameters};
use crate::modules::host::root::Root;
use crate::modules::system::words;
use crate::wire::Outcome;

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "service",
        Effects::Converges,
        "Starts, stops and enables a service under systemd, OpenRC or SysV init.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The service manager: `auto`, `systemd`, `openrc` or `sysvinit`.
        r#use: String = "auto",
    }
    + common: Common
    + options: Options
}

fn run(context: &Context) -> Result<Outcome> {
    let Args { r#use: manager, common, options } = context.arguments()?;
    let uses_systemd = match manager.to_lowercase().trim_start_matches("ansible.builtin.") {
        // Units can be enabled while an image is built, when systemd is there but not running.
        "auto" => systemd_is_running() || service_manager(&Root::system(), &context.environment) == "systemd",
        "service" => systemd_is_running(),
        "systemd" | "systemd_service" => true,
        "openrc" | "sysvinit" => false,
        other => return Err(Failure::new(format!("the service manager '{other}' is not supported"))),
    };
    if uses_systemd {
        for name in options.given() {
            context.warn(format!("Ignoring \"{name}\" as it is not used in \"systemd\""));
        }
        return systemd::manage(context, &common);
    }
    let systemd_only = [
        ("masked", common.masked.is_some()),
        ("force", common.force == Some(true)),
        ("daemon_reload", common.daemon_reload),
        ("daemon_reexec", common.daemon_reexec),
        ("scope", common.scope != Scope::System),
        ("no_block", common.no_block),
    ];
    words::unavailable(&systemd_only, "on a host that does not run systemd")?;
    let name = common.name.ok_or_else(|| Failure::new("missing required arguments: name"))?;
    at_least_one(&[("state", common.state.is_some()), ("enabled", common.enabled.is_some())])?;
    words::plain_name("name", &name)?;
    // Even asking for its status runs the service's own script.
    context.disturb()?;
    scripts::manage(context, &name, common.state, common.enabled, &options)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn drives_openrc() {
        let mut scratch = Scratch::default();
        let control = r#"case "$2" in status) test -e up || exit 3 ;; start) : >up ;; *) exit 1 ;; esac"#;
        let update = r#"case "$*" in show) cat levels ;; "add sample boot") echo ' sample | boot' >levels ;; esac"#;
        scratch.stand_in("rc-service", control);
        scratch.stand_in("rc-update", update);
        scratch.write("levels", " sample | default\n");
        let args = json!({"name": "sample", "use": "openrc", "state": "started", "enabled": true, "runlevel": "boot"});
        assert_eq!(scratch.converge("service", args.clone()).fields["state"], "started");
        assert!(!scratch.is_settled_ahead("service", args));
    }

    #[test]
    fn refuses_what_the_manager_cannot_do() {
        let message = Scratch::default().fail("service", json!({"name": "a", "use": "sysvinit", "masked": true}));
        assert_eq!(message, "'masked' can not be used on a host that does not run systemd");
    }
}
