//! Replacing files that are more than their content.

use std::os::unix::fs::MetadataExt;

use rustix::fs::{XattrFlags, getxattr, setxattr};

use crate::fresh_state::passes;
use crate::support::Sshd;

#[test]
#[ignore = "needs root"]
fn a_replaced_file_keeps_its_owner_mode_and_access_list() {
    let setup = "echo old >/tmp/file; chown carol:bob /tmp/file; chmod 2750 /tmp/file; setfacl -m u:bob:r /tmp/file";
    let sshd = Sshd::sandboxed("", setup);
    let look = || (sshd.as_root("getfacl -p /tmp/file"), sshd.inside("/tmp/file").metadata().unwrap().ino());
    let before = look();
    passes(&sshd, "ansible_become=true", "\n    - copy: {content: new, dest: /tmp/file}");
    assert!(look().0 == before.0 && look().1 != before.1);
}

#[test]
#[ignore = "needs root"]
fn a_file_that_is_a_mount_point_is_written_in_place_or_left_whole() {
    let setup = "mkdir /run/small; mount -t tmpfs -o size=64k tmpfs /run/small; cp /etc/hosts /run/small
        mount --bind /run/small/hosts /etc/hosts";
    let sshd = Sshd::sandboxed("", setup);
    let tasks = r#"
    - lineinfile: {path: /etc/hosts, line: 127.0.0.2 other}
    - {copy: {content: "{{ 'x' * 100000 }}", dest: /etc/hosts}, register: full, failed_when: "'No space' not in full.msg"}"#;
    passes(&sshd, "ansible_become=true", tasks);
    let expected = "127.0.0.1 localhost sandbox\n127.0.0.2 other";
    assert_eq!(sshd.as_root("cat /run/small/hosts; find /etc -name '.runbook-*'"), expected);
}

/// No policy is loaded: the labels are real extended attributes, and the rest is a stand-in.
#[test]
#[ignore = "needs root"]
fn selinux_labels_are_kept_given_and_looked_up() {
    let setup = "mount -t tmpfs tmpfs /sys/fs; mkdir /sys/fs/selinux; echo 1 >/sys/fs/selinux/enforce
        mkdir /run/bin; printf '#!/bin/sh\\necho system_u:object_r:usual_t:s0\\n' >/run/bin/matchpathcon
        chmod +x /run/bin/*; sed -i 's|secure_path=|&/run/bin:|' /etc/sudoers; echo old >/tmp/kept";
    let sshd = Sshd::sandboxed("", setup);
    setxattr(sshd.inside("/tmp/kept"), "security.selinux", b"staff_u:object_r:own_t:s0\0", XattrFlags::empty())
        .unwrap();
    let tasks = "
    - copy: {content: new, dest: /tmp/kept}
    - copy: {content: new, dest: /tmp/fresh}
    - copy: {content: new, dest: /tmp/chosen, setype: chosen_t}";
    passes(&sshd, "ansible_become=true", tasks);
    for (name, expected) in [
        ("/tmp/kept", "staff_u:object_r:own_t:s0"),
        ("/tmp/fresh", "system_u:object_r:usual_t:s0"),
        ("/tmp/chosen", "system_u:object_r:chosen_t:s0"),
    ] {
        let mut label = [0; 64];
        getxattr(sshd.inside(name), "security.selinux", &mut label[..]).unwrap();
        assert_eq!(String::from_utf8_lossy(&label).trim_end_matches('\0'), expected);
    }
}
