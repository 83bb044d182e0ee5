//! Everything that one run of a module is given.

use std::cell::{Cell, RefCell};
use std::ffi::OsStr;
use std::io::{self, Read};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use rustix::fs::Access;

use super::{
    Arguments, Controller, Declaration, Effects, Environment, Explain, Failure, Given, Parameter, Process, Result,
};
use crate::modules::host::accounts::Accounts;
use crate::wire::{Call, Fields, Outcome};

pub struct Module {
    pub declaration: Declaration,
    pub run: fn(&Context) -> Result<Outcome>,
}

pub struct Context<'a> {
    /// Nothing may change; the outcome says what would.
    pub check: bool,
    /// The outcome should carry diffs.
    pub diff: bool,
    pub environment: Environment,
    /// Forgets its answers whenever the module starts a program, which may change them.
    pub accounts: Accounts,
    pub controller: &'a dyn Controller,
    declaration: &'static Declaration,
    call: &'a Call,
    warnings: RefCell<Vec<String>>,
    disturbed: Cell<bool>,
}

impl<'a> Context<'a> {
    pub(in crate::modules) fn run(module: &'static Module, call: &'a Call, controller: &'a dyn Controller) -> Outcome {
        let directory = usable_directory(call.directory.as_deref());
        let context = Context {
            check: call.check,
            diff: call.diff,
            environment: Environment { variables: call.environment.clone(), directory },
            accounts: Accounts::default(),
            controller,
            declaration: &module.declaration,
            call,
            warnings: RefCell::default(),
            disturbed: Cell::default(),
        };
        let allowed = if module.declaration.effects == Effects::Unknown { context.disturb() } else { Ok(()) };
        let mut outcome = allowed.and_then(|()| (module.run)(&context)).unwrap_or_else(Outcome::from);
        outcome.disturbed |= context.disturbed.get();
        outcome.warnings.extend(context.warnings.into_inner());
        outcome
    }

    /// The call's arguments, checked against the declaration.
    pub fn arguments<A: Arguments>(&self) -> Result<A> {
        let given = Given { fields: &self.call.args, environment: &self.environment };
        self.warnings.borrow_mut().extend(given.repeats(self.declaration));
        given.parse(self.declaration)
    }

    /// Goes out with the outcome, whether or not the module fails.
    pub fn warn(&self, warning: impl Into<String>) {
        self.warnings.borrow_mut().push(warning.into());
    }

    /// Comes before work that is slow, uses the network, or has an effect that `changed` does not show, even where
    /// check mode leaves that work out. A probe ends here, and a real call outdates every answer that was given ahead.
    pub fn disturb(&self) -> Result<()> {
        if self.call.probe {
            return Err(Failure::new("Only a real run can tell whether this changes anything"));
        }
        self.disturbed.set(true);
        Ok(())
    }

    /// Sleeps, unless the call is cancelled.
    pub fn pause(&self, length: Duration) -> Result<()> {
        let start = Instant::now();
        while let Some(left) = length.checked_sub(start.elapsed()) {
            if self.controller.cancellation().is_cancelled() {
                return Err(Failure::new("The task was cancelled"));
            }
            std::thread::sleep(left.min(Duration::from_millis(100)));
        }
        Ok(())
    }

    /// Has another module do part of the work, for real even in check mode.
    pub fn enlist(&self, module: &str, args: Fields) -> Result<Outcome> {
        let call = Call { module: module.into(), args, check: false, diff: false, ..self.call.clone() };
        let outcome = crate::modules::run(&call, self.controller);
        self.disturbed.update(|disturbed| disturbed || outcome.disturbed);
        if outcome.failed { Err(Failure(outcome.into())) } else { Ok(outcome) }
    }

    /// Gives the whole call to another module, but for this module's `own` parameters, on top of `defaults`.
    pub fn hand_over(&self, module: &'static Module, own: &[Parameter], defaults: Fields) -> Outcome {
        let mut call = self.call.clone();
        let given = std::mem::replace(&mut call.args, defaults);
        call.args.extend(given.into_iter().filter(|(name, _)| own.iter().all(|parameter| parameter.name != name)));
        Context::run(module, &call, self.controller)
    }

    /// Hands each wanted payload to `take`, in one round trip at most, and stops at the first failure.
    pub fn receive(&self, wanted: &[usize], mut take: impl FnMut(usize, &mut dyn Read) -> Result<()>) -> Result<()> {
        if wanted.is_empty() {
            return Ok(());
        }
        let mut failed = None;
        let received = self.controller.receive(wanted, &mut |number, content| {
            take(number, content).map_err(|failure| io::Error::other(failed.insert(failure).to_string()))
        });
        failed.map_or_else(|| received.could_not("receive", "a file from the controller"), Err)
    }

    /// A program and its arguments, to run in the call's environment and to end if the call is cancelled.
    pub fn command<W: AsRef<OsStr>>(&self, words: impl IntoIterator<Item = W>) -> Process<'a> {
        self.accounts.forget();
        Process::new(words, &self.environment).cancelled_by(self.controller.cancellation())
    }

    /// The same for the user's own command, whose output they may be watching.
    pub fn users_command<W: AsRef<OsStr>>(&self, words: impl IntoIterator<Item = W>) -> Process<'a> {
        self.command(words).shown_to(self.call.live.then_some(self.controller))
    }

    /// The same for one of the system's tools, which must be installed and speaks English so that it can be parsed.
    pub fn tool(&self, name: &str) -> Result<Process<'a>> {
        let Some(program) = self.environment.find_program(name) else {
            let path = self.environment.get("PATH").unwrap_or_default();
            return Err(Failure::new(format!("Failed to find required executable \"{name}\" in paths: {path}")));
        };
        Ok(self.command([program]).env("LC_ALL", "C").env("LANGUAGE", "C"))
    }
}

/// After `become`, the login user's home or the playbook's folder may be closed. A call then starts in its own
/// user's home, as in Ansible.
fn usable_directory(given: Option<&str>) -> Option<PathBuf> {
    let is_open = |folder: &Path| rustix::fs::access(folder, Access::READ_OK | Access::EXEC_OK).is_ok();
    if is_open(Path::new(given.unwrap_or("."))) {
        return given.map(PathBuf::from);
    }
    Some(std::env::var_os("HOME").map(PathBuf::from).filter(|home| is_open(home)).unwrap_or_else(std::env::temp_dir))
}
