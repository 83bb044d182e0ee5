//! A host's kubeconfig. It is untrusted: nothing in it may name a file or a program on the controller.

use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use itertools::Itertools;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::{Value as Json, json};

use super::{Error, Result, items, remove, text};
use crate::data::yaml;

/// Each key that names a file, in the section that has it, and the key that holds the same content.
const FILE_KEYS: [(Section, &str, &str); 4] = [
    (Section::Cluster, "certificate-authority", "certificate-authority-data"),
    (Section::User, "client-certificate", "client-certificate-data"),
    (Section::User, "client-key", "client-key-data"),
    (Section::User, "tokenFile", "token"),
];

pub struct ConfigFile {
    pub path: String,
    pub content: String,
}

/// One context's cluster and user. It has no `Debug`, so that it cannot be printed.
pub struct Login {
    sections: [Json; 2],
    namespace: Option<String>,
    files: Vec<NamedFile>,
}

#[derive(Clone, Copy)]
enum Section {
    Cluster,
    User,
}

struct NamedFile {
    path: String,
    section: Section,
    content_key: &'static str,
}

impl Login {
    /// As for kubectl, the first file that sets something wins.
    pub fn choose(files: &[ConfigFile], context: Option<&str>) -> Result<Login> {
        let configs = Configs::parse(files)?;
        let current = configs.0.iter().map(|(_, config)| text(config, "/current-context")).find(|it| !it.is_empty());
        let name = context.or(current).ok_or_else(|| configs.lacks("current-context; set the context parameter"))?;
        let (_, context) = configs.entry("context", name)?;
        let cluster = configs.entry("cluster", text(&context, "/cluster"))?;
        let user = match text(&context, "/user") {
            "" => (Path::new(""), json!({})),
            name => configs.entry("user", name)?,
        };
        let namespace = Some(text(&context, "/namespace")).filter(|name| !name.is_empty()).map(String::from);
        let mut login = Login { sections: [cluster.1, user.1], namespace, files: Vec::new() };
        login.take_paths([cluster.0, user.0]);
        if !text(&login.sections[Section::Cluster as usize], "/proxy-url").is_empty() {
            return Err(Error::failed("the kubeconfig's proxy-url is not supported; delegate to a host with a route"));
        }
        Ok(login)
    }

    /// Relative paths start at the file that holds them.
    fn take_paths(&mut self, folders: [&Path; 2]) {
        for (section, path_key, content_key) in FILE_KEYS {
            let settings = &mut self.sections[section as usize];
            let path = remove(settings, &format!("/{path_key}")).unwrap_or_default();
            let is_inline = !text(settings, &format!("/{content_key}")).is_empty();
            if let Some(path) = path.as_str().filter(|path| !path.is_empty() && !is_inline) {
                let path = folders[section as usize].join(path).display().to_string();
                self.files.push(NamedFile { path, section, content_key });
            }
        }
        if let Some(Json::String(command)) = self.user().pointer_mut("/exec/command")
            && command.contains('/')
        {
            *command = folders[Section::User as usize].join(&*command).display().to_string();
        }
    }

    fn user(&mut self) -> &mut Json {
        &mut self.sections[Section::User as usize]
    }

    /// The files on the host that `supply` needs.
    pub fn named_files(&self) -> Vec<String> {
        self.files.iter().map(|file| file.path.clone()).collect()
    }

    pub fn supply(&mut self, contents: &[ConfigFile]) {
        for (file, ConfigFile { content, .. }) in self.files.drain(..).zip(contents) {
            self.sections[file.section as usize][file.content_key] = match file.content_key {
                "token" => content.trim().into(),
                _ => BASE64_STANDARD.encode(content).into(),
            };
        }
    }

    pub fn refuse_plugins(&mut self) -> Result<()> {
        match ["exec", "auth-provider"].into_iter().find(|key| !self.user()[key].is_null()) {
            None => Ok(()),
            Some(key) => Err(Error::failed(format!(
                "'{key}' in a remote host's kubeconfig is refused, because it would run on the controller; \
                 use a token or a client certificate, or run the task on localhost"
            ))),
        }
    }

    /// Gives an `exec` plugin the task's environment, below the variables that the kubeconfig sets.
    pub fn set_plugin_environment(&mut self, variables: Vec<(String, String)>) {
        if let Some(Json::Object(exec)) = self.user().get_mut("exec") {
            let own = exec.get("env").and_then(Json::as_array).cloned().unwrap_or_default();
            let given = variables.into_iter().map(|(name, value)| json!({"name": name, "value": value}));
            exec.insert("env".into(), given.chain(own).collect());
        }
    }

