//! The syntax tree. Nodes are shared, so cloning one is cheap.

use std::sync::Arc;

use crate::{Span, Str, Value};

#[derive(Debug, Clone)]
pub struct Body {
    pub attributes: Vec<Attribute>,
    pub blocks: Vec<Block>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Attribute {
    pub name: Name,
    pub value: Expr,
    /// A JSON property, which may yet turn out to be a block.
    pub from_json: bool,
}

#[derive(Debug, Clone)]
pub struct Block {
    pub kind: Name,
    pub labels: Vec<Name>,
    pub body: Arc<Body>,
    /// The type and labels.
    pub header: Span,
}

#[derive(Debug, Clone)]
pub struct Name {
    pub text: Str,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Expr {
    pub kind: Arc<ExprKind>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    /// A number, bool or null, or a string without interpolations.
    Literal(Value),
    /// A name and the attributes and literal indexes that follow it: `a.b[0]["c"]`.
    Reference(Traversal),
    /// Steps from any other expression: `f(x).b[0]`.
    Relative {
        source: Expr,
        steps: Vec<Step>,
    },
    /// An index that is not a literal: `a[i]`.
    Index {
        collection: Expr,
        key: Expr,
    },
    /// `source[*].a` or `source.*.a`. `each` is evaluated per element, which it calls `SplatItem`.
    Splat {
        source: Expr,
        each: Expr,
    },
    SplatItem,
    Tuple(Vec<Expr>),
    /// A key that was a bare word is a string `Literal`.
    Object(Vec<(Expr, Expr)>),
    Parenthesised(Expr),
    Unary {
        operator: UnaryOperator,
        operand: Expr,
    },
    Binary {
        operator: BinaryOperator,
        left: Expr,
        right: Expr,
    },
    Conditional {
        condition: Expr,
        if_true: Expr,
        if_false: Expr,
    },
    Call(Call),
    For(For),
    /// Parts joined as strings. Strip markers and heredoc indents are already applied, and
    /// `%{ if }` is a `Conditional` over two templates.
    Template(Vec<Expr>),
    /// `"${a}"`, which is `a` whatever its type.
    Interpolation(Expr),
    /// `%{ for }`: the tuple that the inner `For` yields, joined as strings.
    TemplateJoin(Expr),
    /// A JSON string: `text` where only constants are allowed, and `template` elsewhere.
    /// Faults in the template count only where it is evaluated.
    JsonString {
        text: Str,
        template: Result<Expr, crate::Diagnostics>,
    },
    /// Stands where the parser has reported a fault. It evaluates to an unknown.
    Invalid,
}

#[derive(Debug, Clone)]
pub struct Traversal {
    pub root: Name,
    pub steps: Vec<Step>,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub struct Step {
    pub kind: StepKind,
    pub span: Span,
}

#[derive(Debug, Clone)]
pub enum StepKind {
    Attribute(Str),
    Index(Value),
}

#[derive(Debug)]
pub struct Call {
    /// With its namespace, if any: `upper`, `core::upper`, `provider::time::rfc3339_parse`.
    pub name: Name,
    pub arguments: Vec<Expr>,
    /// The last argument is followed by `...`.
    pub expand_last: bool,
}

#[derive(Debug)]
pub struct For {
    pub key_name: Option<Str>,
    pub value_name: Str,
    pub collection: Expr,
    /// Present when the result is an object.
    pub key: Option<Expr>,
    pub value: Expr,
    /// The value is followed by `...`.
    pub group: bool,
    pub condition: Option<Expr>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum UnaryOperator {
    Not,
    Negate,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum BinaryOperator {
    Or,
    And,
    Equal,
    NotEqual,
    Less,
    LessOrEqual,
    Greater,
    GreaterOrEqual,
    Add,
    Subtract,
    Multiply,
    Divide,
    Modulo,
}
