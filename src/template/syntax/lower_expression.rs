//! minijinja's expressions as ours.

use minijinja::machinery::{Span, ast};
use minijinja::value::ValueKind;
use num_bigint::BigInt;

use super::SyntaxError;
use super::literal::{quoted_parts, unescape};
use super::lower::{Lowered, Lowering, State};
use super::tree::{Argument, Comparison, Expr, Node, Operator};
use crate::data::Diagnostic;
use crate::template::PluginKind;
use crate::template::runtime::{Text, Val};
use crate::template::{filters, predicates};

/// minijinja limits nested brackets but not a chain such as `a + b + ...`, which is as deep as it is long.
const MAX_DEPTH: usize = 1000;

impl Lowering<'_> {
    pub fn node(&self, node: Node, span: Span) -> Expr {
        Expr { offset: self.source.original_offset(span.start_offset as usize) as u32, node: node.into() }
    }

    pub fn expression(&mut self, expression: &ast::Expr) -> Lowered<Expr> {
        if self.state.depth >= MAX_DEPTH {
            return Err(
                self.error(format!("an expression may chain at most {MAX_DEPTH} operations"), expression.span())
            );
        }
        let node = self.within(State { depth: self.state.depth + 1, ..self.state }, |this| this.lower(expression))?;
        let mut lowered = self.node(node, expression.span());
        // minijinja starts the span of a comparison at the token before it.
        if let Node::Compare(first, _) | Node::Conditional { then: first, .. } = &*lowered.node {
            lowered.offset = first.offset;
        }
        Ok(lowered)
    }

    pub fn optional(&mut self, expression: &Option<ast::Expr>) -> Lowered<Option<Expr>> {
        expression.as_ref().map(|expression| self.expression(expression)).transpose()
    }

    fn expressions(&mut self, expressions: &[ast::Expr]) -> Lowered<Vec<Expr>> {
        expressions.iter().map(|expression| self.expression(expression)).collect()
    }

    fn lower(&mut self, expression: &ast::Expr) -> Lowered<Node> {
        use ast::Expr as E;
        Ok(match expression {
            E::Const(constant) => self.constant(constant)?,
            E::Var(variable) => {
                if let Some(index) = ["varargs", "kwargs"].iter().position(|name| *name == variable.id) {
                    self.mentioned[index] = true;
                }
                Node::Variable(variable.id.into())
            }
            E::List(list) => Node::List(self.expressions(&list.items)?),
            E::Tuple(tuple) => Node::Tuple(self.expressions(&tuple.items)?),
            E::Map(map) => {
                Node::Dict(self.expressions(&map.keys)?.into_iter().zip(self.expressions(&map.values)?).collect())
            }
            E::GetAttr(attribute) => Node::Attribute(self.expression(&attribute.expr)?, attribute.name.into()),
            E::GetItem(item) => Node::Item(self.expression(&item.expr)?, self.expression(&item.subscript_expr)?),
            E::Slice(slice) => {
                let bounds = [self.optional(&slice.start)?, self.optional(&slice.stop)?, self.optional(&slice.step)?];
                Node::Slice(self.expression(&slice.expr)?, bounds)
            }
            E::UnaryOp(unary) => match unary.op {
                ast::UnaryOpKind::Not => Node::Not(self.expression(&unary.expr)?),
                ast::UnaryOpKind::Neg => Node::Negate(self.expression(&unary.expr)?),
            },
            E::BinOp(binary) => self.binary(binary)?,
            E::Compare(chain) => {
                let links = chain.ops.iter().map(|link| Ok((comparison(link.op), self.expression(&link.expr)?)));
                let links = links.collect::<Lowered<_>>()?;
                Node::Compare(self.expression(&chain.expr)?, links)
            }
            E::IfExpr(choice) => self.within(State { conditional: true, ..self.state }, |this| {
                let (then, condition) = (this.expression(&choice.true_expr)?, this.expression(&choice.test_expr)?);
                Ok(Node::Conditional { condition, then, otherwise: this.optional(&choice.false_expr)? })
            })?,
            E::Filter(filter) => {
                let subject = self.optional(&filter.expr)?.ok_or(self.error("expected a value", filter.span()))?;
                self.filter(filter, subject)?
            }
            E::Test(test) => {
                self.require(
                    predicates::TESTS.find(test.name).err().filter(|_| !PluginKind::Test.has_plugin(test.name)),
                    test.span(),
                )?;
                Node::Test(test.name.into(), self.expression(&test.expr)?, self.arguments(&test.args)?)
            }
            E::Call(call) => self.call(call)?,
        })
    }

    pub fn filter(&mut self, filter: &ast::Spanned<ast::Filter>, subject: Expr) -> Lowered<Node> {
        self.require(
            filters::FILTERS.find(filter.name).err().filter(|_| !PluginKind::Filter.has_plugin(filter.name)),
            filter.span(),
        )?;
        Ok(Node::Filter(filter.name.into(), subject, self.arguments(&filter.args)?))
    }

    fn require(&self, unknown: Option<Diagnostic>, span: Span) -> Lowered<()> {
        match unknown {
            Some(diagnostic) if !self.state.conditional => Err(SyntaxError { diagnostic, ..self.error("", span) }),
            _ => Ok(()),
        }
    }

    pub fn call(&mut self, call: &ast::Call) -> Lowered<Node> {
        let is_lookup = matches!(&call.expr, ast::Expr::Var(name) if matches!(name.id, "lookup" | "query" | "q"));
        let mut arguments = self.arguments(&call.args)?;
        for argument in arguments.iter_mut().filter(|_| is_lookup) {
            if let Argument::Positional(term) = argument {
                self.embed(term);
            }
        }
        Ok(Node::Call(self.expression(&call.expr)?, arguments))
    }

    fn embed(&self, term: &mut Expr) {
        match &mut *term.node {
            Node::Constant(Val::Str(text)) if self.dialect.occurs_in(text) => {
                *term.node = Node::Embedded(text.text.clone());
            }
            Node::List(items) | Node::Tuple(items) => items.iter_mut().for_each(|item| self.embed(item)),
            Node::Dict(entries) => entries.iter_mut().for_each(|(_, value)| self.embed(value)),
            _ => {}
        }
    }

    pub fn arguments(&mut self, arguments: &[ast::CallArg]) -> Lowered<Vec<Argument>> {
        let lower = |argument: &ast::CallArg| {
            Ok(match argument {
                ast::CallArg::Pos(value) => Argument::Positional(self.expression(value)?),
                ast::CallArg::Kwarg(name, value) => Argument::Named((*name).into(), self.expression(value)?),
                ast::CallArg::PosSplat(values) => Argument::Spread(self.expression(values)?),
                ast::CallArg::KwargSplat(values) => Argument::SpreadNamed(self.expression(values)?),
            })
        };
        arguments.iter().map(lower).collect()
    }

    fn constant(&self, constant: &ast::Spanned<ast::Const>) -> Lowered<Node> {
        let value = &constant.value;
        Ok(Node::Constant(match value.kind() {
            ValueKind::String => return self.string(constant.span()),
            ValueKind::Bool => value.is_true().into(),
            ValueKind::Number if value.is_integer() => value.to_string().parse::<BigInt>().ok().into(),
            ValueKind::Number => f64::try_from(value.clone()).ok().into(),
            _ => Val::None,
        }))
    }

    fn string(&self, span: Span) -> Lowered<Node> {
        let mut text = String::new();
        for part in quoted_parts(self.written(span)) {
            let part = self.dialect.normalize_newlines(part);
            let read = if self.state.literal_backslashes { Ok(part) } else { unescape(&part) };
            text += &read.map_err(|message| self.error(message, span))?;
        }
        Ok(if self.state.embeds_templates && self.dialect.occurs_in(&text) {
            Node::Embedded(text.into())
        } else {
            Node::Constant(Val::Str(Text::literal(text)))
        })
    }

    fn binary(&mut self, binary: &ast::BinOp) -> Lowered<Node> {
        use ast::BinOpKind as B;
        let (left, right) = (self.expression(&binary.left)?, self.expression(&binary.right)?);
        let compare = |how, left, right| Node::Compare(left, vec![(how, right)]);
        Ok(match binary.op {
            B::ScAnd => Node::And(left, right),
            B::ScOr => Node::Or(left, right),
            B::Add => Node::Arithmetic(Operator::Add, left, right),
            B::Sub => Node::Arithmetic(Operator::Subtract, left, right),
            B::Mul => Node::Arithmetic(Operator::Multiply, left, right),
            B::Div => Node::Arithmetic(Operator::Divide, left, right),
            B::FloorDiv => Node::Arithmetic(Operator::FloorDivide, left, right),
            B::Rem => Node::Arithmetic(Operator::Remainder, left, right),
            B::Pow => Node::Arithmetic(Operator::Power, left, right),
            B::Eq => compare(Comparison::Equal, left, right),
            B::Ne => compare(Comparison::NotEqual, left, right),
            B::Lt => compare(Comparison::Less, left, right),
            B::Lte => compare(Comparison::LessOrEqual, left, right),
            B::Gt => compare(Comparison::Greater, left, right),
            B::Gte => compare(Comparison::GreaterOrEqual, left, right),
            B::In => compare(Comparison::In, left, right),
            B::Concat => concat(left, right),
        })
    }
}

/// One node for a whole chain, so that the text is built once.
fn concat(mut left: Expr, right: Expr) -> Node {
    if let Node::Concat(parts) = &mut *left.node {
        parts.push(right);
        return *left.node;
    }
    Node::Concat(vec![left, right])
}

fn comparison(kind: ast::CompareOpKind) -> Comparison {
    use ast::CompareOpKind as C;
    match kind {
        C::Eq => Comparison::Equal,
        C::Ne => Comparison::NotEqual,
        C::Lt => Comparison::Less,
        C::Lte => Comparison::LessOrEqual,
        C::Gt => Comparison::Greater,
        C::Gte => Comparison::GreaterOrEqual,
        C::In => Comparison::In,
        C::NotIn => Comparison::NotIn,
    }
}
