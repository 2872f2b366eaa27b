//! Native expressions: operators, literals, calls, collections and `for`.

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::{BinaryOperator, Call, Expr, ExprKind, For, Name, Traversal, UnaryOperator};
use crate::{Number, Str, Type, Value};

const INVALID_FOR: &str = "Invalid \"for\" expression";

impl Parser<'_> {
    pub(super) fn whole_expression(mut self) -> Parsed<Expr> {
        self.with_newlines_skipped(true, |parser| {
            let expr = parser.expression()?;
            parser.expect(Kind::End, "Extra text after the expression", "nothing more")?;
            Ok(expr)
        })
    }

    pub(super) fn expression(&mut self) -> Parsed<Expr> {
        self.nested(Self::conditional)
    }

    /// A loop reads the arms of a chain, so that they do not count as nesting.
    fn conditional(&mut self) -> Parsed<Expr> {
        let mut arms = vec![];
        let mut first = self.peek();
        let mut last = self.binary(0)?;
        while self.eat(Kind::Question) {
            let if_true = self.expression()?;
            self.expect(Kind::Colon, "Incomplete conditional", "\":\" and the result if false")?;
            arms.push((first, last, if_true));
            first = self.peek();
            last = self.nested(|parser| parser.binary(0))?;
        }
        arms.into_iter().try_rfold(last, |if_false, (first, condition, if_true)| {
            self.node(ExprKind::Conditional { condition, if_true, if_false }, first)
        })
    }

    fn binary(&mut self, weakest: u8) -> Parsed<Expr> {
        let first = self.peek();
        let mut left = self.unary()?;
        while let Kind::Operator(operator) = self.peek().kind
            && precedence(operator) >= weakest
        {
            self.advance();
            let right = self.nested(|parser| parser.binary(precedence(operator) + 1))?;
            left = self.node(ExprKind::Binary { operator, left, right }, first)?;
        }
        Ok(left)
    }

    fn unary(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let operator = match first.kind {
            Kind::Bang => UnaryOperator::Not,
            Kind::Operator(BinaryOperator::Subtract) => UnaryOperator::Negate,
            _ => return self.term().and_then(|term| self.traversals(term, first)),
        };
        self.advance();
        let operand = self.nested(Self::unary)?;
        self.node(ExprKind::Unary { operator, operand }, first)
    }

    fn term(&mut self) -> Parsed<Expr> {
        let first = self.peek();
        let kind = match first.kind {
            Kind::Number => self.number().map(ExprKind::Literal),
            Kind::Name => self.named(),
            Kind::OpenQuote | Kind::OpenHeredoc => self.string(),
            Kind::OpenParenthesis => self.with_newlines_skipped(true, Self::parenthesised),
            Kind::OpenBracket | Kind::OpenBrace => {
                self.with_newlines_skipped(true, Self::collection)
            }
            _ => Err(self.unexpected("Invalid expression", "a value")),
        };
        self.node(kind?, first)
    }

    pub(super) fn number(&mut self) -> Parsed<Value> {
        let token = self.advance();
        Number::parse(self.text_of(token)).map(Value::number).map_err(|error| {
            self.fault(token, "Invalid number", format!("This number cannot be read: {error}."))
        })
    }

    fn named(&mut self) -> Parsed<ExprKind> {
        let root = self.expect_name("Invalid expression", "a name")?;
        if self.at(Kind::OpenParenthesis) || self.at(Kind::DoubleColon) {
            return self.call(root);
        }
        Ok(match &*root.text {
            "true" => ExprKind::Literal(Value::bool(true)),
            "false" => ExprKind::Literal(Value::bool(false)),
            "null" => ExprKind::Literal(Value::null(Type::Dynamic)),
            _ => ExprKind::Reference(Traversal { span: root.span.clone(), root, steps: vec![] }),
        })
    }

    fn call(&mut self, root: Name) -> Parsed<ExprKind> {
        const INVALID: &str = "Invalid function call";
        let (mut text, mut span) = (root.text.to_string(), root.span);
        while self.eat(Kind::DoubleColon) {
            let part = self.expect_name(INVALID, "a name after \"::\"")?;
            text.extend(["::", &part.text]);
            span = span.to(&part.span);
        }
        let open =
            self.expect(Kind::OpenParenthesis, INVALID, "\"(\" after the function's name")?;
        self.with_newlines_skipped(true, |parser| {
            let arguments = parser.items(Kind::CloseParenthesis)?;
            let expand_last = parser.eat(Kind::Ellipsis);
            let expected = if expand_last { "\")\" after \"...\"" } else { "\",\" or \")\"" };
            parser.close(open, Kind::CloseParenthesis, INVALID, expected)?;
            let name = Name { text: text.into(), span };
            Ok(ExprKind::Call(Call { name, arguments, expand_last }))
        })
    }

    /// Expressions with commas between them, and perhaps after them.
    fn items(&mut self, closer: Kind) -> Parsed<Vec<Expr>> {
        let mut items = vec![];
        while !self.at(closer) && !self.at(Kind::End) {
            items.push(self.expression()?);
            if !self.eat(Kind::Comma) {
                break;
            }
        }
        Ok(items)
    }

    fn parenthesised(&mut self) -> Parsed<ExprKind> {
        let open = self.advance();
        let inner = self.expression()?;
        self.close(open, Kind::CloseParenthesis, "Unclosed parenthesis", "\")\"")?;
        Ok(ExprKind::Parenthesised(inner))
    }

    fn collection(&mut self) -> Parsed<ExprKind> {
        let open = self.advance();
        if self.eat_keyword("for") {
            return self.for_expression(open);
        }
        if open.kind == Kind::OpenBrace {
            return self.with_newlines_skipped(false, |parser| parser.object(open));
        }
        let items = self.items(Kind::CloseBracket)?;
        self.close(open, Kind::CloseBracket, "Missing comma or bracket", "\",\" or \"]\"")?;
        Ok(ExprKind::Tuple(items))
    }

    fn object(&mut self, open: Token) -> Parsed<ExprKind> {
        let mut entries = vec![];
        self.skip_newlines();
        while !self.at(Kind::CloseBrace) && !self.at(Kind::End) {
            let key = self.object_key()?;
            if !self.eat(Kind::Colon) {
                self.expect(Kind::Equals, "Invalid object entry", "\"=\" after the key")?;
            }
            entries.push((key, self.expression()?));
            if !self.eat(Kind::Comma) && !self.at(Kind::Newline) {
                break;
            }
            self.skip_newlines();
        }
        self.close(open, Kind::CloseBrace, "Missing comma or brace", "\",\", a new line or \"}\"")?;
        Ok(ExprKind::Object(entries))
    }

    fn object_key(&mut self) -> Parsed<Expr> {
        let (first, position) = (self.peek(), self.next);
        let key = self.expression()?;
        if first.kind == Kind::Name && self.next == position + 1 {
            return Ok(Expr::new(ExprKind::Literal(Value::string(self.text_of(first))), key.span));
        }
        Ok(key)
    }

    /// What follows the word `for`: `key, value in collection`.
    pub(super) fn for_header(&mut self) -> Parsed<ForHeader> {
        let mut key_name = None;
        let mut value_name = self.expect_name(INVALID_FOR, "a variable name after \"for\"")?.text;
        if self.eat(Kind::Comma) {
            key_name = Some(value_name);
            value_name = self.expect_name(INVALID_FOR, "a second variable name")?.text;
        }
        if !self.eat_keyword("in") {
            return Err(self.unexpected(INVALID_FOR, "\"in\""));
        }
        Ok(ForHeader { key_name, value_name, collection: self.expression()? })
    }

    fn for_expression(&mut self, open: Token) -> Parsed<ExprKind> {
        let header = self.for_header()?;
        self.expect(Kind::Colon, INVALID_FOR, "\":\" after the collection")?;
        let mut result = header.yielding(self.expression()?);
        let (closer, expected) = if open.kind == Kind::OpenBrace {
            self.expect(Kind::Arrow, INVALID_FOR, "\"=>\", as braces make an object")?;
            result.key = Some(std::mem::replace(&mut result.value, self.expression()?));
            result.group = self.eat(Kind::Ellipsis);
            (Kind::CloseBrace, "\"}\"")
        } else {
            (Kind::CloseBracket, "\"]\"")
        };
        if self.eat_keyword("if") {
            result.condition = Some(self.expression()?);
        }
        self.close(open, closer, INVALID_FOR, expected)?;
        Ok(ExprKind::For(result))
    }
}

pub(super) struct ForHeader {
    key_name: Option<Str>,
    value_name: Str,
    collection: Expr,
}

impl ForHeader {
    pub fn yielding(self, value: Expr) -> For {
        let Self { key_name, value_name, collection } = self;
        For { key_name, value_name, collection, key: None, value, group: false, condition: None }
    }
}

fn precedence(operator: BinaryOperator) -> u8 {
    use BinaryOperator::*;
    match operator {
        Or => 0,
        And => 1,
        Equal | NotEqual => 2,
        Less | LessOrEqual | Greater | GreaterOrEqual => 3,
        Add | Subtract => 4,
        Multiply | Divide | Modulo => 5,
    }
}
