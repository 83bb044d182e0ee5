//! Files that are too large, too deep, or stand for too much.

use crate::{assert_refused, play, run, showing};

const TOO_LARGE: &str = "it is larger than the limit of 32 MiB";

#[test]
fn a_large_file_is_not_read() {
    for (tasks, file) in [
        ("", "site.yml"),
        ("", "hosts.ini"),
        ("  - debug:", "group_vars/all.yml"),
        ("  - include_vars: large.yml", "large.yml"),
        ("  - include_tasks: large.yml", "large.yml"),
        ("  - template: {src: large.j2, dest: out}", "large.j2"),
        ("  - debug: msg={{ lookup('file', 'large.txt') }}", "large.txt"),
    ] {
        let setup = format!("mkdir group_vars; truncate -s 8G {file}");
        assert_refused(run(&[("site.yml", play(tasks))], &setup), TOO_LARGE, file);
    }
}

#[test]
fn a_stream_without_end_is_cut_off() {
    for template in ["{{ lookup('file', '/dev/zero') }}", "{{ lookup('pipe', 'yes') }}"] {
        assert_refused(run(&[("site.yml", showing(template))], ""), TOO_LARGE, "site.yml:6");
    }
}

#[test]
fn variables_are_bounded_in_depth_and_number() {
    let link = |level| format!("a{}: &a{0} [{}]\n", level + 1, format!("*a{level},").repeat(9));
    for (content, message) in [
        (format!("a: {}", "[".repeat(1_000_000)), "nested more than 200 deep"),
        (format!("a:\n{}", "- ".repeat(1_000_000)), "nested more than 200 deep"),
        (r#"{"a": "#.repeat(1_000_000), "nested more than 200 deep"),
        (format!("a0: &a0 x\n{}", (0..30).map(link).collect::<String>()), "aliases expand to more than"),
        (format!(r#"{{"a": [{}0]}}"#, "null,".repeat(2_000_000)), "at most 1048576 values"),
        (format!("a: {}", "9".repeat(1_000_000)), "not a valid integer"),
    ] {
        let files = [("site.yml", play("  - debug:")), ("group_vars/all.yml", content)];
        assert_refused(run(&files, ""), message, "all.yml:");
    }
}

#[test]
fn a_range_stands_for_a_bounded_number_of_hosts() {
    for inventory in [
        "h[1:99999999999]".into(),
        "h[0:999][0:999][0:999][0:999]".into(),
        "h[1:100000]\n".repeat(1000),
        format!("{}[1:100000]", "h".repeat(100_000)),
    ] {
        assert_refused(run(&[("site.yml", play("")), ("hosts.ini", inventory)], ""), "too many hosts", "hosts.ini:");
    }
}
