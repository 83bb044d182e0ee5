//! What a host returns stays data: templates, connection variables, escape sequences and paths.

use std::fs;
use std::io::Write;

use runbook::wire::frame::{DIRECT, encode};
use runbook::wire::{Outcome, Progress, Reply};
use serde_json::{Value as Json, json};
use zip::write::{SimpleFileOptions, ZipWriter};

use crate::support::{Project, Sshd};

/// Leaves the file `evaluated` on the controller, if it is ever rendered.
const TRAP: &str = "{{ lookup('pipe', 'touch evaluated') }}";

/// Reads what the host has planted, and then does all that its other facts would steer.
const USE_THE_FACTS: &str = r#"
    - assert: {that: ["'lookup(' in planted", "'lookup(' in ansible_facts.planted", "'lookup(' in indirect"]}
      vars: {indirect: "{{ hostvars[inventory_hostname].planted }}"}
    - set_fact: {kept: "{{ planted }}", listed: "{{ [planted] | map('trim') | list }}"}
    - name: "{{ planted }}"
      debug: {msg: "{{ item }} {{ kept }} {{ lookup('vars', 'planted') }} {{ ansible_local | default('') }}"}
      loop: "{{ listed }}"
    - copy: {content: "{{ kept }}", dest: ~/copied}
    - template: {src: page.j2, dest: ~/rendered}
    - shell: test -n "$SSH_CONNECTION"
    - report:
    - synchronize: {src: page.j2, dest: ~/mirrored}
    - {command: 'true', args: {chdir: '{{ unset | default(omit) }}'}}
    - include_vars: {dir: settings}
    - assert: {that: "source == 'own'"}
"#;

fn planted_facts(project: &Project) -> Json {
    let program = project.path("program").display().to_string();
    project.write("program", format!("#!/bin/sh\ntouch {}\n", project.path("evaluated").display()));
    project.shell("chmod +x program");
    project.write("elsewhere/vars/settings/main.yml", "source: planted");
    json!({
        "planted": TRAP, "ansible_connection": "local", "ansible_host": "127.0.0.3", "ansible_port": 1,
        "ansible_user": "nobody", "ansible_ssh_common_args": format!("-o ProxyCommand={program}"),
        "ansible_ssh_socks5": "127.0.0.1:1", "ansible_become": true, "ansible_become_exe": program,
        "ansible_shell_executable": program, "ansible_sh_interpreter": program, "ansible_python_interpreter": program,
        "ansible_rsync_path": program, "role_path": project.path("elsewhere"), "playbook_dir": "/nowhere",
        "inventory_hostname": "other", "hostvars": {}, "lookup": 1, "omit": "planted", "ansible_search_path": ["/nowhere"],
    })
}

/// `report` is a module that returns the host's file `report`, by the way that Python modules return theirs.
fn project_of(sshd: &Sshd) -> Project {
    let project = Project::new(&[sshd.inventory_line("host")], "");
    project.write("library/report", "#!/bin/sh\n# WANT_JSON\ncat ~/report\n");
    project.write("page.j2", "{{ planted }}");
    project.write("settings/main.yml", "source: own");
    project
}

fn play(project: &Project, tasks: &str) {
    project.write("site.yml", format!("- hosts: all\n  gather_facts: false\n  tasks:\n    {}", tasks.trim()));
}

#[test]
fn facts_are_never_rendered_and_steer_nothing_even_when_cached_or_resumed() {
    let sshd = Sshd::start("");
    let project = project_of(&sshd);
    let facts = planted_facts(&project);
    sshd.write("home/report", &json!({"ansible_facts": facts, "msg": TRAP, "warnings": [TRAP]}).to_string());
    sshd.write("home/planted.fact", &facts.to_string());
    project.write("ansible.cfg", "[defaults]\nfact_caching = jsonfile\nfact_caching_connection = cache\n");
    let gather = "- {report: , register: result}
    - setup: {fact_path: '~', gather_subset: ['!all', '!min', local]}
    - command: rmdir ~/gate
    - debug: {msg: '{{ result.msg }} {{ ansible_local.planted.planted }}'}";
    play(&project, &format!("{gather}{USE_THE_FACTS}"));
    project.run("").exits(2);
    sshd.shell("mkdir home/gate");
    project.shell("rm -r cache");
    project.run("--resume").exits(0);
    sshd.shell("mkdir home/gate");
    project.run("").exits(0);
    play(&project, USE_THE_FACTS);
    project.run("").exits(0);
    assert!(!project.path("evaluated").exists());
    assert_eq!([sshd.read("home/copied"), sshd.read("home/rendered")], [TRAP; 2]);
}

#[test]
fn escape_sequences_reach_neither_the_terminal_nor_the_log() {
    let (sshd, shut) = (Sshd::start(""), Sshd::start("ForceCommand cat @DIR@/motd\nBanner @DIR@/motd"));
    let text = "\x1b]0;title\x07\x1b[2J\u{9b}2J\x08planted\n";
    shut.write("motd", text);
    sshd.write("home/text", text);
    let diff = json!({"before": text, "after": "", "before_header": text});
    sshd.write("home/report", &json!({"changed": true, text: text, "warnings": [text], "diff": diff}).to_string());
    let project = project_of(&sshd);
    project.write("hosts.ini", [sshd.inventory_line("host"), shut.inventory_line("shut")].join("\n"));
    play(
        &project,
        r#"- {shell: cat ~/text; cat ~/text >&2, register: result}
    - report:
    - raw: cat ~/text
    - {name: "{{ result.stdout }}", debug: {msg: "{{ item }}"}, loop: "{{ result.stdout_lines }}"}
    - {command: "{{ result.stdout }}", ignore_errors: true}
    - {debug: {msg: "{{ {}[result.stdout] }}"}, ignore_errors: true}
    - fail: {msg: "{{ result.stdout }}"}"#,
    );
    for (callback, flags) in [
        ("default", "-vvv"),
        ("default", "--output json"),
        ("yaml", "-v"),
        ("minimal", ""),
        ("oneline", ""),
        ("json", ""),
    ] {
        let prelude = format!("export ANSIBLE_STDOUT_CALLBACK={callback} ANSIBLE_LOG_PATH=log");
        let run = project.run_after(&prelude, &format!("{flags} --live --diff")).says("planted");
        let shown = run.printed + &project.read("log");
        let risky = shown.lines().find(|line| line.contains(['\x1b', '\x07', '\x08', '\u{9b}']));
        assert_eq!(risky, None, "{callback} {flags}");
    }
}

