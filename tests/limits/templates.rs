//! Templates that would take all memory, all stack or for ever.

use crate::{assert_refused, play, run, showing};

#[track_caller]
fn assert_all_refused(message: &str, templates: &[&str]) {
    for template in templates {
        assert_refused(run(&[("site.yml", showing(template))], ""), message, "site.yml:");
    }
}

/// Applies a change to `n.a` again and again.
fn repeating(times: usize, start: &str, change: &str) -> String {
    format!(
        "{{% set n = namespace(a={start}) %}}{{% for _ in range({times}) %}}{{% set n.a = {change} %}}{{% endfor %}}"
    )
}

#[test]
fn a_text_is_bounded() {
    assert_all_refused(
        "a computed text may be at most 32 MiB long",
        &[
            "{{ 'a' * 10**10 }}",
            "{{ 'a' | center(10**10) }}",
            "{{ 'a' | indent(10**10) }}",
            "{{ 'a'.zfill(10**10) }}",
            "{{ '%9999999999d' % 1 }}",
            "{{ '%.*d' % (10**10, 1) }}",
            "{{ '{:>9999999999}'.format(1) }}",
            "{{ ('a' * 10**5) | replace('a', 'b' * 10**6) }}",
            "{{ ('a' * 10**6) | regex_replace('.+', '\\g<0>' * 10**4) }}",
            "{{ ('a' * 10**5) | comment(newline='a', decoration='b' * 10**6) }}",
            &repeating(99, "'a'", "n.a ~ n.a"),
            &repeating(99, "'a'", "n.a + n.a"),
        ],
    );
    // A growing text has room to spare, so these may reach the limit on memory first.
    assert_all_refused(
        "Limit exceeded",
        &["{{ range(10**5) | join('a' * 10**6) }}", "{{ ('a ' * 10**4) | wordwrap(1, wrapstring='b' * 10**6) }}"],
    );
}

#[test]
fn a_list_is_bounded() {
    assert_all_refused(
        "a computed list may hold at most 1048576 items",
        &[
            "{{ range(10**10) | list }}",
            "{{ [1] * 10**10 }}",
            "{{ range(9999) | product(range(9999)) }}",
            "{{ [1, 2] | product(repeat=99) }}",
            "{{ range(20) | permutations }}",
            "{{ range(99) | combinations(50) }}",
            "{{ [1] | batch(10**10, 0) }}",
            "{{ ('a' * 10**7) | list }}",
            "{{ (',' * 10**7).split(',') }}",
            "{{ range(10**5) | zip_longest(*[[]] * 10**4) }}",
            "{{ '10.0.0.0/8' | usable_range }}",
            &repeating(99, "[1]", "n.a + n.a"),
        ],
    );
}

#[test]
fn a_number_is_bounded() {
    assert_all_refused("at most 1048576 bits", &["{{ 2 ** (10**9) }}", "{{ (1).__lshift__(10**10) }}"]);
    assert_all_refused("Limit exceeded", &[&repeating(99, "3", "n.a * n.a")]);
    assert_all_refused(
        "rounds",
        &["{{ 'a' | password_hash(rounds=10**9) }}", "{{ 'a' | password_hash('bcrypt', rounds=31) }}"],
    );
}

#[test]
fn what_is_shared_counts_each_time_it_is_written_out() {
    assert_all_refused(
        "at most 32 MiB when written out",
        &[
            "{{ ['a' * 10**6] * 10**4 }}",
            "x{{ ['a' * 10**6] * 10**4 }}",
            "{{ (['a' * 10**6] * 10**4) | to_yaml }}",
            "{{ range(10**4) | to_json(indent=10**6) }}",
        ],
    );
}

#[test]
fn a_render_is_bounded_in_memory_and_work() {
    assert_all_refused(
        "at most 64 MiB of memory",
        &[
            "{{ (['a' * 10**6] * 10**4) | map('upper') }}",
            "{% set l = [] %}{% for _ in range(10**4) %}{{ l.append('a' * 10**6) }}{% endfor %}",
            &(repeating(99, "1", "[n.a, n.a]") + "{{ n.a }}"),
        ],
    );
    let endless = "{% set a = 'a' * 10**7 %}{% for _ in range(10**5) %}{% if a %}{% endif %}{% endfor %}";
    assert_all_refused("at most 100000000 steps", &[endless]);
}

