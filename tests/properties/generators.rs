//! Input that is mostly well formed, since random bytes would not get past a parser's first line.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::sample::select;
use runbook::wire::{Call, Diff, Outcome, Piece, Progress, Reply, Request, frame};
use serde_json::json;

use crate::checks::known_hosts::KEY;

const OTHER_KEY: &str = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIIiDXhVkHsY7ufIlpE4yfteRrz5RJxuF+V04ABriRoI9";

fn joined(piece: impl Strategy<Value = String>, most: usize, separator: &'static str) -> impl Strategy<Value = String> {
    vec(piece, 0..=most).prop_map(move |pieces| pieces.join(separator))
}

fn one_of(words: &'static str) -> impl Strategy<Value = String> {
    select(words.split_whitespace().collect::<Vec<_>>()).prop_map(String::from)
}

pub fn yaml() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        one_of("yes No on OFF y true null ~ .inf -.inf .nan = << '' *a 'yes'"),
        "[-+]?(0[xbo]?)?[0-9_]{1,22}(:[0-9]{1,2})?(\\.[0-9]{0,3})?([eE][-+]?[0-9]{1,3})?",
        "20[0-9]{2}-[01]?[0-9]-[0-3]?[0-9]([T ][012]?[0-9]:[0-5][0-9]:[0-5][0-9](\\.[0-9]{1,8})?(Z|[-+]0[0-9]:30)?)?",
        r#""([a-z :#'é😀]|\\[nt0N"\\]){0,8}""#,
        "(!!str |!!int |!!float |!!binary |&a )?[a-zA-Z0-9]{1,8}",
    ];
    let value = scalar.prop_recursive(3, 20, 4, |inner| {
        let entry = ("[a-c1]|<<", inner.clone()).prop_map(|(key, value)| format!("{key}: {value}"));
        prop_oneof![
            joined(inner, 4, ", ").prop_map(|items| format!("[{items}]")),
            joined(entry, 4, ", ").prop_map(|entries| format!("{{{entries}}}")),
        ]
    });
    let block = "[|>][-+]?(\n( {2,3}[a-z# ]{0,5})?){1,4}";
    joined(("[a-e]", prop_oneof![4 => value, 1 => block]).prop_map(|(key, value)| format!("{key}: {value}")), 3, "\n")
}

pub fn key_values() -> impl Strategy<Value = String> {
    r#"((chdir=|creates=|[a-cé]{1,2}=)?([a-z=/]{0,4}|"[a-z ']{0,5}"|'[a-z "]{0,5}'|\{\{ [a-z ]{0,4} \}\}|\\(n|x41|u00e9|=)?)[ \n]{1,2}){0,6}"#
}

pub fn ini_inventory() -> impl Strategy<Value = String> {
    let literal = r#"-?[0-9]{1,3}|0x1f|1e3|True|None|[a-z]{0,3}|"[a-z ]{0,4}"|"\[1, \(2,\), \{'a': 3\}\]""#;
    let variable = ("[a-c]", literal).prop_map(|(name, value)| format!("{name}={value}")).boxed();
    let entry = r"([a-c]{1,2}(\[(0?[0-3]:0?[2-9]|a:c)(:2)?\])?|localhost|\[2001:db8::1\])(:22)?";
    let host = (entry, joined(variable.clone(), 2, " ")).prop_map(|(entry, variables)| format!("{entry} {variables}"));
    let content = prop_oneof![
        3 => joined(host, 3, "\n").prop_map(|hosts| format!("]\n{hosts}")),
        1 => joined(variable, 3, "\n").prop_map(|variables| format!(":vars]\n{variables}")),
        1 => joined(one_of("web db ungrouped"), 2, "\n").prop_map(|groups| format!(":children]\n{groups}")),
    ];
    joined((one_of("web db all ungrouped"), content).prop_map(|(name, rest)| format!("[{name}{rest}")), 5, "\n")
}

pub fn host_patterns() -> impl Strategy<Value = String> {
    let names = one_of("all web db prod empty solo w1 w? *.example [dw]* ~w[13] ~(d|s).* localhost 192.0.2.1 other");
    let term = ("[&!]?", names, r"(\[(-?[0-3]|[0-2]:[0-3]?)\])?").prop_map(|(sign, name, index)| sign + &name + &index);
    (vec(term, 1..4), "[,:]|, ").prop_map(|(terms, separator)| terms.join(&separator))
}

