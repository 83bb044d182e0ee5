//! From variables, keywords and settings to the login and the user that a task runs with.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use super::looping::Job;
use crate::data::{Diagnostic, Kind, Result, Value, path};
use crate::engine::Engine;
use crate::playbook::{Keyword, Keywords};
use crate::settings::short_name;
use crate::template::is_template;
use crate::transport::{BecomeMethod, Endpoint, Escalation, Password, Socks5, SshLogin, Target};
use crate::vars::{ConnectionVariable as Variable, TaskVars};

const LOOP_NAMES: [&str; 3] = ["ansible_loop", "ansible_loop_var", "ansible_index_var"];

/// A variable wins over a keyword, and a keyword over a setting.
pub(crate) struct TargetReader<'a> {
    pub engine: &'a Engine,
    /// The task's keywords, which are rendered for the task's host.
    pub keywords: Keywords<'a>,
    /// Of the host to connect to, which `delegate_to` may have changed.
    pub vars: &'a std::rc::Rc<TaskVars>,
    /// Something that it has read was a template.
    pub has_rendered: Cell<bool>,
}

impl Job<'_> {
    pub fn target_reader<'a>(&'a self, vars: &'a std::rc::Rc<TaskVars>) -> TargetReader<'a> {
        TargetReader { engine: self.engine, keywords: self.keywords(), vars, has_rendered: Cell::new(false) }
    }

    /// Where the task runs unless it is delegated. Fifty variables have a say, so a loop's items share the answer
    /// when they can have no part in it.
    pub fn own_target(&self) -> Result<Target> {
        let is_steering = |name: &str| name.starts_with("ansible_") && !LOOP_NAMES.contains(&name);
        let is_shared = self.task.looping.is_some() && !self.vars.has_local(is_steering);
        if let Some(known) = self.round.targets.borrow().get(&self.host).filter(|_| is_shared) {
            return Ok(known.clone());
        }
        let reader = self.target_reader(&self.vars);
        let target = reader.target()?;
        if is_shared && !reader.has_rendered.get() {
            self.round.targets.borrow_mut().insert(self.host, target.clone());
        }
        Ok(target)
    }
}

