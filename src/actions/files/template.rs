//! `template`.

use super::sources::{Shipment, locate};
use crate::actions::{Action, ActionError, Conduct, Invocation, TaskResult};
use crate::compat::encoding::Encoding;
use crate::data::{Diagnostic, Map, Marks, Result};
use crate::modules::files::copy::Placement;
use crate::modules::framework::{Declaration, Effects, Failure, parameters};
use crate::template::FileOptions;

pub static ACTION: Action = Action {
    declaration: &Declaration::new::<Args>(
        "template",
        Effects::Converges,
        "Renders a Jinja template into a file on the host. `mode: preserve` takes the template's mode.",
    ),
    free_form: None,
    conduct: Conduct::UPLOAD,
    run: |invocation| Box::pin(run(invocation)),
};

parameters! {
    struct Args {
        /// The template, looked for in `templates/` too.
        src: String,
        /// The encoding of the file that is written.
        output_encoding: String = "utf-8",
        /// What ends each line: `\n`, `\r` or `\r\n`.
        newline_sequence: String = "\\n",
        /// Whether the first newline after a block tag is removed.
        trim_blocks: bool = "true",
        /// Whether spaces and tabs before a block tag are removed from its line.
        lstrip_blocks: bool = "false",
        /// What opens a statement.
        block_start_string: String = "{%",
        /// What closes a statement.
        block_end_string: String = "%}",
        /// What opens an expression.
        variable_start_string: String = "{{",
        /// What closes an expression.
        variable_end_string: String = "}}",
        /// What opens a comment.
        comment_start_string: String = "{#",
        /// What closes a comment.
        comment_end_string: String = "#}",
    }
    + placement: Placement
}

async fn run(invocation: &Invocation<'_>) -> Result<TaskResult, ActionError> {
    if ["src", "dest"].iter().any(|&name| invocation.args.get(name).is_none_or(|value| !value.is_truthy())) {
        return Ok(Failure::new("src and dest are required").into());
    }
    let args: Args = invocation.arguments(ACTION.declaration)?;
    let source = locate(invocation, "templates", &args.src)?;
    let destination = invocation.args.get("dest").map(ToString::to_string);
    let options = FileOptions { overrides: args.syntax()?, name: args.src.clone(), destination };
    let text = invocation.templar.render_file(&source, &options, invocation.scope)?;
    let encoding = Encoding::named(if args.output_encoding.is_empty() { "utf-8" } else { &args.output_encoding });
    let bytes = encoding.and_then(|encoding| encoding.encode(&text.to_text()));
    let bytes = bytes.map_err(|error| Diagnostic::new(format!("cannot write {}: {error}", args.placement.dest)))?;
    Shipment::of_bytes(bytes, text.marks.contains(Marks::SECRET), Some(&source))?.deliver(invocation).await
}

impl Args {
    fn syntax(&self) -> Result<Map> {
        let newline = self.newline_sequence.replace("\\n", "\n").replace("\\r", "\r");
        if !matches!(&*newline, "\n" | "\r" | "\r\n") {
            return Err(Diagnostic::new(r"newline_sequence needs to be one of: \n, \r or \r\n"));
        }
        let texts = [
            ("newline_sequence", &newline),
            ("block_start_string", &self.block_start_string),
            ("block_end_string", &self.block_end_string),
            ("variable_start_string", &self.variable_start_string),
            ("variable_end_string", &self.variable_end_string),
            ("comment_start_string", &self.comment_start_string),
            ("comment_end_string", &self.comment_end_string),
        ];
        let syntax: Map = texts.into_iter().map(|(name, text)| (name, text.as_str())).collect();
        Ok(syntax.with("trim_blocks", self.trim_blocks).with("lstrip_blocks", self.lstrip_blocks))
    }
}
