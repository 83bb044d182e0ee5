//! `yum_repository`. The other sections of a file, and its comments, stay as they are.

use std::collections::BTreeMap;

use crate::modules::framework::{
    Arguments, Context, Declaration, Effects, Failure, Given, HostPath, Module, Parameter, ParameterType, Result,
    choices, parameters,
};
use crate::modules::host::text_file::take_turn;
use crate::modules::host::{attributes::Attributes, text_file::TextFile};
use crate::modules::packages::Presence;
use crate::wire::{Diff, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "yum_repository",
        Effects::Converges,
        "Adds or removes a repository for dnf or yum.",
    ),
    run,
};

parameters! {
    struct Args {
        /// The repository's id, which names its section.
        name: String,
        /// Whether the repository should be there.
        state: Presence = "present",
        /// The file, without `.repo`. By default it is `name`.
        file: Option<String>,
        /// The folder of that file.
        reposdir: HostPath = "/etc/yum.repos.d",
    }
    + settings: Settings
    + attributes: Attributes
}

choices! {
    enum Failover { RoundRobin = "roundrobin", Priority = "priority" }
}

choices! {
    enum Caching { All = "all", Packages = "packages", None = "none" }
}

choices! {
    enum Family { Four = "4", Six = "6", Ipv4 = "IPv4", Ipv6 = "IPv6", Whatever = "whatever" }
}

choices! {
    enum Expiry { Never = "never", Past = "read-only:past", Present = "read-only:present", Future = "read-only:future" }
}

parameters! {
    #[expect(dead_code, reason = "`Settings` reads them all in one way")]
    struct Declared {
        /// The repository's name for people.
        description: Option<String>,
        /// Its addresses.
        baseurl: Option<Vec<String>>,
        /// The address of a list of its addresses.
        mirrorlist: Option<String>,
        /// The address of a metalink for it.
        metalink: Option<String>,
        /// Whether it is used.
        enabled: Option<bool>,
        /// Whether the signatures of its packages are checked.
        gpgcheck: Option<bool>,
        /// Whether the signature of its metadata is checked.
        repo_gpgcheck: Option<bool>,
        /// The addresses of its keys.
        gpgkey: Option<Vec<String>>,
        /// Packages not to take from it.
        exclude | "excludepkgs": Option<Vec<String>>,
        /// The only packages to take from it.
        includepkgs: Option<Vec<String>>,
        /// Its rank. The repository with the lowest wins.
        priority: Option<String>,
        /// Decides between repositories of one priority. The lowest wins.
        cost: Option<String>,
        /// How long its metadata is kept.
        metadata_expire: Option<String>,
        /// Whether its packages stay visible when a module has the same ones.
        module_hotfixes: Option<bool>,
        /// Whether its package groups are used.
        enablegroups: Option<bool>,
        /// Whether to go on without it when it cannot be reached.
        skip_if_unavailable: Option<bool>,
        /// Whether its mirrors may count this host once a week.
        countme: Option<bool>,
        /// The user for it.
        username: Option<String>,
        /// That user's password.
        password: Option<String>,
        /// The proxy for it, or `_none_`.
        proxy: Option<String>,
        /// The user for the proxy.
        proxy_username: Option<String>,
        /// That user's password.
        proxy_password: Option<String>,
        /// Whether its certificate is checked.
        sslverify | "validate_certs": Option<bool>,
        /// A file with the authorities to trust.
        sslcacert | "ca_cert": Option<String>,
        /// A file with the client's certificate.
        sslclientcert | "client_cert": Option<String>,
        /// A file with the client's key.
        sslclientkey | "client_key": Option<String>,
        /// The kind of address to connect to.
        ip_resolve: Option<Family>,
        /// How many seconds to wait for it.
        timeout: Option<String>,
        /// How many times to try a download.
        retries: Option<String>,
        /// The most bytes a second, or a share of `bandwidth`.
        throttle: Option<String>,
        /// The bytes a second that the link carries.
        bandwidth: Option<String>,
        /// The largest delta to use, as a share of its package.
        deltarpm_percentage: Option<String>,
        /// Whether it is reached through the S3 plugin.
        s3_enabled: Option<bool>,
        /// For yum alone: the address of more settings.
        include: Option<String>,
        /// For yum alone: whether downloads run side by side.
        r#async: Option<bool>,
        /// For yum alone: the largest metadata for deltas, as a share of the packages.
        deltarpm_metadata_percentage: Option<String>,
        /// For yum alone: the order in which its addresses are tried.
        failovermethod: Option<Failover>,
        /// For yum alone: the address of a key that signs its keys.
        gpgcakey: Option<String>,
        /// For yum alone: what proxies may keep.
        http_caching: Option<Caching>,
        /// For yum alone: whether connections are reused.
        keepalive: Option<bool>,
        /// For yum alone: the commands that make do with old metadata.
        metadata_expire_filter: Option<Expiry>,
        /// For yum alone: how long its list of mirrors is kept.
        mirrorlist_expire: Option<String>,
        /// For yum alone: whether its packages are safe from other repositories' updates.
        protect: Option<bool>,
        /// For yum alone: whether the permissions of certificate files are checked.
        ssl_check_cert_permissions: Option<bool>,
        /// For yum alone: the variables that are shown after its id.
        ui_repoid_vars: Option<String>,
    }
}