impl TargetReader<'_> {
    pub fn target(&self) -> Result<Target> {
        Ok(Target { endpoint: self.endpoint()?, escalation: self.escalation()? })
    }

    pub fn address(&self) -> Result<Arc<str>> {
        Ok(self.get(Variable::Host)?.map(|host| host.to_text()).or(self.vars.subject_name()).unwrap_or_default())
    }

    pub fn endpoint(&self) -> Result<Endpoint> {
        let name = self.get(Variable::Connection)?.unwrap_or_else(|| self.engine.settings().transport.as_str().into());
        match short_name(&name.to_text()) {
            "local" => Ok(Endpoint::Local),
            "ssh" | "smart" | "paramiko" | "paramiko_ssh" => Ok(Endpoint::Ssh(self.login()?)),
            other => Err(name
                .error(format!("the connection plugin '{other}' is not supported"))
                .help("the connections are ssh and local")),
        }
    }

    fn login(&self) -> Result<SshLogin> {
        let settings = self.engine.settings();
        let text = |variable| -> Result<_> {
            Ok(self.get(variable)?.map(|value| value.to_string()).filter(|text| !text.is_empty()))
        };
        let secret = |variable| -> Result<_> { Ok(text(variable)?.map(Password::new)) };
        let arguments = |variable, default: &String| -> Result<_> {
            Ok(self.get(variable)?.map_or_else(|| default.clone(), |given| given.to_string()))
        };
        let checking =
            self.keywords.bool_of("ansible_host_key_checking", self.get(Variable::HostKeyChecking)?.as_ref())?;
        // With no place, whose line would show the password.
        let bad_proxy = || Diagnostic::new("ansible_ssh_socks5 must be [USER:PASSWORD@]HOST[:PORT]");
        Ok(SshLogin {
            host: self.address()?.to_string(),
            port: self.number(Variable::Port)?.or(settings.remote_port),
            user: text(Variable::User)?.or_else(|| settings.remote_user.clone()),
            password: secret(Variable::Password)?.or_else(|| self.engine.options.password.clone()),
            private_key_file: text(Variable::PrivateKeyFile)?
                .as_deref()
                .map(path::absolute)
                .or_else(|| settings.private_key_file.clone()),
            private_key: secret(Variable::PrivateKey)?.or_else(|| settings.private_key.clone().map(Password::new)),
            private_key_passphrase: secret(Variable::PrivateKeyPassphrase)?
                .or_else(|| settings.private_key_passphrase.clone().map(Password::new)),
            args: arguments(Variable::SshArgs, &settings.ssh_args)?,
            common_args: arguments(Variable::SshCommonArgs, &settings.ssh_common_args)?,
            extra_args: arguments(Variable::SshExtraArgs, &settings.ssh_extra_args)?,
            socks5: text(Variable::Socks5)?.map(|text| Socks5::parse(&text).ok_or_else(bad_proxy)).transpose()?,
            host_key_checking: checking.unwrap_or(settings.host_key_checking),
            timeout: Duration::from_secs(self.number(Variable::Timeout)?.unwrap_or(settings.timeout)),
            retries: self.number(Variable::Retries)?.unwrap_or(settings.ssh_retries),
        })
    }

    fn escalation(&self) -> Result<Option<Escalation>> {
        let settings = self.engine.settings();
        let wanted = self.first_of(&["ansible_become"], Some(Keyword::Become))?;
        if !self.keywords.bool_of("become", wanted.as_ref())?.unwrap_or(settings.become_enabled) {
            return Ok(None);
        }
        let named = self.first_of(&["ansible_become_method"], Some(Keyword::BecomeMethod))?;
        let named = named.unwrap_or_else(|| settings.become_method.as_str().into());
        let name = named.to_text();
        let name = short_name(&name).trim_start_matches("community.general.");
        let method = match name {
            "sudo" => BecomeMethod::Sudo,
            "su" => BecomeMethod::Su,
            "doas" => BecomeMethod::Doas,
            _ => {
                return Err(named
                    .error(format!("the become method '{name}' is not supported"))
                    .help("the methods are sudo, su and doas"));
            }
        };
        let option = |suffixes: &[&str], keyword| -> Result<Option<String>> {
            let names =
                [name, "become"].map(|prefix| suffixes.iter().map(move |suffix| format!("ansible_{prefix}_{suffix}")));
            Ok(self.first_of(&names.into_iter().flatten().collect::<Vec<_>>(), keyword)?.map(|value| value.to_string()))
        };
        let password = option(&["pass", "password"], None)?.filter(|password| !password.is_empty());
        Ok(Some(Escalation {
            method,
            user: option(&["user"], Some(Keyword::BecomeUser))?.unwrap_or_else(|| settings.become_user.clone()),
            password: password.map(Password::new).or_else(|| self.engine.options.become_password.clone()),
            executable: option(&["exe"], Some(Keyword::BecomeExe))?.or_else(|| settings.become_exe.clone()),
            flags: option(&["flags"], Some(Keyword::BecomeFlags))?.or_else(|| settings.become_flags.clone()),
        }))
    }

    fn number<T: std::str::FromStr>(&self, variable: Variable) -> Result<Option<T>> {
        let parse = |value: Value| {
            let name = variable.names().last().copied().unwrap_or_default();
            value
                .to_text()
                .trim()
                .parse()
                .map_err(|_| value.error(format!("{value:?} is not a valid number for {name}")))
        };
        self.get(variable)?.map(parse).transpose()
    }

    fn get(&self, variable: Variable) -> Result<Option<Value>> {
        self.first_of(variable.names(), variable.keyword())
    }

    /// Null and `omit` count as not set.
    fn first_of(&self, names: &[impl AsRef<str>], keyword: Option<Keyword>) -> Result<Option<Value>> {
        for written in names.iter().filter_map(|name| self.vars.defined(name.as_ref())) {
            self.note(&written);
            if let Some(value) =
                self.keywords.templar.render(&written, &self.vars.scope())?.filter(|value| !value.is_null())
            {
                return Ok(Some(value.at(written.origin)));
            }
        }
        keyword.into_iter().flat_map(|keyword| self.keywords.level.values(keyword)).for_each(|it| self.note(it));
        Ok(keyword.map(|keyword| self.keywords.value(keyword)).transpose()?.flatten().filter(|value| !value.is_null()))
    }

    fn note(&self, written: &Value) {
        let may_vary = is_template(written) || matches!(written.kind, Kind::List(_) | Kind::Map(_) | Kind::Vaulted(_));
        self.has_rendered.set(self.has_rendered.get() || may_vary);
    }
}