#[test]
fn recursion_is_bounded() {
    assert_all_refused(
        "Recursive loop detected in template",
        &[
            "{% macro m() %}{{ m() }}{% endmacro %}{{ m() }}",
            &format!("{{% macro m() %}}{{{{ m(){} }}}}{{% endmacro %}}{{{{ m() }}}}", " + 1".repeat(990)),
            "{% for a in [1] recursive %}{{ loop([1]) }}{% endfor %}",
            "{% set l = [] %}{{ l.append(l) }}{{ l }}",
            &(repeating(9999, "1", "(n.a,)") + "{{ {n.a: 1} }}"),
        ],
    );
    for again in ["{% include 'a.j2' %}", "{% extends 'a.j2' %}", "{{ lookup('template', 'a.j2') }}"] {
        let files = [("site.yml", &*showing("{{ lookup('template', 'a.j2') }}")), ("a.j2", again)];
        assert_refused(run(&files, ""), "Recursive loop detected in template", "a.j2:1");
    }
    let files = [("site.yml", play("  - debug: var=a\n    vars: {a: '{{ b }}', b: ['{{ a }}']}"))];
    assert_refused(run(&files, ""), "Recursive loop detected in template", "site.yml:5");
}

#[test]
fn syntax_is_bounded() {
    let long = |start: &str, piece: &str, end: &str| [start, &piece.repeat(2_000_000), end].concat();
    for (template, message) in [
        (long("{{ ", "(", " }}"), "at most 50000 operators"),
        (long("{{ 1", "+1", " }}"), "at most 50000 operators"),
        (long("{{ ", "not ", "1 }}"), "at most 50000 operators"),
        (long("{% if a %}", "{%elif a%}", "{% endif %}"), "at most 10000 elif branches"),
        (long("", "{{a}}", ""), "at most 524288 tokens"),
        (format!("{{{{ {}1 }}}}", "-".repeat(49_000)), "at most 1000 operations"),
        (format!("{{{{ {}1 }}}}", "[".repeat(999)), "recursion"),
        ("{% if a %}".repeat(999), "recursion"),
    ] {
        let files = [("site.yml", showing("{{ lookup('template', 'a.j2') }}")), ("a.j2", template)];
        assert_refused(run(&files, ""), message, "a.j2:1");
    }
}

#[test]
fn parsed_text_is_bounded() {
    assert_all_refused(
        "nested more than 200 deep",
        &["{{ ('[' * 10**6) | from_json }}", "{{ ('[' * 10**6) | from_yaml }}"],
    );
    assert_all_refused("backtracks too much", &["{{ ('a' * 10**7) is match('(a|(?=b)b)*(?=c)') }}"]);
    assert_all_refused("compile to at most 64 MiB", &["{{ 'a' is match('((a{999}){999}){999}') }}"]);
    assert_all_refused("a regular expression may be at most", &["{{ 'a' is match('a' * 10**7) }}"]);
}

#[test]
fn large_honest_work_gets_through() {
    let branches = format!("{{% if false %}}{}{{% else %}}1{{% endif %}}", "{% elif false %}".repeat(9999));
    let sets = "{% set l = range(3000) | map('string') | zip(range(3000) | map('string')) | map('list') %}\
        {% set d = l | map('zip', 'ab') | map('map', 'reverse') | map('items2dict', 0, 1) | batch(1) %}\
        {{ [d | unique, d | intersect(d), ({'k': d} | combine({'k': d}, list_merge='append_rp')).k] | map('length') | sum }}";
    for (template, result) in [
        (&*branches, r#""msg": "1""#),
        (sets, r#""msg": 9000"#),
        ("{{ ('a' * 99 ~ '!') is match('(a+)+$') }}", r#""msg": false"#),
        (&(repeating(100_000, "1", "[n.a]") + "{{ n.a | length }}"), r#""msg": 1"#),
    ] {
        run(&[("site.yml", showing(template))], "").exits(0).says(result);
    }
}