pub fn modes() -> impl Strategy<Value = Vec<u8>> {
    let clause = "([ugo]{0,2}|a)([-+=]([rwxXst]{0,4}|[ugo])){1,2}";
    let text = prop_oneof![1 => "(0o?)?[0-7]{1,5}", 4 => joined(clause, 3, ",")];
    (any::<[u8; 4]>(), text).prop_map(|(subject, text)| [&subject, text.as_bytes()].concat())
}

pub fn known_hosts() -> impl Strategy<Value = String> {
    let names = joined(one_of("web1.example WEB?.example *.example !web* * db [web1.example]:2222"), 3, ",");
    let line = ("(@revoked |@cert-authority |# )?", names, select(&[KEY, OTHER_KEY][..]), "( note)?");
    joined(line.prop_map(|(marker, names, key, note)| format!("{marker}{names} {key}{note}")), 4, "\n")
}

pub fn frames() -> impl Strategy<Value = Vec<u8>> {
    any::<(u32, u64, String, Vec<u8>, f64, bool)>().prop_flat_map(|(route, id, text, bytes, number, flag)| {
        let fields = json!({&text: [number, id, flag, null, {"a": text}]}).as_object().unwrap().clone();
        let call = Call { module: text.clone(), args: fields.clone(), check: flag, ..Call::default() };
        let outcome = Outcome { changed: flag, fields, diffs: vec![Diff::Note(text)], ..Outcome::default() };
        let messages = [
            frame::encode(route, &call),
            frame::encode(route, &Request::Payload { id, piece: Piece::Last(bytes.clone().into()) }),
            frame::encode(route, &Reply::Call { id, progress: Progress::Download(bytes.into()) }),
            frame::encode(route, &Reply::Call { id, progress: Progress::Done(outcome.into()) }),
        ];
        select(messages.map(Result::unwrap).to_vec())
    })
}

pub fn templates() -> impl Strategy<Value = String> {
    let atom = one_of(
        "word text lines numbers table users deep nothing url partly holes ping secret remote missing omit true \
         0 -1 3 0.5 10**30 9223372036854775807 '' 'é' '%s' '(a+)' '{}' 'name' '10.0.0.1/8' range(4)",
    );
    let filters = "default int float round string list length first reverse join sum batch slice flatten sort unique \
        union zip product map select groupby combine dict2items to_json to_yaml from_json from_yaml b64encode indent \
        center truncate wordwrap replace format split regex_replace regex_findall to_datetime ipaddr mandatory";
    let expression = atom.prop_recursive(3, 12, 2, move |inner| {
        let pair = || (inner.clone(), inner.clone());
        prop_oneof![
            (pair(), one_of("+ - * // % ** ~ == < in and or")).prop_map(|((a, b), sign)| format!("({a} {sign} {b})")),
            (pair(), 0..4).prop_map(|((a, b), form)| match form {
                0 => format!("[{a}, {b}]"),
                1 => format!("{{{a}: {b} }}"),
                2 => format!("({a})[{b}]"),
                _ => format!("({a})[{b}:]"),
            }),
            (inner.clone(), one_of(filters)).prop_map(|(a, filter)| format!("({a} | {filter})")),
            (pair(), one_of(filters)).prop_map(|((a, b), filter)| format!("({a} | {filter}({b}))")),
            (pair(), one_of("append split get index format zfill pop"))
                .prop_map(|((a, b), name)| format!("({a}).{name}({b})")),
        ]
    });
    (expression.clone(), expression, 0..5).prop_map(|(a, b, form)| match form {
        0 => format!("{{% for word in {a} %}}{{{{ {b} }}}},{{% endfor %}}"),
        1 => format!("{{% set word = {a} %}}{{% if word %}}{{{{ {b} }}}}{{% endif %}}"),
        2 => format!("{{% macro m(word) %}}{{{{ {a} }}}}{{% endmacro %}}{{{{ m({b}) }}}}"),
        3 => a,
        _ => format!("{{{{ {a} }}}}"),
    })
}
