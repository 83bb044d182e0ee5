use std::os::unix::fs::PermissionsExt;

use crate::Project;

/// What `ansible-vault encrypt_string` printed for `héllo` with the id `dev`, the password `pw` and the salt `salt`.
const FROM_ANSIBLE: &str = "!vault |
          $ANSIBLE_VAULT;1.2;AES256;dev
          37333631366337340a35373639373538393866313435323237316238656232326232623233306664
          3736363934643039373931306566356162346264643361396630656462633436640a373932383730
          6131316238386565323631366232323537336332326234656162
";

fn project() -> Project {
    Project::with(&[("pw", "pw\n"), ("other", "other\n"), ("a.yml", "a: 1\n"), ("b.yml", "b: 2\n")])
}

fn mode(project: &Project, name: &str) -> u32 {
    project.path(name).metadata().unwrap().permissions().mode() & 0o777
}

#[test]
fn encrypts_a_string_as_ansible_does() {
    let project = project();
    let encrypt = "ANSIBLE_VAULT_ENCRYPT_SALT=salt runbook vault encrypt_string --vault-id dev@pw";
    assert_eq!(project.output(&format!("{encrypt} héllo")), FROM_ANSIBLE);
    assert_eq!(project.output(&format!("printf héllo | {encrypt} --stdin-name x")), format!("x: {FROM_ANSIBLE}"));
    project.assert_fails(encrypt, 5, "empty");
    project.assert_fails(&format!("{encrypt} --vault-id other x"), 5, "dev,default are available");
}

#[test]
fn a_file_goes_through_encrypt_rekey_and_decrypt() {
    let project = project();
    project.output("ln -s a.yml link && runbook vault encrypt --vault-password-file pw link");
    assert!(project.read("a.yml").starts_with("$ANSIBLE_VAULT;1.1;AES256\n") && project.path("link").is_symlink());
    assert_eq!(mode(&project, "a.yml"), 0o600);
    project.output("chmod 640 a.yml && runbook vault rekey --vault-id pw --new-vault-id prod@other a.yml");
    assert!(project.read("a.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;prod\n"));
    assert_eq!(mode(&project, "a.yml"), 0o640);
    project.assert_fails("runbook vault view --vault-id pw a.yml", 1, "Decryption failed");
    assert_eq!(project.output("runbook vault decrypt --vault-id other < a.yml"), "a: 1\n");
    project.output("runbook vault decrypt --vault-id other a.yml");
    assert_eq!(project.read("a.yml"), "a: 1\n");
}

#[test]
fn one_bad_file_leaves_all_unchanged() {
    let project = project();
    project.output("runbook vault encrypt --vault-id pw b.yml");
    project.assert_fails("runbook vault encrypt --vault-id pw a.yml b.yml", 1, "already encrypted");
    assert_eq!(project.read("a.yml"), "a: 1\n");
    assert_eq!(project.output("ls -A | grep -c runbook || true"), "0\n");
}

#[test]
fn the_editor_leaves_no_plain_text() {
    let editor = "cp \"$1\" \"$1~\"; echo \"$LINE\" >> \"$1\"; eval \"$THEN\"";
    let project = Project::with(&[("pw", "pw"), ("editor", editor), ("ansible.cfg", "[defaults]\neditor = sh editor")]);
    project.output("LINE=one runbook vault create --skip-tty-check --vault-id dev@pw new/x.yml");
    project.output("LINE=two runbook vault edit --vault-id pw new/x.yml");
    project.assert_fails("LINE=three THEN='exit 3' runbook vault edit --vault-id pw new/x.yml", 1, "nothing was saved");
    let interrupted = "LINE=four THEN='kill -TERM $PPID $$' runbook vault edit --vault-id pw new/x.yml";
    project.assert_fails(interrupted, 1, "nothing was saved");
    assert_eq!(project.output("runbook vault view --vault-id pw new/x.yml"), "one\ntwo\n");
    assert!(project.read("new/x.yml").starts_with("$ANSIBLE_VAULT;1.2;AES256;dev\n"));
    assert_eq!(project.output("find new tmp -mindepth 1"), "new/x.yml\ntmp/.keep\n");
    project.assert_fails("runbook vault create --skip-tty-check --vault-id pw new/x.yml", 1, "exists");
}