/// A section's keys and values, as the file spells them.
#[derive(Default, PartialEq)]
struct Settings(BTreeMap<String, String>);

impl Arguments for Settings {
    const PARAMETERS: &[Parameter] = Declared::PARAMETERS;

    fn read(given: &Given) -> Result<Settings> {
        Declared::read(given)?;
        let mut settings = Settings::default();
        for parameter in Self::PARAMETERS {
            let separator = if matches!(parameter.name, "baseurl" | "gpgkey") { "\n" } else { " " };
            let value = match parameter.kind {
                ParameterType::Bool => given.read::<Option<bool>>(parameter)?.map(|on| u8::from(on).to_string()),
                ParameterType::List => given.read::<Option<Vec<String>>>(parameter)?.map(|items| items.join(separator)),
                _ => given.read(parameter)?,
            };
            let key = if parameter.name == "description" { "name" } else { parameter.name };
            let tidy = |value: String| value.trim().lines().map(str::trim).collect::<Vec<_>>().join("\n");
            settings.0.extend(value.map(|value| (key.into(), tidy(value))));
        }
        Ok(settings)
    }
}

impl Settings {
    fn parse(section: &str) -> Settings {
        let mut settings: Vec<(String, String)> = Vec::new();
        for line in section.lines().skip(1).filter(|line| !is_filler(line)) {
            match (settings.last_mut(), line.split_once(['=', ':'])) {
                (Some((_, value)), _) if line.starts_with([' ', '\t']) => {
                    *value = format!("{value}\n{}", line.trim()).trim().into()
                }
                (_, Some((key, value))) => settings.push((key.trim().to_lowercase(), value.trim().into())),
                _ => {}
            }
        }
        Settings(settings.into_iter().collect())
    }

    fn section(&self, name: &str) -> String {
        let lines: String =
            self.0.iter().map(|(key, value)| format!("{key} = {}\n", value.replace('\n', "\n\t"))).collect();
        format!("[{name}]\n{lines}\n")
    }

