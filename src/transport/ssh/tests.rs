//! From what the user wrote to a profile.

use std::path::PathBuf;
use std::time::Duration;

use super::arguments::CommandLine;
use super::error::{FailureKind, Result};
use super::profile::{Profile, Proxy, Strictness};
use crate::transport::SshLogin;

fn login(args: &str, common_args: &str) -> SshLogin {
    SshLogin {
        host: "Web.example".into(),
        port: Some(2200),
        user: Some("deploy".into()),
        password: None,
        private_key_file: Some("/keys/100% mine".into()),
        private_key: None,
        private_key_passphrase: None,
        args: args.into(),
        common_args: common_args.into(),
        extra_args: String::new(),
        socks5: None,
        host_key_checking: false,
        timeout: Duration::from_secs(10),
        retries: 0,
    }
}

fn profile(login: &SshLogin) -> Result<Profile> {
    let line = CommandLine::for_login(login)?;
    Profile::new(&line.host, &line.parse()?.options, login.timeout)
}

#[test]
fn ssh_args_beat_variables_which_beat_common_args() {
    let options = "-p1 -l first -o StrictHostKeyChecking=yes -o 'ConnectTimeout 1m5s' -i /keys/%r@%h";
    let early = profile(&login(options, "")).unwrap();
    assert_eq!((early.port, early.user.as_str(), early.timeout.as_secs()), (1, "first", 65));
    assert_eq!(early.host_keys.strictness, Strictness::Yes);
    assert_eq!(early.credentials.identity_files, ["/keys/first@web.example", "/keys/100% mine"].map(PathBuf::from));

    let late = profile(&login("", options)).unwrap();
    assert_eq!((late.port, late.user.as_str(), late.timeout.as_secs()), (2200, "deploy", 10));
    assert_eq!(late.host_keys.strictness, Strictness::No);
}

#[test]
fn the_first_proxy_wins() {
    for (options, expected) in [
        ("-J a,b -o ProxyCommand=nc", Proxy::Jump("a,b".into())),
        ("-o 'ProxyCommand=nc %h %p # 100%%' -o ProxyJump=a", Proxy::Command("nc web.example 2200 # 100%".into())),
        ("-o ProxyCommand=none -o ProxyJump=a", Proxy::None),
    ] {
        assert_eq!(profile(&login("", options)).unwrap().proxy, expected, "{options}");
    }
}

#[test]
fn no_option_is_ignored_unless_it_only_tunes_openssh() {
    for (options, native) in [
        ("-Cq -o ControlPath=~/%C -o PKCS11Provider=none -o PubkeyAcceptedKeyTypes=+ssh-rsa", true),
        ("-o ForwardX11=no -o ForwardX11=yes", true),
        ("-o ForwardX11=yes", false),
        ("-o PKCS11Provider=/lib/token.so", false),
        ("-o RevokedHostKeys=/etc/revoked", false),
        ("-R 8080:localhost:80", false),
        ("-o Ciphers=none", false),
        ("-o UserKnownHostsFile=~/%C", false),
    ] {
        let kind = profile(&login("", options)).err().map(|error| error.kind);
        assert_eq!(kind, (!native).then_some(FailureKind::NeedsSystemSsh), "{options}");
    }
}

#[test]
fn a_jump_host_inherits_only_the_configuration_file() {
    let line = CommandLine::for_login(&login("-F conf", "")).unwrap();
    for (hops, arguments, host) in [
        ("gate", "-F conf", "gate"),
        ("a,b,me@gate:22", "-F conf -J a,b -l me -p 22", "gate"),
        ("ssh://[2001:db8::1]:22", "-F conf -p 22", "2001:db8::1"),
        ("[2001:db8::1]", "-F conf", "2001:db8::1"),
    ] {
        let jump = line.for_jump(hops).unwrap();
        assert_eq!((jump.arguments.join(" ").as_str(), jump.host.as_str()), (arguments, host));
    }
}

#[test]
fn names_never_become_options_or_shell_code() {
    for host in ["", "-oProxyCommand=x", "a;b", "$(a)", "a\nb"] {
        assert!(profile(&SshLogin { host: host.into(), ..login("", "") }).is_err(), "{host}");
    }
    let user = Some(r#"DOMAIN\a "b""#.to_owned());
    assert_eq!(profile(&SshLogin { user: user.clone(), ..login("", "") }).unwrap().user, user.clone().unwrap());
    assert!(profile(&SshLogin { user, ..login("", "-o 'ProxyCommand=nc %r'") }).is_err());
}
