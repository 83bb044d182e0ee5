//! A parsed template that borrows nothing.

use std::rc::Rc;
use std::sync::Arc;

use crate::template::runtime::Val;

pub type Name = Arc<str>;

pub enum Statement {
    Text(Val),
    Emit(Expr),
    If { condition: Expr, then: Vec<Statement>, otherwise: Vec<Statement> },
    For(Rc<ForLoop>),
    Set(Target, Expr),
    With(Vec<(Target, Expr)>, Vec<Statement>),
    Macro(Rc<Macro>),
    Block(Rc<Block>),
    Extends(Expr),
    Include { name: Expr, ignore_missing: bool, with_context: bool },
    Import { name: Expr, imported: Imported, with_context: bool },
    Do(Expr),
    Break,
    Continue,
}

pub struct ForLoop {
    pub target: Target,
    pub items: Expr,
    pub condition: Option<Expr>,
    pub recursive: bool,
    pub body: Vec<Statement>,
    pub otherwise: Vec<Statement>,
}

pub struct Macro {
    pub name: Name,
    pub parameters: Vec<(Name, Option<Expr>)>,
    /// Extra arguments are accepted only by a body that mentions `varargs` or `kwargs`.
    pub takes_varargs: bool,
    pub takes_kwargs: bool,
    pub body: Vec<Statement>,
}

pub struct Block {
    pub name: Name,
    pub scoped: bool,
    pub required: bool,
    pub body: Vec<Statement>,
}

pub enum Imported {
    Module(Name),
    /// Each name with its alias.
    Names(Vec<(Name, Name)>),
}

pub enum Target {
    Name(Name),
    Attribute(Expr, Name),
    Unpack(Vec<Target>),
}

pub struct Expr {
    /// In bytes from the start of the template.
    pub offset: u32,
    pub node: Box<Node>,
}

pub enum Node {
    Constant(Val),
    /// A string literal that Ansible renders as a template: in a condition, or as a lookup's term.
    Embedded(Arc<str>),
    Variable(Name),
    List(Vec<Expr>),
    Tuple(Vec<Expr>),
    Dict(Vec<(Expr, Expr)>),
    Attribute(Expr, Name),
    Item(Expr, Expr),
    Slice(Expr, [Option<Expr>; 3]),
    Not(Expr),
    Negate(Expr),
    And(Expr, Expr),
    Or(Expr, Expr),
    Arithmetic(Operator, Expr, Expr),
    Concat(Vec<Expr>),
    Compare(Expr, Vec<(Comparison, Expr)>),
    Conditional {
        condition: Expr,
        then: Expr,
        otherwise: Option<Expr>,
    },
    Filter(Name, Expr, Vec<Argument>),
    Test(Name, Expr, Vec<Argument>),
    Call(Expr, Vec<Argument>),
    /// The output of the body of a `set` or `filter` block.
    Capture(Vec<Statement>),
    /// The body of a `call` block.
    Caller(Rc<Macro>),
}

pub enum Argument {
    Positional(Expr),
    Named(Name, Expr),
    Spread(Expr),
    SpreadNamed(Expr),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Operator {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    In,
    NotIn,
}
