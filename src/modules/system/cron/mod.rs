//! `cron`.

mod store;
mod table;

use std::io::Write;
use std::path::Path;

use super::{State, words};
use crate::modules::framework::{
    Context, Declaration, Effects, Explain, Failure, HostPath, Module, Result, at_most_one, choices, parameters,
};
use crate::modules::host::text_file::take_turn;
use crate::wire::{Diff, Outcome};
use store::Store;
use table::{Place, Table};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "cron",
        Effects::Converges,
        "Adds or removes a job or a variable in a crontab.",
    ),
    run,
};

choices! {
    enum SpecialTime {
        Reboot = "reboot", Yearly = "yearly", Annually = "annually", Monthly = "monthly", Weekly = "weekly",
        Daily = "daily", Hourly = "hourly",
    }
}

parameters! {
    struct Args {
        /// What the job is known by, or with `env` the variable's name.
        name: String,
        /// The command, or with `env` the variable's value.
        job | "value": Option<String>,
        /// Whether it should be in the crontab.
        state: State = "present",
        /// Whose crontab it is, or with `cron_file` who runs the job.
        user: Option<String>,
        /// A file to use instead of a user's crontab, in `/etc/cron.d` if relative. It is removed with its last job.
        cron_file: Option<HostPath>,
        /// The minutes to run at.
        minute: String = "*",
        /// The hours to run at.
        hour: String = "*",
        /// The days of the month to run on.
        day | "dom": String = "*",
        /// The months to run in.
        month: String = "*",
        /// The days of the week to run on.
        weekday | "dow": String = "*",
        /// A named schedule instead of the five fields.
        special_time: Option<SpecialTime>,
        /// Whether the job is commented out.
        disabled: bool = "false",
        /// Whether this is a variable rather than a job.
        env: bool = "false",
        /// The variable that a new one follows.
        insertafter: Option<String>,
        /// The variable that a new one precedes.
        insertbefore: Option<String>,
        /// Whether to keep the old crontab in a temporary file, returned as `backup_file`.
        backup: bool = "false",
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    args.check()?;
    let store = args.store(context)?;
    let _turn = take_turn();
    let before = store.read(context)?;
    let old = Table::parse(&before);
    let new = args.edit(old.clone())?;
    // cron passes over a last line that has no end.
    let changed = new != old || !(before.is_empty() || before.ends_with('\n'));
    let mut outcome = Outcome::new(changed).with("jobs", new.job_names()).with("envs", new.variable_names());
    if let Store::File(_) = store {
        outcome.set("cron_file", args.cron_file.as_ref());
    }
    if !changed {
        return Ok(outcome);
    }
    let emptied =
        if let Store::File(path) = &store { Some(path).filter(|_| !args.env && new.is_blank()) } else { None };
    if !context.check {
        if args.backup {
            outcome.set("backup_file", back_up(&before)?);
        }
        emptied.map_or_else(|| store.write(context, &before, &new.text()), Store::remove_file)?;
    }
    if emptied.is_some() {
        outcome.set("state", args.state.to_string());
    }
    let after_header = Some(emptied.map_or_else(|| store.to_string(), |_| "/dev/null".into()));
    let diff = Diff::Text { before_header: Some(store.to_string()), before, after_header, after: new.text() };
    Ok(outcome.with_diffs(context.diff.then_some(diff)))
}

fn back_up(text: &str) -> Result<String> {
    let mut file = tempfile::Builder::new().prefix("crontab").tempfile().could_not("back up", "the crontab")?;
    file.write_all(text.as_bytes()).and_then(|()| file.as_file().sync_all()).could_not("back up", "the crontab")?;
    Ok(file.keep().could_not("back up", "the crontab")?.1.display().to_string())
}

fn given(text: &Option<String>) -> Option<&str> {
    text.as_deref().filter(|text| !text.is_empty())
}

impl Args {
    fn times(&self) -> [(&str, &str); 5] {
        [
            ("minute", &self.minute),
            ("hour", &self.hour),
            ("day", &self.day),
            ("month", &self.month),
            ("weekday", &self.weekday),
        ]
    }

    fn file(&self) -> Option<&HostPath> {
        self.cron_file.as_ref().filter(|path| !path.as_str().is_empty())
    }

    fn place(&self) -> Place<'_> {
        let after = given(&self.insertafter).map(Place::After);
        after.or(given(&self.insertbefore).map(Place::Before)).unwrap_or(Place::Top)
    }

    fn check(&self) -> Result<()> {
        at_most_one(&[("insertafter", self.insertafter.is_some()), ("insertbefore", self.insertbefore.is_some())])?;
        let others = [("name", &*self.name), ("user", given(&self.user).unwrap_or_default())];
        self.times().into_iter().chain(others).try_for_each(|(name, text)| words::one_line(name, text))?;
        let installs = self.state == State::Present;
        let complaint = if self.special_time.is_some() && self.times().iter().any(|(_, time)| *time != "*") {
            "You cannot combine special_time with any of the time or day/date parameters."
        } else if installs && self.file().is_some() && given(&self.user).is_none() {
            "To use cron_file=... parameter you must specify user=... as well"
        } else if installs && self.job.is_none() {
            "You must specify 'job' to install a new cron job or variable"
        } else if installs && !self.env && !matches!(self.place(), Place::Top) {
            "Insertafter and insertbefore parameters are valid only with env=yes"
        } else if self.env && self.name.contains([' ', '=']) {
            "Invalid name for environment variable"
        } else {
            return Ok(());
        };
        Err(Failure::new(complaint))
    }

    fn store(&self, context: &Context) -> Result<Store<'_>> {
        let Some(file) = self.file() else { return Ok(Store::Spool(given(&self.user))) };
        if file.as_str() == "/etc/crontab" {
            return Err(Failure::new("Will not manage /etc/crontab via cron_file, see documentation."));
        }
        if !file.name().chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c)) {
            context.warn(format!(
                "Filename portion of cron_file (\"{}\") should consist solely of upper- and lower-case letters, \
                 digits, underscores, and hyphens",
                file.name()
            ));
        }
        Ok(Store::File(Path::new("/etc/cron.d").join(file.as_str()).into()))
    }

    fn edit(&self, mut table: Table) -> Result<Table> {
        let job = || {
            let job = self.job.as_deref().unwrap_or_default().trim_matches(['\r', '\n']);
            words::one_line("job", job).map(|()| job)
        };
        match (self.state, self.env) {
            (State::Absent, true) => table.remove_variable(&self.name),
            (State::Absent, false) => table.remove_job(&self.name),
            (State::Present, true) => table.set_variable(&self.name, job()?, self.place())?,
            (State::Present, false) => table.set_job(&self.name, &self.line(job()?)),
        }
        Ok(table)
    }

    fn line(&self, command: &str) -> String {
        let fields = || self.times().map(|(_, time)| time).join(" ");
        let schedule = self.special_time.map_or_else(fields, |time| format!("@{time}"));
        let user = self.file().and(given(&self.user)).map(|user| format!("{user} ")).unwrap_or_default();
        format!("{}{schedule} {user}{command}", if self.disabled { "#" } else { "" })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn a_file_lasts_as_long_as_its_jobs() {
        let mut scratch = Scratch::default();
        let file = scratch.path("jobs");
        let args = json!({"name": "a", "cron_file": file, "user": "ann", "special_time": "reboot", "job": "true\n", "disabled": true});
        assert_eq!(scratch.converge("cron", args).fields["jobs"], json!(["a"]));
        assert_eq!((&*scratch.read("jobs"), scratch.mode("jobs")), ("#Ansible: a\n#@reboot ann true\n", 0o644));
        scratch.converge("cron", json!({"name": "a", "cron_file": file, "state": "absent"}));
        assert!(!file.exists());
    }

    #[test]
    fn a_users_crontab_goes_through_the_program() {
        let mut scratch = Scratch::default();
        let banner = r"printf '# DO NOT EDIT THIS FILE\n# (- installed on Mon)\n# (Cron version 3)\n'";
        scratch.stand_in("crontab", &format!(r#"case "$3" in -l) cat "$2" ;; -) ({banner}; cat) >"$2" ;; esac"#));
        scratch.converge("cron", json!({"name": "a", "user": "ann", "minute": "*/15", "hour": 3, "job": "date"}));
        scratch.converge("cron", json!({"name": "MAILTO", "user": "ann", "env": true, "value": ""}));
        assert!(scratch.read("ann").ends_with("version 3)\nMAILTO=\"\"\n#Ansible: a\n*/15 3 * * * date\n"));
        let message = scratch.fail("cron", json!({"name": "a", "user": "ann", "job": "date\n* * * * * other"}));
        assert_eq!(message, "'job' must not contain a line break");
    }
}
