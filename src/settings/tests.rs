//! Finding and reading `ansible.cfg` and the environment.

use std::collections::HashSet;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

use tempfile::TempDir;

use super::*;

/// A home folder, with the current directory `project` inside it.
struct Home(TempDir);

impl Home {
    fn with(config: &str) -> Home {
        let home = Home(tempfile::tempdir().unwrap());
        std::fs::create_dir(home.path("project")).unwrap();
        home.set_mode(0o755);
        std::fs::write(home.path("project/ansible.cfg"), config).unwrap();
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn set_mode(&self, mode: u32) {
        std::fs::set_permissions(self.path("project"), PermissionsExt::from_mode(mode)).unwrap();
    }

    fn load(&self, variables: &[(&str, &str)]) -> Result<Settings> {
        Settings::load_in(&self.path("project"), &|name| match name {
            "HOME" => Some(self.0.path().display().to_string()),
            _ => variables.iter().find(|(key, _)| *key == name).map(|&(_, value)| value.into()),
        })
    }
}

#[test]
fn reads_the_file_as_configparser_does() {
    let home = Home::with(
        "\u{feff}# comment\r\n[defaults]\r\nForks: 20 ; inline\r\nremote_user = \"a#b;c\"\r\n\
         inventory = hosts,\r\n  ~/more\r\nfact_caching = ansible.builtin.jsonfile\r\ntimeout=1\r\n\
         [ssh_connection]\r\ntimeout=2\r\nssh_args = -o ControlPath=%h",
    );
    let settings = home.load(&[]).unwrap();
    assert_eq!((settings.forks, settings.timeout, settings.fact_caching), (20, 2, FactCaching::JsonFile));
    assert_eq!((settings.remote_user.as_deref(), &*settings.ssh_args), (Some("a#b;c"), "-o ControlPath=%h"));
    assert_eq!(settings.inventory, ["project/hosts", "more"].map(|name| home.path(name).display().to_string()));
    assert_eq!(settings.roles_path[0], home.path(".ansible/roles"));
    assert_eq!(settings.as_map().get("DEFAULT_FORKS"), Some(&20.into()));
}

#[test]
fn the_environment_wins() {
    let home = Home::with("[defaults]\nforks=20\nhost_key_checking=yes");
    let settings = home.load(&[("ANSIBLE_FORKS", "7"), ("ANSIBLE_HOST_KEY_CHECKING", "False")]).unwrap();
    assert_eq!((settings.forks, settings.host_key_checking), (7, false));
    assert_eq!(home.load(&[("ANSIBLE_FORKS", "")]).unwrap().forks, 5);
}

#[test]
fn the_first_usable_file_is_read() {
    let home = Home::with("[defaults]\nforks=1");
    std::fs::write(home.path(".ansible.cfg"), "[defaults]\nforks=2\nroles_path=r").unwrap();
    assert_eq!(home.load(&[("ANSIBLE_CONFIG", "missing.cfg")]).unwrap().forks, 1);
    assert_eq!(home.load(&[("ANSIBLE_CONFIG", "../.ansible.cfg")]).unwrap().roles_path, [home.path("r")]);
    home.set_mode(0o777);
    assert_eq!(home.load(&[]).unwrap().forks, 2);
    assert_eq!(home.load(&[("ANSIBLE_CONFIG", ".")]).unwrap().forks, 1);
}

#[test]
fn mistakes_and_unsupported_values_are_refused_with_their_line() {
    for (config, message, line) in [
        ("forks=1", "needs a [section] heading", 1),
        ("[defaults]\nforks", "key = value", 2),
        ("[defaults]\nforks=1\nforks=2", "already exists", 3),
        ("[defaults]\nforks=0", "1 or more", 2),
        ("[defaults]\nfact_caching=redis", "one of memory, jsonfile", 2),
        ("[defaults]\n\nenable_task_debugger=yes", "enable_task_debugger is not supported", 3),
    ] {
        let error = Home::with(config).load(&[]).unwrap_err();
        assert!(error.message.contains(message), "{error}");
        assert_eq!(error.origin.unwrap().line_and_column().0, line);
    }
    assert!(Home::with("[defaults]\nenable_task_debugger=no\nnocows=1").load(&[]).is_ok());
}

#[test]
fn unknown_keys_get_a_suggestion() {
    let home = Home::with("[defaults]\nfroks=1\nbecome=yes\nnocows=1\n[ssh_conection]\n[galaxy]\nserver=x");
    let file = ConfigFile::read(&home.path("project/ansible.cfg")).unwrap();
    let help: Vec<_> = unused::unknown_keys(&file).into_iter().map(|warning| warning.help.unwrap()).collect();
    assert_eq!(
        help,
        ["did you mean 'forks'?", "it belongs in [privilege_escalation]", "did you mean [ssh_connection]?"]
    );
}

#[test]
fn no_name_is_declared_twice() {
    let mut seen = HashSet::new();
    for declaration in unused::declarations() {
        let keys = declaration.keys().map(|(section, key)| format!("[{section}]{key}"));
        for name in keys.chain(declaration.variables()).chain([format!("={}", declaration.name)]) {
            assert!(seen.insert(name.clone()), "{name}");
        }
    }
}