    pub fn set_namespace(&mut self, namespace: Option<String>) {
        self.namespace = namespace.filter(|name| !name.is_empty()).or(self.namespace.take());
    }

    pub(super) async fn into_config(self) -> Result<kube::Config> {
        let [cluster, user] = self.sections;
        let only = json!({
            "current-context": "only",
            "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only", "namespace": self.namespace}}],
            "clusters": [{"name": "only", "cluster": cluster}],
            "users": [{"name": "only", "user": user}],
        });
        // serde's message would quote the value.
        let kubeconfig: Kubeconfig = serde_json::from_value(only)
            .map_err(|_| Error::failed("the kubeconfig's cluster or user has a value of the wrong type"))?;
        let config = kube::Config::from_custom_kubeconfig(kubeconfig, &KubeConfigOptions::default()).await;
        let config = config.map_err(|error| Error::failed(format!("cannot use the kubeconfig: {error}")))?;
        match config.cluster_url.scheme_str() {
            Some("http" | "https") => Ok(config),
            _ => Err(Error::failed("the kubeconfig's server must start with https:// or http://")),
        }
    }
}

struct Configs<'a>(Vec<(&'a Path, Json)>);

impl<'a> Configs<'a> {
    fn parse(files: &'a [ConfigFile]) -> Result<Configs<'a>> {
        let parse = |ConfigFile { path, content }: &'a ConfigFile| {
            let documents = yaml::parse_manifests(content, true);
            let documents = documents.map_err(|error| Error::failed(format!("the kubeconfig {path}: {error}")))?;
            Ok((Path::new(path), documents.first().map(Json::from).unwrap_or_default()))
        };
        files.iter().map(parse).collect::<Result<_>>().map(Configs)
    }

    /// The settings of a context, cluster or user, and the folder of their file.
    fn entry(&self, kind: &str, name: &str) -> Result<(&'a Path, Json)> {
        let list = format!("/{kind}s");
        let entries = || self.0.iter().flat_map(|(path, config)| items(config, &list).iter().map(|it| (*path, it)));
        match entries().find(|(_, entry)| entry["name"] == name) {
            Some((path, entry)) => {
                Ok((path.parent().unwrap_or(path), entry[kind].as_object().cloned().unwrap_or_default().into()))
            }
            None => {
                let known = entries().map(|(_, entry)| text(entry, "/name")).join(", ");
                Err(self.lacks(&format!("{kind} named '{name}', only [{known}]")))
            }
        }
    }

    fn lacks(&self, what: &str) -> Error {
        Error::failed(format!("the kubeconfig {} has no {what}", self.0.iter().map(|it| it.0.display()).join(":")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn choose(user: &str, context: Option<&str>) -> Result<Login> {
        let first = "current-context: a\ncontexts: [{name: a, context: {cluster: c, user: u}}]\n\
                     clusters: [{name: c, cluster: {server: 'https://one', certificate-authority: ca.crt}}]";
        let second =
            format!("current-context: b\nclusters: [{{name: c, cluster: {{}}}}]\nusers: [{{name: u, user: {user}}}]");
        let file = |path: &str, content: &str| ConfigFile { path: path.into(), content: content.into() };
        Login::choose(&[file("/one/config", first), file("/two/config", &second)], context)
    }

    #[test]
    fn the_first_file_wins_and_no_path_is_left_for_kube_to_open() {
        let login = choose("{tokenFile: token, client-key: /key, client-key-data: eA==}", None).unwrap();
        assert_eq!(login.named_files(), ["/one/ca.crt", "/two/token"]);
        assert_eq!(login.sections, [json!({"server": "https://one"}), json!({"client-key-data": "eA=="})]);
    }

    #[test]
    fn mistakes_are_named_without_the_values() {
        let complaint = |user, context| choose(user, context).and_then(|mut it| it.refuse_plugins()).unwrap_err();
        let cases = [
            ("{}", Some("x"), "has no context named 'x', only [a]"),
            ("{exec: {command: x}}", None, "'exec' in a remote host's"),
            ("{auth-provider: {name: x}}", None, "'auth-provider' in a remote host's"),
            ("{token: *hunter2}", None, "/two/config: YAML parsing failed"),
        ];
        for (user, context, expected) in cases {
            let message = complaint(user, context).to_string();
            assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
        }
    }
}
