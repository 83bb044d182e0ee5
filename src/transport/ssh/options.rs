//! OpenSSH's options as text, in the order given. The first value of each wins.

use super::error::{ConnectError, Result};
use crate::compat::shell_words::{Comments, split};

/// What `Profile` reads.
const HONOURED: &str = "addressfamily batchmode certificatefile ciphers connectionattempts connecttimeout \
    forwardagent globalknownhostsfile gssapiauthentication hashknownhosts hostkeyalgorithms hostkeyalias hostname \
    identitiesonly identityagent identityfile kbdinteractiveauthentication kexalgorithms macs passwordauthentication \
    port preferredauthentications proxycommand proxyjump pubkeyauthentication sendenv serveralivecountmax \
    serveraliveinterval setenv stricthostkeychecking user userknownhostsfile";

/// What tunes OpenSSH's own process or its terminal, or has done its work once the configuration is resolved.
const HARMLESS: &str = "addkeystoagent canonicaldomains canonicalizefallbacklocal canonicalizehostname \
    canonicalizemaxdots canonicalizepermittedcnames clearallforwardings compression compressionlevel controlmaster \
    controlpath controlpersist enableescapecommandline escapechar exitonforwardfailure fingerprinthash \
    forwardx11timeout forwardx11trusted gssapidelegatecredentials host ignoreunknown ipqos loglevel logverbose \
    numberofpasswordprompts obscurekeystroketiming protocol requesttty syslogfacility tag tcpkeepalive updatehostkeys \
    usekeychain useroaming visualhostkey warnweakcrypto xauthlocation";

/// What changes nothing while it is off.
const HARMLESS_WHEN_OFF: &str = "checkhostip forwardx11 gatewayports gssapikeyexchange gssapitrustdns \
    hostbasedauthentication knownhostscommand nohostauthenticationforlocalhost permitlocalcommand pkcs11provider \
    proxyusefdpass remotecommand revokedhostkeys tunnel verifyhostkeydns";

#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    /// In lower case.
    pub keyword: String,
    pub value: String,
}

impl Setting {
    pub fn new(keyword: &str, value: &str) -> Setting {
        let keyword = match keyword.to_ascii_lowercase().as_str() {
            "challengeresponseauthentication" => "kbdinteractiveauthentication".into(),
            "pubkeyacceptedkeytypes" => "pubkeyacceptedalgorithms".into(),
            other => other.into(),
        };
        Setting { keyword, value: value.into() }
    }

    /// `Keyword value` or `Keyword=value`; none for a blank line or a comment.
    pub fn parse(line: &str) -> Option<Setting> {
        let line = Some(line.trim()).filter(|line| !line.is_empty() && !line.starts_with('#'))?;
        let (keyword, rest) = line.split_at(line.find([' ', '\t', '=']).unwrap_or(line.len()));
        let rest = rest.trim_start();
        Some(Setting::new(keyword, rest.strip_prefix('=').unwrap_or(rest).trim_start()))
    }

    pub fn words(&self) -> Result<Vec<String>> {
        let code = self.value.split(" #").next().filter(|code| split(code, Comments::Keep).is_ok());
        split(code.unwrap_or(&self.value), Comments::Keep).map_err(|error| self.invalid(&error.to_string()))
    }

    pub fn word(&self) -> Result<String> {
        match <[String; 1]>::try_from(self.words()?) {
            Ok([word]) => Ok(word),
            Err(_) => Err(self.invalid("it takes one value")),
        }
    }

    pub fn invalid(&self, why: &str) -> ConnectError {
        ConnectError::refused(format!("bad SSH option `{} {}`: {why}", self.keyword, self.value))
    }

    pub fn is_off(&self) -> bool {
        self.word().is_ok_and(|word| ["no", "false", "none"].contains(&word.to_ascii_lowercase().as_str()))
    }

    fn is_understood(&self) -> bool {
        let among = |keywords: &str| keywords.split(' ').any(|keyword| keyword == self.keyword);
        among(HONOURED)
            || among(HARMLESS)
            || among(HARMLESS_WHEN_OFF) && self.is_off()
            // Every signature algorithm that this could add is on offer already.
            || self.keyword == "pubkeyacceptedalgorithms" && self.value.starts_with('+')
    }
}

#[derive(Debug, Default)]
pub struct Options(pub Vec<Setting>);

impl Options {
    pub fn all<'a>(&'a self, keyword: &'a str) -> impl Iterator<Item = &'a Setting> {
        self.0.iter().filter(move |setting| setting.keyword == keyword)
    }

    pub fn first<'a>(&'a self, keyword: &'a str) -> Option<&'a Setting> {
        self.all(keyword).next()
    }

    pub fn word(&self, keyword: &str) -> Result<Option<String>> {
        self.first(keyword).map(Setting::word).transpose()
    }

    /// The value as `read` understands it, given in lower case. `expected` goes into the error.
    pub fn parsed<T>(&self, keyword: &str, expected: &str, read: impl Fn(&str) -> Option<T>) -> Result<Option<T>> {
        let parse = |setting: &Setting| {
            read(&setting.word()?.to_ascii_lowercase()).ok_or_else(|| setting.invalid(&format!("expected {expected}")))
        };
        self.first(keyword).map(parse).transpose()
    }

    pub fn flag(&self, keyword: &str, default: bool) -> Result<bool> {
        let read = |word: &str| match word {
            "yes" | "true" => Some(true),
            "no" | "false" => Some(false),
            _ => None,
        };
        Ok(self.parsed(keyword, "yes or no", read)?.unwrap_or(default))
    }

    /// An option in force that only OpenSSH can honour, or reject.
    pub fn not_understood(&self) -> Option<&Setting> {
        let in_force = |setting: &Setting| self.first(&setting.keyword) == Some(setting);
        self.0.iter().find(|setting| !setting.is_understood() && in_force(setting))
    }
}
