//! Single templates under the low limits of the template check.

use runbook::data::Value;

use crate::checks::templates::{FENCED, check, templar};
use crate::on_runbooks_stack;

fn error_of(template: &str) -> String {
    let (templar, scope) = templar();
    templar.render(&Value::trusted(template, None), &scope).expect_err(template).message
}

#[test]
fn the_check_reaches_nothing_outside_the_process() {
    for template in [
        "{{ lookup('pi' ~ 'pe', 'true') }}",
        "{{ q('ansible.builtin.env', 'HOME') }}",
        "{{ ['.'] | map('real' ~ 'path') }}",
        "{{ '.' is exists }}",
        "{{ 'localhost' is ansible.utils.resolvable }}",
    ] {
        assert!(error_of(template).ends_with(FENCED), "{template}");
    }
}

#[test]
fn a_secret_that_is_used_as_a_name_stays_secret() {
    for template in [
        "{{ [1] | map(secret) }}",
        "{{ [1] | select(secret) }}",
        "{{ lookup(secret) }}",
        "{{ lookup('vars', secret) }}",
        "{{ undef(secret) }}",
        "{{ table[secret, 1] }}",
        "{{ ('{0.' ~ secret ~ '}').format(1) }}",
        "{{ {secret: 1}.hunter2_Qx7 }}",
        "{% macro m() %}{{ kwargs }}{% endmacro %}{{ m(**{secret: 1}) }}",
        "{{ 1 | json_query('{' ~ secret | to_json ~ ': @}') }}",
    ] {
        check(template.as_bytes());
    }
}

#[test]
fn work_without_end_is_refused() {
    on_runbooks_stack(|| {
        for template in [
            "{% for a in range(999) %}{% for b in range(999) %}{% endfor %}{% endfor %}",
            "{% macro m(n) %}{% if n %}{{ m(n - 1) }}{{ m(n - 1) }}{% endif %}{% endmacro %}{{ m(60) }}",
            "{{ range(2000) | reject('in', range(2000) | list) }}",
            "{% set n = namespace(a=1, b=1) %}{% for _ in range(60) %}{% set n.a = [n.a] * 2 %}\
             {% set n.b = [n.b] * 2 %}{% endfor %}{{ n.a == n.b }}",
        ] {
            assert!(error_of(template).ends_with("at most 20000 steps"), "{template}");
        }
    });
}
