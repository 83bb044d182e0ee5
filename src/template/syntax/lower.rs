//! minijinja's statements as ours.

use std::rc::Rc;

use minijinja::machinery::{Span, ast};

use super::repair::Repaired;
use super::tree::{Argument, Block, Expr, ForLoop, Imported, Macro, Name, Node, Statement, Target};
use super::{Dialect, Extensions, Mode, SyntaxError};

pub type Lowered<T> = Result<T, SyntaxError>;

pub struct Lowering<'a> {
    pub source: &'a Repaired<'a>,
    /// What minijinja parsed.
    masked: &'a str,
    pub mode: Mode,
    pub dialect: &'a Dialect,
    extensions: Extensions,
    pub blocks: Vec<Rc<Block>>,
    pub state: State,
    /// Whether `varargs` and `kwargs` have been mentioned.
    pub mentioned: [bool; 2],
}

/// What depends on the enclosing nodes.
#[derive(Clone, Copy, Default)]
pub struct State {
    pub depth: usize,
    /// Under an `if`, an unknown filter is an error only once it is reached.
    pub conditional: bool,
    pub literal_backslashes: bool,
    pub embeds_templates: bool,
}

impl<'a> Lowering<'a> {
    pub(super) fn new(
        source: &'a Repaired,
        masked: &'a str,
        mode: Mode,
        dialect: &'a Dialect,
        extensions: Extensions,
    ) -> Self {
        let state = State { embeds_templates: mode == Mode::Condition, ..State::default() };
        Lowering { source, masked, mode, dialect, extensions, blocks: Vec::new(), state, mentioned: [false; 2] }
    }

