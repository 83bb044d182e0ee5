//! The controller's side of a test, with blocking calls and a scripted user.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use runbook::transport::{
    BecomeMethod, Connections, Endpoint, Escalation, Password, Payload, SshLogin, Target, Terminal, TransportError,
};
use runbook::wire::{Call, Outcome};
use serde_json::{Value as Json, json};
use tokio::runtime::Runtime;

use crate::support::Sshd;

pub const LOCAL: Target = Target { endpoint: Endpoint::Local, escalation: None };

pub struct Client {
    pub connections: Connections,
    pub runtime: Runtime,
    user: Arc<User>,
}

struct User {
    answers: Mutex<VecDeque<String>>,
    questions: Mutex<Vec<String>>,
}

impl Terminal for User {
    fn ask(&self, prompt: &str, _echo: bool) -> Option<String> {
        self.questions.lock().unwrap().push(prompt.into());
        self.answers.lock().unwrap().pop_front()
    }
}

impl Client {
    /// With no terminal.
    pub fn new() -> Client {
        Client::answering(&[])
    }

    pub fn answering(answers: &[&str]) -> Client {
        let answers = Mutex::new(answers.iter().map(|answer| answer.to_string()).collect());
        let user = Arc::new(User { answers, questions: Mutex::default() });
        Client { connections: Connections::new(user.clone()), runtime: Runtime::new().unwrap(), user }
    }

    pub fn questions(&self) -> Vec<String> {
        self.user.questions.lock().unwrap().clone()
    }

    pub fn prepare(&self, target: &Target) {
        let _inside = self.runtime.enter();
        self.connections.prepare(target);
    }

    pub fn call(&self, target: &Target, call: Call, payloads: Vec<Payload>) -> Result<Outcome, TransportError> {
        self.runtime.block_on(self.connections.call(target, call, payloads))
    }

    /// What a script prints. It must succeed.
    #[track_caller]
    pub fn sh(&self, target: &Target, script: &str) -> String {
        stdout(self.call(target, shell(script), Vec::new()))
    }

    /// What each script prints, when all run at once.
    pub fn all_at_once(&self, scripts: &[(Target, String)]) -> Vec<String> {
        let calls = scripts.iter().map(|(target, script)| self.connections.call(target, shell(script), Vec::new()));
        self.runtime.block_on(futures::future::join_all(calls)).into_iter().map(stdout).collect()
    }

    pub fn raw(&self, target: &Target, command: &str) -> (i32, String) {
        let output = self.runtime.block_on(self.connections.raw(target, command, None)).unwrap();
        (output.code, String::from_utf8(output.stdout).unwrap())
    }

    #[track_caller]
    pub fn reaches(&self, target: &Target) {
        assert_eq!(self.sh(target, "echo here"), "here");
    }

    #[track_caller]
    pub fn is_unreachable(&self, target: &Target, because: &str) {
        let result = self.call(target, shell("true"), Vec::new());
        assert!(
            matches!(&result, Err(TransportError::Unreachable(message)) if message.contains(because)),
            "{result:?}"
        );
    }

    #[track_caller]
    pub fn fails(&self, target: &Target, because: &str) {
        let result = self.call(target, shell("true"), Vec::new());
        assert!(matches!(&result, Err(TransportError::Failed(message)) if message.contains(because)), "{result:?}");
    }
}

#[track_caller]
pub fn stdout(result: Result<Outcome, TransportError>) -> String {
    let outcome = result.unwrap();
    assert!(!outcome.failed, "{outcome:?}");
    outcome.fields["stdout"].as_str().unwrap().into()
}

pub fn module(name: &str, args: Json) -> Call {
    Call { module: name.into(), args: serde_json::from_value(args).unwrap(), ..Call::default() }
}

pub fn shell(script: &str) -> Call {
    module("shell", json!({"cmd": script}))
}

pub fn login(sshd: &Sshd) -> SshLogin {
    SshLogin {
        host: "127.0.0.1".into(),
        port: Some(sshd.port),
        user: Some(sshd.user.clone()),
        password: None,
        private_key_file: Some(sshd.path("key")),
        private_key: None,
        private_key_passphrase: None,
        args: format!("-C -o ControlMaster=auto -o ControlPersist=60s -F {}", sshd.path("ssh_config").display()),
        common_args: String::new(),
        extra_args: String::new(),
        socks5: None,
        host_key_checking: true,
        timeout: Duration::from_secs(60),
        retries: 0,
    }
}

pub fn over(login: SshLogin) -> Target {
    Target { endpoint: Endpoint::Ssh(login), escalation: None }
}

pub fn target(sshd: &Sshd) -> Target {
    over(login(sshd))
}

pub fn with_options(sshd: &Sshd, options: &str) -> Target {
    over(SshLogin { common_args: options.into(), ..login(sshd) })
}

pub fn as_user(sshd: &Sshd, user: &str) -> Target {
    over(SshLogin { user: Some(user.into()), ..login(sshd) })
}

/// Distinct endpoints that lead to the same place.
pub fn copies(login: &SshLogin, count: u32) -> Vec<(Target, String)> {
    let copy = |number| over(SshLogin { extra_args: format!("-o ControlPath=unused{number}"), ..login.clone() });
    (0..count).map(|number| (copy(number), "echo here".into())).collect()
}

pub fn becoming(target: &Target, method: BecomeMethod, user: &str, password: Option<&str>) -> Target {
    let password = password.map(Password::new);
    let escalation = Escalation { method, user: user.into(), password, executable: None, flags: None };
    Target { escalation: Some(escalation), ..target.clone() }
}

/// Whether a process exists and has not exited.
pub fn is_alive(pid: &str) -> bool {
    std::fs::read_to_string(format!("/proc/{}/stat", pid.trim())).is_ok_and(|stat| !stat.contains(") Z "))
}
