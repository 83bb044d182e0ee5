use std::cell::RefCell;
use std::os::unix::fs::PermissionsExt;

use super::*;
use crate::data::{Kind, Loader, Source};

/// What ansible-vault made of `héllo` with the id `dev`, the password `pw` and the salt `salt`.
const FROM_ANSIBLE: &str = "$ANSIBLE_VAULT;1.2;AES256;dev
37333631366337340a35373639373538393866313435323237316238656232326232623233306664
3736363934643039373931306566356162346264643361396630656462633436640a373932383730
6131316238386565323631366232323537336332326234656162
";

fn no_prompt(_: &str) -> Result<String> {
    Err(Diagnostic::new("no terminal"))
}

fn open(keyring: &Keyring, vault: &str) -> Result<String> {
    keyring.decrypt(vault.as_bytes()).map(|opened| String::from_utf8(opened.plaintext).unwrap())
}

#[test]
fn agrees_with_ansible_vault() {
    let password = Password::new("dev", "pw");
    assert_eq!(password.encrypt("héllo".as_bytes(), Some(b"salt")), FROM_ANSIBLE);
    let keyring = Keyring::from(password);
    assert_eq!(open(&keyring, FROM_ANSIBLE).unwrap(), "héllo");
    assert_eq!(open(&keyring, &format!("\u{feff}{}", FROM_ANSIBLE.replace('\n', "\r\n"))).unwrap(), "héllo");
    assert!(open(&keyring, &FROM_ANSIBLE.replace("6162\n", "6163\n")).unwrap_err().message.contains("failed"));
    assert!(open(&keyring, &FROM_ANSIBLE[..100]).unwrap_err().message.contains("format"));
}

#[test]
fn an_inline_value_needs_its_password_only_when_used() {
    let source = Source::register("vars.yml", format!("a: !vault |\n {}", FROM_ANSIBLE.replace('\n', "\n ")), false);
    let reveal = |loader: Loader| match &loader.parse(source).unwrap().get("a").unwrap().kind {
        Kind::Vaulted(vaulted) => vaulted.reveal(),
        _ => panic!("not vaulted"),
    };
    assert_eq!(reveal(Loader::default()).unwrap_err().origin.unwrap().line_and_column(), (1, 4));
    let revealed = reveal(Loader::new(Password::new("other", "pw").into())).unwrap();
    assert_eq!((revealed.as_str(), revealed.marks), (Some("héllo"), Marks::SECRET));
}

#[test]
fn passwords_come_from_files_and_scripts() {
    let folder = tempfile::tempdir().unwrap();
    let file = |name: &str, content: &str, mode| {
        let path = folder.path().join(name);
        std::fs::write(&path, content).unwrap();
        std::fs::set_permissions(&path, PermissionsExt::from_mode(mode)).unwrap();
        path.display().to_string()
    };
    let try_ids = |ids: &[&str], match_ids| {
        let sources =
            PasswordSources { ids: ids.iter().map(|&id| id.into()).collect(), match_ids, ..Default::default() };
        open(&Keyring::collect(&sources, &no_prompt)?, FROM_ANSIBLE)
    };
    let plain = file("plain", " pw\r\n", 0o600);
    let client = file("keys-client.sh", "#!/bin/sh\n[ \"$*\" = '--vault-id dev' ] || exit 2\necho pw", 0o700);
    assert!(try_ids(&["/no/such/file", &plain], false).is_ok());
    assert!(try_ids(&[&plain], true).unwrap_err().message.contains("Decryption failed"));
    assert!(try_ids(&[&format!("dev@{client}")], true).is_ok());
    assert!(try_ids(&[&format!("prod@{client}")], false).unwrap_err().message.contains("did not find a secret"));
    assert!(try_ids(&[&file("empty", "\n", 0o600)], false).unwrap_err().message.contains("empty"));
}

#[test]
fn a_new_password_is_asked_for_twice() {
    let asked = RefCell::new(Vec::new());
    let sources = PasswordSources { ids: vec!["dev@prompt".into()], confirm: true, ..Default::default() };
    let changing = |question: &str| {
        asked.borrow_mut().push(question.to_owned());
        Ok(question.to_owned())
    };
    assert_eq!(Keyring::collect(&sources, &changing).err().unwrap().message, "Passwords do not match");
    assert_eq!(asked.take(), ["New vault password (dev): ", "Confirm new vault password (dev): "]);
}

#[test]
fn expected_vaults_open_in_any_order_and_with_their_own_passwords() {
    let (right, wrong) = (Password::new("", "right"), Password::new("", "wrong"));
    let vaults = [(&right, "a"), (&wrong, "b"), (&right, "c")].map(|(key, text)| key.encrypt(text.as_bytes(), None));
    let keyring = Keyring::from(right.renamed(""));
    vaults.iter().for_each(|vault| keyring.expect(vault.as_bytes()));
    let opened = [1, 0, 2].map(|at| keyring.decrypt(vaults[at].as_bytes()).ok().map(|opened| opened.plaintext));
    assert_eq!(opened, [None, Some(b"a".into()), Some(b"c".into())]);
}