    pub fn within<T>(&mut self, state: State, lower: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.state, state);
        let lowered = lower(self);
        self.state = outer;
        lowered
    }

    pub fn error(&self, message: impl Into<String>, span: Span) -> SyntaxError {
        SyntaxError::new(message, self.source.original_offset(span.start_offset as usize))
    }

    pub fn written(&self, span: Span) -> &'a str {
        self.source.text.get(span.start_offset as usize..span.end_offset as usize).unwrap_or_default()
    }

    pub fn body(&mut self, statements: &[ast::Stmt]) -> Lowered<Vec<Statement>> {
        let mut body = Vec::with_capacity(statements.len());
        for statement in statements {
            match statement {
                ast::Stmt::Template(template) => body.extend(self.body(&template.children)?),
                ast::Stmt::EmitRaw(raw) => body.extend(self.text(raw.raw)),
                // Ansible never escapes by itself.
                ast::Stmt::AutoEscape(block) => body.extend(self.body(&block.body)?),
                statement => body.push(self.statement(statement)?),
            }
        }
        Ok(body)
    }

    fn statement(&mut self, statement: &ast::Stmt) -> Lowered<Statement> {
        use ast::Stmt;
        let Extensions { do_statement, loop_controls } = self.extensions;
        Ok(match statement {
            Stmt::Template(_) | Stmt::EmitRaw(_) | Stmt::AutoEscape(_) => {
                unreachable!("these are spliced into the body")
            }
            Stmt::EmitExpr(emit) => self.emit(&emit.expr)?,
            Stmt::IfCond(branch) => self.within(State { conditional: true, ..self.state }, |this| {
                let condition = this.expression(&branch.expr)?;
                let (then, otherwise) = (this.body(&branch.true_body)?, this.body(&branch.false_body)?);
                Ok(Statement::If { condition, then, otherwise })
            })?,
            Stmt::ForLoop(each) => Statement::For(Rc::new(ForLoop {
                target: self.target(&each.target)?,
                items: self.expression(&each.iter)?,
                condition: self.optional(&each.filter_expr)?,
                recursive: each.recursive,
                body: self.body(&each.body)?,
                otherwise: self.body(&each.else_body)?,
            })),
            Stmt::Set(set) => Statement::Set(self.target(&set.target)?, self.expression(&set.expr)?),
            Stmt::SetBlock(set) => {
                Statement::Set(self.target(&set.target)?, self.capture(set.filter.as_ref(), &set.body, set.span())?)
            }
            Stmt::FilterBlock(block) => {
                Statement::Emit(self.capture(Some(&block.filter), &block.body, block.span())?)
            }
            Stmt::WithBlock(with) => {
                let pairs = with.assignments.iter().map(|(to, from)| Ok((self.target(to)?, self.expression(from)?)));
                Statement::With(pairs.collect::<Lowered<_>>()?, self.body(&with.body)?)
            }
            Stmt::Macro(definition) => Statement::Macro(self.definition(definition)?),
            Stmt::CallBlock(block) => {
                let mut arguments = self.arguments(&block.call.args)?;
                let caller = Node::Caller(self.definition(&block.macro_decl)?);
                arguments.push(Argument::Named("caller".into(), self.node(caller, block.span())));
                let call = Node::Call(self.expression(&block.call.expr)?, arguments);
                Statement::Emit(self.node(call, block.call_expr_span))
            }
            Stmt::Block(block) => self.block(block)?,
            Stmt::Extends(extends) => Statement::Extends(self.expression(&extends.name)?),
            Stmt::Include(include) => Statement::Include {
                name: self.expression(&include.name)?,
                ignore_missing: include.ignore_missing,
                with_context: !self.ends_with_context(include.span(), "without"),
            },
            Stmt::Import(import) => {
                self.import(&import.expr, Imported::Module(self.name(&import.name)?), import.span())?
            }
            Stmt::FromImport(from) => {
                let names = from.names.iter();
                let names =
                    names.map(|(name, alias)| Ok((self.name(name)?, self.name(alias.as_ref().unwrap_or(name))?)));
                self.import(&from.expr, Imported::Names(names.collect::<Lowered<_>>()?), from.span())?
            }
            Stmt::Do(statement) if do_statement => {
                let call = self.call(&statement.call)?;
                Statement::Do(self.node(call, statement.span()))
            }
            Stmt::Break(_) if loop_controls => Statement::Break,
            Stmt::Continue(_) if loop_controls => Statement::Continue,
            Stmt::Do(statement) => return Err(self.needs_extension("do", "do", statement.span())),
            Stmt::Break(statement) => return Err(self.needs_extension("break", "loopcontrols", statement.span())),
            Stmt::Continue(statement) => {
                return Err(self.needs_extension("continue", "loopcontrols", statement.span()));
            }
        })
    }

    /// `raw` is a slice of the masked text, and the same slice of the source still has its backslashes.
    fn text(&self, raw: &str) -> Option<Statement> {
        let start = raw.as_ptr().addr().wrapping_sub(self.masked.as_ptr().addr());
        let (before, rest) = self.source.text.split_at_checked(start).unwrap_or(("", raw));
        let kept = self.dialect.lost_in_raw(before, rest, raw.is_empty()).unwrap_or_default();
        let text = self.dialect.normalize_newlines(&[kept, rest.get(..raw.len())?].concat());
        (!text.is_empty()).then(|| Statement::Text(text.into()))
    }

    fn emit(&mut self, expression: &ast::Expr) -> Lowered<Statement> {
        let state = State { literal_backslashes: self.mode == Mode::Inline, ..self.state };
        self.within(state, |this| this.expression(expression)).map(Statement::Emit)
    }

    /// A block's output, through a chain of filters whose innermost has no subject.
    fn capture(&mut self, filters: Option<&ast::Expr>, body: &[ast::Stmt], span: Span) -> Lowered<Expr> {
        let node = match filters {
            Some(ast::Expr::Filter(filter)) => {
                let subject = self.capture(filter.expr.as_ref(), body, span)?;
                self.filter(filter, subject)?
            }
            _ => Node::Capture(self.body(body)?),
        };
        Ok(self.node(node, span))
    }

    fn definition(&mut self, definition: &ast::Macro) -> Lowered<Rc<Macro>> {
        let first_default = definition.args.len() - definition.defaults.len();
        let mut parameters = Vec::new();
        for (index, name) in definition.args.iter().enumerate() {
            let default = index.checked_sub(first_default).map(|index| self.expression(&definition.defaults[index]));
            parameters.push((self.name(name)?, default.transpose()?));
        }
        let outer = std::mem::take(&mut self.mentioned);
        let body = self.body(&definition.body)?;
        let [takes_varargs, takes_kwargs] = std::mem::replace(&mut self.mentioned, outer);
        Ok(Rc::new(Macro { name: definition.name.into(), parameters, takes_varargs, takes_kwargs, body }))
    }

    fn block(&mut self, block: &ast::Spanned<ast::Block>) -> Lowered<Statement> {
        // minijinja reads `scoped` and drops it.
        let scoped =
            self.written(block.span()).split_whitespace().nth(2).is_some_and(|word| word.starts_with("scoped"));
        let body = self.body(&block.body)?;
        let block = Rc::new(Block { name: block.name.into(), scoped, required: block.required, body });
        self.blocks.push(block.clone());
        Ok(Statement::Block(block))
    }

    fn import(&mut self, name: &ast::Expr, imported: Imported, span: Span) -> Lowered<Statement> {
        Ok(Statement::Import {
            name: self.expression(name)?,
            imported,
            with_context: self.ends_with_context(span, "with"),
        })
    }

    /// minijinja reads `with context` and `without context`, and drops them.
    fn ends_with_context(&self, span: Span, word: &str) -> bool {
        self.written(span).trim_end().strip_suffix("context").is_some_and(|rest| rest.trim_end().ends_with(word))
    }

    fn name(&self, expression: &ast::Expr) -> Lowered<Name> {
        match expression {
            ast::Expr::Var(variable) => Ok(variable.id.into()),
            other => Err(self.error("expected a name", other.span())),
        }
    }

    fn target(&mut self, target: &ast::Expr) -> Lowered<Target> {
        Ok(match target {
            ast::Expr::GetAttr(attribute) => {
                Target::Attribute(self.expression(&attribute.expr)?, attribute.name.into())
            }
            ast::Expr::List(list) => {
                Target::Unpack(list.items.iter().map(|item| self.target(item)).collect::<Lowered<_>>()?)
            }
            other => Target::Name(self.name(other)?),
        })
    }

    fn needs_extension(&self, tag: &str, extension: &str, span: Span) -> SyntaxError {
        let mut error = self.error(format!("Encountered unknown tag '{tag}'."), span);
        error.diagnostic.help = Some(format!("add jinja2.ext.{extension} to the jinja2_extensions setting"));
        error
    }
}
