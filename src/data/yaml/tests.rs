//! Expected values are what ansible-core 2.21 gave.

use super::*;
use crate::data::Loader;

fn load(text: &str) -> Result<Value> {
    Loader::default().parse(Source::register("test.yml", text.into(), false))
}

#[test]
fn scalars_have_yaml_1_1_types() {
    for (text, expected) in [
        ("[yes, No, on, OFF, y, tRUE, 'yes']", "[True, False, True, False, 'y', 'tRUE', 'yes']"),
        ("[010, 08, 0o10, 0x1F, 0b101, 1_000, +12, -0]", "[8, '08', '0o10', 31, 5, 1000, 12, 0]"),
        ("[22:22, 80:80, 1:2:3, 0:30, 99999999999999999999]", "[1342, '80:80', 3723, '0:30', 99999999999999999999]"),
        ("[1.10, 1., .5, -.5, 1e3, 1.0e3, 1.0e+3]", "[1.1, 1.0, 0.5, '-.5', '1e3', '1.0e3', 1000.0]"),
        ("[-.inf, .nan, 1:30.5, 1.2.3, ., +]", "[-inf, nan, 90.5, '1.2.3', '.', '+']"),
        ("[~, Null, nil, !!str 12, !!float 3, !!binary aGk=]", "[None, None, 'nil', '12', 3.0, b'hi']"),
        ("[2024-02-29, 2024-2-9]", "[datetime.date(2024, 2, 29), '2024-2-9']"),
        ("2024-02-29t10:20:30.5Z", "datetime.datetime(2024, 2, 29, 10, 20, 30, 500000, tzinfo=datetime.timezone.utc)"),
        ("{1: a, no: b, ~: c}", "{1: 'a', False: 'b', None: 'c'}"),
        ("a: |\n  text", "{'a': 'text'}"),
        ("# nothing", "None"),
    ] {
        assert_eq!(load(text).unwrap().repr(), expected);
    }
}

#[test]
fn json_is_tried_first() {
    let loaded =
        load("{\n\t\"a\": [1e3, -0, NaN, \"\\ud83d\\ude00\"], \"b\": {\"__ansible_unsafe\": \"{{\"}}").unwrap();
    assert_eq!(loaded.repr(), "{'a': [1000.0, 0, nan, '😀'], 'b': '{{'}");
    assert!(!loaded.get("b").unwrap().is_trusted());
    assert_eq!(loaded.get("a").unwrap().origin.unwrap().line_and_column(), (2, 7));
    assert_eq!(load("[1e3, 010]").unwrap().repr(), "['1e3', 8]");
}

#[test]
fn merged_keys_come_first_and_lose() {
    let loaded = load("a: &a {x: 1, y: 1}\nb: &b {y: 2, w: 2}\nc: {z: 3, <<: [*a, *b], x: 3}").unwrap();
    assert_eq!(loaded.get("c").unwrap().repr(), "{'y': 1, 'w': 2, 'x': 3, 'z': 3}");
}

#[test]
fn only_the_users_own_strings_are_trusted() {
    let loaded = load("a: &a [x]\nb: !unsafe {c: [x], d: *a}").unwrap();
    let trusted = |list: Option<&Value>| list.unwrap().as_items()[0].is_trusted();
    let below = loaded.get("b").unwrap();
    assert_eq!([loaded.get("a"), below.get("c"), below.get("d")].map(trusted), [true, false, false]);
    let data = parse_data("x\n---\ny").unwrap();
    assert!(data.len() == 2 && !data[0].is_trusted() && data[0].origin.is_none());
    assert!(parse_data("!vault x").is_err());
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let loaded = load("\u{feff}a: |\r\n  é\r\nb: x").unwrap();
    assert_eq!(loaded, load("a: |\n  é\nb: x\n").unwrap());
    assert_eq!(loaded.get("b").unwrap().origin.unwrap().line_and_column(), (3, 4));
}

