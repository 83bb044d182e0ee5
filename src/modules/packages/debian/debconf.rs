//! `debconf`.

use serde_json::Value as Json;

use super::field;
use crate::modules::framework::{
    Context, Declaration, Effects, Failure, Module, Result, choices, parameters, python_str,
};
use crate::modules::host::root::Root;
use crate::wire::{Diff, Fields, Outcome};

pub static MODULE: Module = Module {
    declaration: Declaration::new::<Args>(
        "debconf",
        Effects::Converges,
        "Answers a Debian package's question in advance, or lists its answers.",
    ),
    run,
};

const OMITTED: &str = "(password omitted)";

choices! {
    enum Kind {
        Boolean = "boolean", Error = "error", Multiselect = "multiselect", Note = "note", Password = "password",
        Seen = "seen", Select = "select", String = "string", Text = "text", Title = "title",
    }
}

parameters! {
    struct Args {
        /// The package.
        name | "pkg": String,
        /// The question, such as `tzdata/Areas`.
        question | "selection" | "setting": Option<String>,
        /// The question's type.
        vtype: Option<Kind>,
        /// The answer. For `multiselect` it may be a list.
        value | "answer": Option<Json>,
        /// Whether the question is still asked, with this answer as its default.
        unseen: bool = "false",
    }
}

struct Answer {
    question: String,
    value: String,
    is_seen: bool,
    is_secret: bool,
}

fn run(context: &Context) -> Result<Outcome> {
    let args: Args = context.arguments()?;
    let answers = answers(&super::super::root(context), &args.name)?;
    let shown = |it: &Answer| (it.question.clone(), Json::from(if it.is_secret { OMITTED } else { &it.value }));
    let all = Fields::from_iter(answers.iter().map(shown));
    let unchanged = Outcome::default().with("msg", "").with("current", all.clone());
    let (question, kind, value) = match (&args.question, args.vtype, &args.value) {
        (Some(question), Some(kind), Some(value)) => (question, kind, value),
        (None, None, None) => return Ok(unchanged),
        _ => return Err(Failure::new("parameters are required together: question, vtype, value")),
    };
    let (text, old) = (spell(kind, value), answers.iter().find(|answer| answer.question == *question));
    if old.is_some_and(|old| old.agrees(kind, value, &text)) {
        return Ok(unchanged);
    }
    if [&args.name, question].iter().any(|word| word.contains(char::is_whitespace)) || text.contains(['\n', '\r']) {
        return Err(Failure::new("name and question must be single words, and value must be a single line"));
    }
    if !context.check {
        let line = format!("{} {question} {kind} {text}\n", args.name);
        context.tool("debconf-set-selections")?.args(args.unseen.then_some("-u")).stdin(line.as_bytes()).succeed()?;
    }
    let current = Fields::from_iter([(question.clone(), if kind == Kind::Password { OMITTED } else { &text }.into())]);
    let previous = old.map_or_else(
        || all.into_iter().chain([(question.clone(), "".into())]).collect(),
        |old| Fields::from_iter([shown(old)]),
    );
    let after = previous.clone().into_iter().chain(current.clone()).collect();
    let diff = context.diff.then(|| Diff::Properties { before: previous.clone(), after });
    Ok(Outcome::new(true).with("msg", "").with("current", current).with("previous", previous).with_diffs(diff))
}

/// As debconf writes it.
fn spell(kind: Kind, value: &Json) -> String {
    match (kind, value) {
        (Kind::Boolean | Kind::Seen, _) => python_str(value).to_lowercase(),
        (Kind::Multiselect, Json::Array(items)) => sorted(items.iter().map(python_str)),
        _ => python_str(value),
    }
}

fn sorted(items: impl Iterator<Item = String>) -> String {
    let mut items: Vec<_> = items.collect();
    items.sort();
    items.join(", ")
}

impl Answer {
    fn agrees(&self, kind: Kind, value: &Json, text: &str) -> bool {
        match kind {
            Kind::Seen => self.is_seen == (text == "true"),
            Kind::Boolean => self.value.eq_ignore_ascii_case(text),
            Kind::Multiselect if value.is_array() => {
                sorted(self.value.split(',').map(|item| item.trim().into())) == text
            }
            _ => self.value == text.trim(),
        }
    }
}

/// From debconf's two databases. Only root can read the one with the passwords.
fn answers(root: &Root, package: &str) -> Result<Vec<Answer>> {
    if !root.has("/var/cache/debconf/config.dat") {
        return Err(Failure::new("debconf has no database at /var/cache/debconf/config.dat"));
    }
    let mut answers = Vec::new();
    for (file, is_secret) in [("config.dat", false), ("passwords.dat", true)] {
        let database = std::fs::read(root.path("/var/cache/debconf").join(file)).unwrap_or_default();
        let lists = |record: &str, name, item| {
            field(record, name).is_some_and(|list| list.split(',').any(|it| it.trim() == item))
        };
        for record in String::from_utf8_lossy(&database).split("\n\n").filter(|record| lists(record, "Owners", package))
        {
            let [question, value] = ["Name", "Value"].map(|name| field(record, name).unwrap_or_default().into());
            answers.push(Answer { question, value, is_seen: lists(record, "Flags", "seen"), is_secret });
        }
    }
    Ok(answers)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::super::scratch_system;

    #[test]
    fn answers_are_set_once_and_passwords_are_not_shown() {
        let mut scratch = scratch_system::new();
        let cases = [
            ("boolean", json!(true), "true"),
            ("string", json!(8080), "8080"),
            ("multiselect", json!(["b", "a"]), "a, b"),
            ("password", json!("secret"), "(password omitted)"),
        ];
        for (kind, value, expected) in cases {
            let question = format!("app/{kind}");
            let set = scratch
                .converge("debconf", json!({"name": "app", "question": question, "vtype": kind, "value": value}));
            let listed = scratch.succeed("debconf", json!({"name": "app"}));
            assert_eq!([&set.fields["current"][&question], &listed.fields["current"][&question]], [expected; 2]);
        }
        scratch.fail(
            "debconf",
            json!({"name": "app", "question": "app/x", "vtype": "string", "value": "a\nb c string d"}),
        );
    }
}