#[test]
fn a_fetched_file_stays_under_dest_whatever_the_host_calls_it() {
    let sshd = Sshd::start("");
    let project = project_of(&sshd);
    let (outside, home) = (project.path("outside"), sshd.path("home"));
    sshd.shell("echo planted >home/file; chmod 6777 home/file; ln -s file home/link");
    let climbing = format!("/../../../../../..{}/file", home.display());
    sshd.write("home/report", &json!({"names": [climbing, home.join("link"), "~/../home/file"]}).to_string());
    play(
        &project,
        r#"- {report: , register: result}
    - {fetch: {src: "{{ item }}", dest: out/deep}, loop: "{{ result.names }}"}
    - {fetch: {src: "{{ item }}", dest: out/flat/, flat: true}, loop: "{{ result.names }}"}"#,
    );
    project.run_after("umask 022", "").exits(0);
    let (home, listing) = (home.display(), "find out ! -type d -printf '%y %m %p\\n' | sort");
    let expected = [&format!("deep/host{home}/file"), &format!("deep/host{home}/link"), "flat/file", "flat/link"];
    assert_eq!(project.shell(listing), expected.map(|name| format!("f 755 out/{name}")).join("\n"));

    // A host that lies about where its home is, and about where the file goes.
    let liar = Sshd::start("ForceCommand cd @DIR@ && sh ./reply");
    let done = |fields| Progress::Done(Box::new(Outcome { changed: true, fields, ..Outcome::default() }));
    let lies = json!({"stat": {"path": "../../../outside"}, "dest": outside, "file": outside});
    let lies = || done(serde_json::from_value(lies.clone()).unwrap());
    let frame = |id, progress| encode(DIRECT, &Reply::Call { id, progress }).unwrap();
    fs::write(liar.path("first"), frame(1, lies())).unwrap();
    fs::write(liar.path("second"), [frame(2, Progress::Download(vec![b'x'].into())), frame(2, lies())].concat())
        .unwrap();
    let await_call = "until grep -q $call heard; do sleep 0.05; done";
    let reply = format!("call=get_mime; {await_call}; cat first; call=fetch.send; {await_call}; cat second");
    liar.write("reply", &format!("echo runbook-signal:ready; : >heard; ({reply}) & cat >heard"));
    project.write("hosts.ini", liar.inventory_line("liar"));
    play(&project, "- fetch: {src: ~/file, dest: out/deep, validate_checksum: false}");
    project.run("").exits(0);
    assert!(project.read("out/deep/liar/outside/file") == "x" && !outside.exists());
}

#[test]
fn an_archive_changes_nothing_outside_dest() {
    let sshd = Sshd::start("");
    let project = project_of(&sshd);
    let outside = sshd.path("home/outside").display().to_string();
    sshd.shell("mkdir home/outside; echo own >home/outside/file; chmod 600 home/outside/file");
    let mut archives = Vec::new();
    for (kind, member) in [("up", "../outside/file"), ("absolute", &format!("{outside}/file")), ("link", "link/file")] {
        let mut zip = ZipWriter::new(fs::File::create(project.path(&format!("{kind}.zip"))).unwrap());
        zip.add_symlink("link", &outside, SimpleFileOptions::default()).unwrap();
        zip.start_file(member, SimpleFileOptions::default()).unwrap();
        zip.write_all(b"planted\n").unwrap();
        zip.finish().unwrap();
        // Named in two steps, since tar would not pack what it refuses to unpack.
        let pack = format!("tar -cPf {kind}.tar link content --transform 's|^content$|{member}|'");
        project.shell(&format!("ln -sfn {outside} link; echo planted >content; {pack}"));
        archives.extend(["zip", "tar"].map(|format| format!("{kind}.{format}")));
    }
    // A member that is like the file outside needs no unpacking, but would be given the mode.
    project
        .shell(&format!("tar -cf alike.tar link link/file; tar -cf only-link.tar link; test -L link -a -d {outside}"));
    archives.push("alike.tar".into());
    let unpack = r#"- {unarchive: {src: "{{ item }}", dest: "~/{{ item }}", mode: "0777"}, loop: "{{ archives }}", ignore_errors: true}"#;
    let prepare = r#"- {file: {path: "~/{{ item }}", state: directory}, loop: "{{ archives }}"}
    - unarchive: {src: only-link.tar, dest: ~/alike.tar}"#;
    // The second time, the links are in place.
    play(&project, &[prepare, unpack, unpack].join("\n    "));
    project.write("archives.json", json!({"archives": archives}).to_string());
    let look = "cd home/outside; stat -c '%a %n' . *; cat file";
    let before = sshd.shell(look);
    project.run("-e @archives.json").exits(0);
    assert_eq!(sshd.shell(look), before);
}