#[test]
fn a_duplicate_key_can_be_an_error() {
    let source = Source::register("test.yml", "k: 1\nj: 2\nk: 3".into(), false);
    assert_eq!(Loader::default().parse(source).unwrap().repr(), "{'k': 3, 'j': 2}");
    let error = Loader::default().on_duplicate_keys(DuplicateKeys::Error).parse(source).unwrap_err();
    assert_eq!(error.origin.unwrap().line_and_column(), (3, 1));
}

#[test]
fn mistakes_get_a_place_and_advice() {
    for (text, place, advice) in [
        ("a: {{ b }}", (1, 4), "must be quoted as a whole"),
        ("a: {{ b }}/c", (1, 4), "must be quoted as a whole"),
        ("a:\n\tb: 1", (2, 1), "replace the tabs"),
        ("- msg: error: failed", (1, 13), "contains ': '"),
        ("a:\n    b: 1\n  c: 2", (3, 3), "check the indentation"),
        ("a: 1\n  b: 2", (2, 4), "continues the value above"),
        ("when: \"a\" in b", (1, 11), "starts with a quote"),
        ("a: \"open\nb: 1\n", (1, 4), "never closed"),
        ("a: \"open\nb: \"x\"\n", (2, 5), "earlier line"),
        ("a: [1, 2\nb: 1", (1, 4), "closing ']'"),
        ("a: \"\\d\"", (1, 5), "backslash"),
        ("a: \"\\", (1, 5), "backslash"),
        ("a: *.conf", (1, 5), "quote a value"),
        ("[!x, a]", (1, 2), "starts with '!'"),
        ("a: 2024-13-01", (1, 4), "in quotes"),
        ("a: 1\n---\nb: 2", (3, 1), "top of the file"),
    ] {
        let error = load(text).unwrap_err();
        assert!(error.help.as_ref().is_some_and(|help| help.contains(advice)), "{text}: {error:?}");
        assert_eq!(error.origin.unwrap().line_and_column(), place, "{text}");
    }
}

#[test]
fn depth_and_expansion_are_limited() {
    let chain = |levels: usize, width: usize| -> String {
        let link = |level| format!("- &a{} [{}]\n", level + 1, format!("*a{level},").repeat(width));
        "- &a0 x\n".to_owned() + &(0..levels).map(link).collect::<String>()
    };
    assert!(load(&("[".repeat(MAX_NESTING) + &"]".repeat(MAX_NESTING))).is_ok());
    assert!(load(&"[".repeat(100_000)).unwrap_err().message.contains("nested more than"));
    assert!(load(&chain(300, 1)).unwrap_err().message.contains("nested more than"));
    assert!(load(&chain(9, 9)).unwrap_err().message.contains("aliases expand"));
}

#[test]
fn dumps_as_ansible_does() {
    let terse = Style { sort_keys: true, allow_unicode: true, ..Style::default() };
    let nice = Style { indent: Some(4), flow: Some(false), ..terse.clone() };
    let quoted = Style { scalar_style: Some('"'), explicit_start: true, explicit_end: true, ..terse.clone() };
    let mixed = r#"{z: [1, 1.0e+20, ~, "yes", "", "a: b", "é😀 x", "l1\nl2\n", "010", 2024-02-29],
        a: {b: {}, 2: []}, k: !!binary aGk=}"#;
    for (text, style, expected) in [
        (
            mixed,
            &terse,
            "a:\n  b: {}\n  2: []\nk: !!binary |\n  aGk=\nz: [1, 1.0e+20, null, 'yes', '', 'a: b', \
             \"é\\U0001F600 x\", 'l1\n\n    l2\n\n    ', '010', 2024-02-29]\n",
        ),
        ("{z: [1, x], a: {b: {}}}", &nice, "a:\n    b: {}\nz:\n- 1\n- x\n"),
        ("x", &terse, "x\n"),
        ("~", &nice, "null\n"),
        ("[1, a]", &quoted, "---\n- ! \"1\"\n- \"a\"\n...\n"),
        (r#""a\n\n""#, &Style { scalar_style: Some('|'), ..terse.clone() }, "|+\n  a\n\n...\n"),
    ] {
        assert_eq!(dump(&load(text).unwrap(), style).unwrap(), expected);
    }
}
