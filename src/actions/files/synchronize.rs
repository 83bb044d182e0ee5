//! `synchronize`. rsync runs on the controller, or on the delegate, and reaches the task's host with `ssh`.

use super::sources::locate;
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::compat::shell_words::{self, Comments};
use crate::data::{Diagnostic, Result};
use crate::modules::files::synchronize::{MODULE, Options};
use crate::modules::framework::{Declaration, Effects, choices, parameters};
use crate::transport::{BecomeMethod, Endpoint, Escalation, SshLogin, Target};

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "synchronize",
        Effects::Unknown,
        "Mirrors files to or from the host with rsync, which both ends need.",
    )
    .also_named(&["ansible.posix.synchronize"]),
    free_form: None,
    conduct: Conduct { needs_helper: false, ..Conduct::ON_HOST },
    run: |invocation| Box::pin(run(invocation)),
};

choices! {
    enum Direction { Pull = "pull", Push = "push" }
}

parameters! {
    struct Args {
        /// What to copy. With a trailing slash, only a folder's contents.
        src: String,
        /// Where to copy it.
        dest: String,
        /// Whether the task's host is the destination (`push`) or the source (`pull`).
        mode: Direction = "push",
        /// The SSH port, instead of the connection's.
        dest_port: Option<i64>,
        /// The SSH key file, instead of the connection's.
        private_key: Option<String>,
        /// Whether to log in as the connection's user.
        set_remote_user: bool = "true",
        /// Whether `ssh` gets the connection's extra arguments. From the controller, the default is true.
        use_ssh_args: Option<bool>,
        /// Whether `ssh` may share a connection.
        ssh_connection_multiplexing: bool = "false",
        /// Whether the host's key is checked. From the controller, the default is as for the connection.
        verify_host: Option<bool>,
    }
    + options: Options
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let (own, delegate) = invocation.host.targets()?;
    let mut runner = delegate.unwrap_or(Target { endpoint: Endpoint::Local, ..own.clone() });
    let from_controller = runner.endpoint == Endpoint::Local;
    let mut fields = invocation.fields_for(&MODULE.declaration);
    let (near, far) = match args.mode {
        Direction::Push => (("src", &args.src), ("dest", &args.dest)),
        Direction::Pull => (("dest", &args.dest), ("src", &args.src)),
    };
    if from_controller && let Ok(found) = locate(invocation, "files", near.1) {
        fields.insert(near.0.into(), found.to_string_lossy().into());
    }
    if let Some(program) = invocation.variable("ansible_rsync_path")? {
        fields.insert("program".into(), (&program).into());
    }
    if let Endpoint::Ssh(login) = &own.endpoint
        && own.endpoint != runner.endpoint
    {
        fields.insert(far.0.into(), args.far_end(login, far.1).into());
        fields.insert("ssh".into(), args.ssh_arguments(login, from_controller)?.into());
        if let (Some(escalation), None) = (runner.escalation.take(), &args.options.rsync_path) {
            fields.insert("rsync_path".into(), escalated_rsync(&escalation)?.into());
        }
    }
    invocation.host.call_at(runner, MODULE.declaration.name, fields).await
}

impl Args {
    fn far_end(&self, login: &SshLogin, path: &str) -> String {
        let user =
            login.user.as_ref().filter(|_| self.set_remote_user).map(|user| format!("{user}@")).unwrap_or_default();
        match path.split_once(':').filter(|(host, _)| !host.contains('/')) {
            Some((host, _)) if host == "rsync" || host.contains('@') => path.into(),
            Some(_) => format!("{user}{path}"),
            None if login.host.contains(':') => format!("{user}[{}]:{path}", login.host),
            None => format!("{user}{}:{path}", login.host),
        }
    }

    fn ssh_arguments(&self, login: &SshLogin, from_controller: bool) -> Result<Vec<String>> {
        let key = self.private_key.clone().or_else(|| Some(login.private_key_file.as_ref()?.display().to_string()));
        if key.is_none() && login.password.is_some() {
            return Err(Diagnostic::new("synchronize cannot log in with a password").help("use a key or the SSH agent"));
        }
        let mut options = vec!["BatchMode=yes".to_string()];
        options.extend(self.dest_port.or(login.port.map(i64::from)).map(|port| format!("Port={port}")));
        options.extend((!self.ssh_connection_multiplexing).then(|| "ControlPath=none".into()));
        if !self.verify_host.unwrap_or(from_controller && login.host_key_checking) {
            options.extend(["StrictHostKeyChecking=no".into(), "UserKnownHostsFile=/dev/null".into()]);
        }
        let flagged = options.into_iter().map(|option| ("-o", option)).chain(key.map(|key| ("-i", key)));
        let mut words: Vec<String> = flagged.flat_map(|(flag, value)| [flag.into(), value]).collect();
        if self.use_ssh_args.unwrap_or(from_controller) {
            let extra =
                shell_words::split(&[&*login.args, &login.common_args, &login.extra_args].join(" "), Comments::Keep);
            words.extend(extra.map_err(|error| Diagnostic::new(format!("cannot read the SSH arguments: {error}")))?);
        }
        Ok(words)
    }
}

/// rsync has the far end's stdin to itself, so there is no way to answer a prompt.
fn escalated_rsync(escalation: &Escalation) -> Result<String> {
    match escalation.method {
        BecomeMethod::Sudo => Ok(format!("sudo -n -u {} rsync", shell_words::quote(&escalation.user))),
        _ => Err(Diagnostic::new("synchronize can only become another user with sudo").help("set rsync_path")),
    }
}
