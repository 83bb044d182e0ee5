//! The command lines of sudo, su and doas.

use super::{BecomeMethod, Escalation, TransportError};
use crate::compat::shell_words::{Comments, quote, split};
use crate::wire::escalation::{Launch, SUDO_PROMPT};
use crate::wire::handshake::MARK;

impl Escalation {
    /// Signals from a shell of the become user, waits for a line, and then runs `script`.
    ///
    /// Waiting for the line also swallows a password that nothing asked for, so that it reaches no command.
    pub(super) fn launch(&self, script: &str) -> Result<Launch, TransportError> {
        let password = self.password.as_ref().map(|password| password.reveal()).filter(|text| !text.is_empty());
        if password.is_some_and(|password| password.contains('\n')) {
            return Err(TransportError::Failed("the become password holds a line break, so it cannot be typed".into()));
        }
        if self.user.starts_with('-') {
            return Err(TransportError::Failed(format!("become_user {:?} is not a user's name", self.user)));
        }
        let (method, default_flags) = match self.method {
            BecomeMethod::Sudo => ("sudo", "-H -S -n"),
            BecomeMethod::Su => ("su", ""),
            BecomeMethod::Doas => ("doas", ""),
        };
        let mut arguments =
            words("become_exe", self.executable.as_deref().filter(|exe| !exe.is_empty()).unwrap_or(method))?;
        let flags = words("become_flags", self.flags.as_deref().unwrap_or(default_flags))?;
        let shell = ["/bin/sh".into(), "-c".into(), format!("echo {MARK}shell; read rb_line && {script}")];
        let user = (!self.user.is_empty()).then(|| self.user.clone());
        match self.method {
            BecomeMethod::Sudo => {
                arguments.extend(flags.into_iter().filter_map(|flag| match password {
                    Some(_) => allow_prompt(flag),
                    None => Some(flag),
                }));
                arguments.extend(["-p".into(), SUDO_PROMPT.into()]);
            }
            BecomeMethod::Doas => arguments.extend(flags.into_iter().chain(password.is_none().then(|| "-n".into()))),
            BecomeMethod::Su => arguments.extend(flags),
        }
        if self.method == BecomeMethod::Su {
            arguments.extend(user.into_iter().chain(["-c".into(), command_line(&shell)]));
        } else {
            arguments.extend(user.into_iter().flat_map(|user| ["-u".into(), user]).chain(shell));
        }
        let terminal = self.method == BecomeMethod::Doas && password.is_some();
        Ok(Launch { method: method.into(), arguments, password: password.map(Into::into), terminal })
    }
}

/// For a login shell to run. Prompts come on stderr, so that joins stdout.
pub fn login_command(launch: &Launch) -> String {
    format!("exec /bin/sh -c {}", quote(&format!("exec {} 2>&1", command_line(&launch.arguments))))
}

fn command_line(words: &[String]) -> String {
    words.iter().map(|word| quote(word)).collect::<Vec<_>>().join(" ")
}

fn words(setting: &str, text: &str) -> Result<Vec<String>, TransportError> {
    split(text, Comments::Keep).map_err(|error| TransportError::Failed(format!("cannot read {setting}: {error}")))
}

/// The flag without sudo's `-n`, or nothing if that is all it was.
fn allow_prompt(flag: String) -> Option<String> {
    let Some(letters) = flag.strip_prefix('-').filter(|letters| !letters.starts_with('-')) else {
        return (flag != "--non-interactive").then_some(flag);
    };
    // After one of these letters, the rest is its value.
    let (switches, value) = letters.split_at(letters.find(|c| "CDghpRrTtUu".contains(c)).unwrap_or(letters.len()));
    Some(format!("-{}{value}", switches.replace('n', ""))).filter(|flag| flag != "-")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_switch_that_forbids_a_prompt_is_removed() {
        for (flag, expected) in [
            ("-n", None),
            ("--non-interactive", None),
            ("-HnS", Some("-HS")),
            ("-ngnogroup", Some("-gnogroup")),
            ("--login", Some("--login")),
            ("nogroup", Some("nogroup")),
        ] {
            assert_eq!(allow_prompt(flag.into()).as_deref(), expected);
        }
    }
}
