//! The conversation with sudo, su or doas. The helper holds it for modules, and the controller for `raw`.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::handshake::{MAX_CHATTER, Signal, excerpt};

/// What sudo is told to ask with, so that no translation matters.
pub const SUDO_PROMPT: &str = "[runbook] password:";

const TIMEOUT: Duration = Duration::from_secs(30);

/// In a launch's last argument, where the login helper may put a command that starts its own file.
pub const SHORTCUT: &str = "@SHORTCUT@";

/// A command that ends in `Signal::Shell` as another user.
#[derive(Clone, Serialize, Deserialize)]
pub struct Launch {
    pub method: String,
    pub arguments: Vec<String>,
    pub password: Option<String>,
    /// Whether it is known to need a terminal.
    pub terminal: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Refusal {
    pub message: String,
    /// Trying again would count towards a lock-out.
    pub password_spent: bool,
}

/// Reads what the program prints and decides what to say. It does no I/O itself.
pub struct Dialogue<'a> {
    launch: &'a Launch,
    heard: Vec<u8>,
    /// Where the text starts that has been neither searched for a signal nor answered.
    unread: usize,
    answered: bool,
    admitted: bool,
}

impl<'a> Dialogue<'a> {
    pub fn new(launch: &'a Launch) -> Self {
        Dialogue { launch, heard: Vec::new(), unread: 0, answered: false, admitted: false }
    }

    pub fn hear(&mut self, output: &[u8]) -> Result<(), Refusal> {
        self.heard.extend(output);
        if self.heard.len() > MAX_CHATTER {
            return Err(self.refusal(&format!("{} printed without end", self.launch.method)));
        }
        Ok(())
    }

    pub fn next_signal(&mut self) -> Option<Signal> {
        while let Some(length) = self.heard[self.unread..].iter().position(|&byte| byte == b'\n') {
            let signal = Signal::parse(&self.heard[self.unread..][..length]);
            self.unread += length + 1;
            if signal.is_some() {
                self.admitted = true;
                return signal;
            }
        }
        None
    }

    /// What followed the last signal.
    pub fn into_rest(mut self) -> Vec<u8> {
        self.heard.split_off(self.unread)
    }

    /// How long to wait for more output before calling `on_silence`.
    pub fn patience(&self) -> Duration {
        self.prompt_delay().unwrap_or(TIMEOUT)
    }

    /// An unfinished line that ends in a colon is a prompt, in any language, unless more follows it soon.
    fn prompt_delay(&self) -> Option<Duration> {
        let line = String::from_utf8_lossy(&self.heard[self.unread..]).to_lowercase();
        let asks = !self.admitted && line.trim_end().ends_with([':', '：']);
        asks.then(|| Duration::from_secs(if line.contains("password") { 0 } else { 1 }))
    }

    /// The line to type. The password is given once only.
    pub fn on_silence(&mut self) -> Result<String, Refusal> {
        if self.prompt_delay().is_none() {
            let seconds = TIMEOUT.as_secs();
            return Err(self.refusal(&format!("Timeout ({seconds}s) waiting for privilege escalation prompt")));
        }
        match &self.launch.password {
            Some(password) if !self.answered => {
                self.answered = true;
                self.unread = self.heard.len();
                Ok(format!("{password}\n"))
            }
            _ => Err(self.bad_password()),
        }
    }

    /// Why the program ended early.
    pub fn on_exit(&self) -> Refusal {
        let about_password = ["password is required", "authentication is required", "authentication required"];
        if self.mentions(&about_password) || self.answered && self.mentions(&["authentication fail", "incorrect"]) {
            return self.bad_password();
        }
        self.refusal(&format!("{} failed", self.launch.method))
    }

    /// Whether the program gave up for want of a terminal, as under sudo's `requiretty`.
    pub fn wants_terminal(&self) -> bool {
        !self.answered && !self.admitted && self.mentions(&["tty", "terminal"])
    }

    /// `cause`, with what the program said.
    pub fn refusal(&self, cause: &str) -> Refusal {
        let mut said = excerpt(&self.heard).replace(SUDO_PROMPT, "");
        if let Some(password) = self.launch.password.as_deref().filter(|_| self.answered) {
            // A terminal may have echoed it.
            said = said.replace(password, "********");
        }
        let message = if said.trim().is_empty() { cause.into() } else { format!("{cause}: {}", said.trim()) };
        Refusal { message, password_spent: self.answered && !self.admitted }
    }

    fn bad_password(&self) -> Refusal {
        let fault = if self.answered { "Incorrect" } else { "Missing" };
        Refusal { message: format!("{fault} {} password", self.launch.method), password_spent: self.answered }
    }

    fn mentions(&self, phrases: &[&str]) -> bool {
        let text = String::from_utf8_lossy(&self.heard).to_lowercase();
        phrases.iter().any(|phrase| text.contains(phrase))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn launch() -> Launch {
        Launch { method: "su".into(), arguments: Vec::new(), password: Some("sesame".into()), terminal: false }
    }

    fn hear(dialogue: &mut Dialogue, text: &str) -> Option<Signal> {
        dialogue.hear(text.as_bytes()).unwrap();
        dialogue.next_signal()
    }

    #[test]
    fn a_prompt_in_any_language_is_answered_once() {
        for prompt in [SUDO_PROMPT, "Password: ", "Mot de passe : ", "密码："] {
            let launch = launch();
            let mut dialogue = Dialogue::new(&launch);
            hear(&mut dialogue, &format!("It boils down to these three things:\n\n{prompt}"));
            assert_eq!(dialogue.on_silence().unwrap(), "sesame\n");
            hear(&mut dialogue, &format!("\nSorry, try again.\n{prompt}"));
            let refusal = dialogue.on_silence().unwrap_err();
            assert!(refusal.password_spent && refusal.message == "Incorrect su password");
        }
    }

    #[test]
    fn nothing_is_answered_once_the_shell_runs() {
        let launch = launch();
        let mut dialogue = Dialogue::new(&launch);
        assert_eq!(hear(&mut dialogue, "Hello runbook-signal:shell\r\nPassword: "), Some(Signal::Shell));
        assert!(dialogue.on_silence().is_err());
    }

    #[test]
    fn an_echoed_password_stays_out_of_the_message() {
        let launch = launch();
        let mut dialogue = Dialogue::new(&launch);
        hear(&mut dialogue, "Password: ");
        dialogue.on_silence().unwrap();
        hear(&mut dialogue, "sesame\r\naccount expired\r\n");
        assert_eq!(dialogue.on_exit().message, "su failed: Password: ********\naccount expired");
    }
}