    fn require_complete(&self) -> Result<()> {
        match (
            ["baseurl", "mirrorlist", "metalink"].iter().any(|key| self.0.contains_key(*key)),
            self.0.contains_key("name"),
        ) {
            (false, _) => Err(Failure::new(
                "state is present but any of the following are missing: baseurl, mirrorlist, metalink",
            )),
            (_, false) => Err(Failure::new("state is present but all of the following are missing: description")),
            _ => Ok(()),
        }
    }
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let _turn = take_turn();
    let wanted = (args.state == Presence::Present).then_some(&args.settings);
    wanted.map(Settings::require_complete).transpose()?;
    if args.name.is_empty() || args.name.contains([']', '\n', '\r']) {
        return Err(Failure::new(format!("{:?} cannot be the name of a section", args.name)));
    }
    if !args.reposdir.is_dir() {
        return Err(Failure::new(format!("Repo directory '{}' does not exist.", args.reposdir)));
    }
    let path = args.reposdir.child(format!("{}.repo", args.file.as_ref().unwrap_or(&args.name)));
    let file = TextFile::read(&path)?;
    let text = revise(file.text(), &args.name, wanted);
    let keeps_file = file.exists() && text == file.text() || text.lines().any(|line| heading(line).is_some());
    let mut outcome = Outcome::default().with("repo", &*args.name).with("state", args.state.to_string());
    outcome.settle(context, &path, keeps_file.then_some(text.as_bytes()), &args.attributes)?;
    for diff in &mut outcome.diffs {
        if let Diff::Text { before, after, .. } = diff {
            (*before, *after) = (without_passwords(before), without_passwords(after));
        }
    }
    Ok(outcome)
}

fn heading(line: &str) -> Option<&str> {
    Some(line.trim_start_matches('\u{feff}').strip_prefix('[')?.split_once(']')?.0)
}

fn is_filler(line: &str) -> bool {
    line.trim().is_empty() || line.trim_start().starts_with(['#', ';'])
}

/// A section that must change goes to the end, as in Ansible.
fn revise(text: &str, name: &str, wanted: Option<&Settings>) -> String {
    let (mut own, mut others, mut is_own) = (String::new(), String::new(), false);
    for line in text.split_inclusive('\n') {
        is_own = heading(line).map_or(is_own, |heading| heading == name);
        if is_own && !line.starts_with(['#', ';']) { &mut own } else { &mut others }.push_str(line);
    }
    match wanted {
        Some(wanted) if Settings::parse(&own) == *wanted => text.into(),
        Some(wanted) if others.trim().is_empty() => wanted.section(name),
        Some(wanted) => format!("{}\n\n{}", others.trim_end(), wanted.section(name)),
        None => others,
    }
}

fn without_passwords(text: &str) -> String {
    let hide = |line: &str| match line.split_once(['=', ':']) {
        Some((key, _)) if key.trim().ends_with("password") => format!("{key}= ********\n"),
        _ => line.into(),
    };
    text.split_inclusive('\n').map(hide).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use crate::modules::testing::Scratch;

    #[test]
    fn a_section_is_written_as_ansible_writes_it_and_the_rest_is_kept() {
        let mut scratch = Scratch::default();
        scratch.diff = true;
        scratch.write("all.repo", "# mine\r\n[a]\r\nName=A\r\nbaseurl=file:/1\r\n  file:/2");
        let mut args =
            json!({"name": "a", "file": "all", "reposdir": ".", "description": "A", "baseurl": ["file:/1", "file:/2"]});
        assert!(!scratch.succeed("yum_repository", args.clone()).changed);
        (args["name"], args["validate_certs"], args["password"]) = ("b".into(), "no".into(), "secret".into());
        let made = scratch.converge("yum_repository", args);
        assert!(!format!("{:?}", made.diffs).contains("secret"));
        scratch.converge("yum_repository", json!({"name": "a", "file": "all", "reposdir": ".", "state": "absent"}));
        assert_eq!(
            scratch.read("all.repo"),
            "# mine\r\n[b]\nbaseurl = file:/1\n\tfile:/2\nname = A\npassword = secret\nsslverify = 0\n\n"
        );
        scratch.converge("yum_repository", json!({"name": "b", "file": "all", "reposdir": ".", "state": "absent"}));
        assert!(!scratch.path("all.repo").exists());
    }
}
