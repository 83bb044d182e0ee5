//! Hosts that print without end or answer with nonsense, beside one that must not notice.

use runbook::wire::frame::{DIRECT, encode};
use runbook::wire::{Outcome, Progress, Reply};
use serde_json::json;

use crate::memory::{PEAKS, peaks};
use crate::support::{Project, Run, Sshd};

/// Poses as a helper until the first call begins to arrive.
const AS_HELPER: &str = "echo runbook-signal:ready; head -c 40 >/dev/null";
/// In MB. A debug build needs about half of it to do nothing.
const SMALL: u64 = 160;

/// Runs `task` on `bad`, which must fail there, and then measures on `good`.
fn beside_a_good_host(good: &Sshd, bad: &Sshd, task: &str, flags: &str) -> (Run, u64) {
    let playbook = format!(
        "
- hosts: all
  gather_facts: false
  tasks:
    - {task}
    {PEAKS}"
    );
    let run = Project::new(&[bad.inventory_line("bad"), good.inventory_line("good")], &playbook).run(flags);
    let [peak] = peaks(&run)[..] else { panic!("only the good host goes on:\n{}", run.tail()) };
    (run.says("ok: [good]"), peak.controller)
}

fn mock() -> Sshd {
    Sshd::start("ForceCommand cd @DIR@ && sh ./reply\nPermitTTY no")
}

fn frame(progress: Progress) -> Vec<u8> {
    encode(DIRECT, &Reply::Call { id: 1, progress }).unwrap()
}

#[test]
fn a_command_that_prints_too_much_fails_in_bounded_memory() {
    let sshd = Sshd::start("PermitTTY no");
    let playbook = format!(
        "
- hosts: all
  gather_facts: false
  ignore_errors: true
  tasks:
    {PEAKS}
    - shell: head -c 400M /dev/zero; echo finished >~/log
    - {{command: cat /dev/zero, timeout: 1}}
    - {{shell: yes '' | head -n 4000001, args: {{strip_empty_ends: false}}}}
    - raw: yes '' | head -n 4000001
    {PEAKS}"
    );
    let run = Project::new(&[sshd.inventory_line("host")], &playbook).run("--live").exits(0);
    let run = run.says("printed more than 64 MiB").says("Timed out after 1 second").says("more than 4000000 lines");
    assert_eq!((run.count("FAILED!"), &*sshd.read("home/log")), (4, "finished\n"));
    let [before, after] = peaks(&run)[..] else { panic!("two measurements are printed") };
    assert!(after.controller < before.controller + 64 && after.helper < before.helper + 160, "{before:?} {after:?}");
}

#[test]
fn endless_output_with_no_helper_is_cut_off() {
    let (good, bad) = (Sshd::start("PermitTTY no"), mock());
    for (reply, task, complaint, most) in [
        ("exec yes", "ping:", "before the login shell ran anything", SMALL),
        ("exec cat /dev/zero", "raw: 'true'", "printed over 256 MiB", SMALL + 300),
        (
            "exec cat /dev/zero >&2",
            "{raw: 'true', timeout: \"{{ 1 if inventory_hostname == 'bad' else 0 }}\"}",
            "Timed out",
            SMALL,
        ),
    ] {
        bad.write("reply", reply);
        let (run, peak) = beside_a_good_host(&good, &bad, task, "");
        assert!(peak < most, "{reply}: {peak} MB");
        run.says(complaint);
    }
}

#[test]
fn replies_that_are_malformed_or_endless_stop_only_their_host() {
    let (good, bad) = (Sshd::start(""), mock());
    let framed = |body: &[u8]| [&(body.len() as u32).to_be_bytes()[..], &[0; 4], body].concat();
    let done = |fields| frame(Progress::Done(Box::new(Outcome { fields, ..Outcome::default() })));
    let deep = (0..300).fold(json!(0), |inner, _| json!([inner]));
    let long_line = Progress::Output { descriptor: 1, bytes: vec![b'x'; 60_000].into() };
    let (once, cut, endless) = ("cat frame; cat >/dev/null", "head -c 12 frame", "while cat frame; do :; done");
    let cases = [
        (framed(b"junk"), once, "malformed reply"),
        (vec![0xff; 8], once, "over the limit"),
        (done([("deep".into(), deep)].into_iter().collect()), once, "malformed reply"),
        (done(Default::default()), cut, "connection to the host was lost"),
        (done([("stdout".into(), json!("\n".repeat(5 << 20)))].into_iter().collect()), once, "more than 4000000 lines"),
        (frame(Progress::Download(vec![1].into())), once, "more than was asked for"),
        (frame(long_line).repeat(20), endless, "Timed out"),
        (frame(Progress::Want(vec![usize::MAX])).repeat(1000), endless, "Timed out"),
    ];
    for (bytes, delivery, complaint) in cases {
        std::fs::write(bad.path("frame"), bytes).unwrap();
        bad.write("reply", &format!("{AS_HELPER}; {delivery}"));
        let limit = if delivery == endless { 2 } else { 0 };
        let task = format!("{{command: 'true', timeout: \"{{{{ {limit} if inventory_hostname == 'bad' else 0 }}}}\"}}");
        let (run, peak) = beside_a_good_host(&good, &bad, &task, "--live");
        assert!(peak < SMALL, "{complaint}: {peak} MB");
        run.says(complaint);
    }
}
