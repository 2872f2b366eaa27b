//! What may follow a term: attributes, indexes and splats.

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::{BinaryOperator, Expr, ExprKind, Step, StepKind, Traversal};

const STAR: Kind = Kind::Operator(BinaryOperator::Multiply);

enum Bracket {
    Splat,
    Key(Expr),
}

impl Parser<'_> {
    /// Applies everything that follows to `source`, which began at `first`.
    pub(super) fn traversals(&mut self, mut source: Expr, first: Token) -> Parsed<Expr> {
        let mut steps = vec![];
        while matches!(self.peek().kind, Kind::Dot | Kind::OpenBracket) {
            let open = self.advance();
            let kind = if open.kind == Kind::OpenBracket {
                match self.with_newlines_skipped(true, |parser| parser.bracket(open))? {
                    Bracket::Splat => {
                        let source = self.with_steps(source, &mut steps, first)?;
                        let item = self.splat_item(open);
                        let each = self.nested(|parser| parser.traversals(item, open))?;
                        ExprKind::Splat { source, each }
                    }
                    Bracket::Key(key) => {
                        if let ExprKind::Literal(value) = &*key.kind {
                            let kind = StepKind::Index(value.clone());
                            steps.push(Step { kind, span: self.span_from(open) });
                            continue;
                        }
                        let collection = self.with_steps(source, &mut steps, first)?;
                        ExprKind::Index { collection, key }
                    }
                }
            } else if self.eat(STAR) {
                let source = self.with_steps(source, &mut steps, first)?;
                ExprKind::Splat { source, each: self.attribute_splat(open)? }
            } else {
                steps.push(self.dotted_step(open)?);
                continue;
            };
            source = self.node(kind, first)?;
        }
        self.with_steps(source, &mut steps, first)
    }

    fn bracket(&mut self, open: Token) -> Parsed<Bracket> {
        let inside = if self.eat(STAR) { Bracket::Splat } else { Bracket::Key(self.expression()?) };
        self.close(open, Kind::CloseBracket, "Unclosed index", "\"]\"")?;
        Ok(inside)
    }

    fn splat_item(&self, open: Token) -> Expr {
        Expr::new(ExprKind::SplatItem, self.span_from(open))
    }

    /// `.*` takes only the dotted steps after it; a bracket applies to its whole result.
    fn attribute_splat(&mut self, open: Token) -> Parsed<Expr> {
        let item = self.splat_item(open);
        let mut steps = vec![];
        while self.at(Kind::Dot) {
            let dot = self.advance();
            if self.at(STAR) {
                let detail = "One \".*\" cannot follow another. Write \"[*]\" for both.";
                return Err(self.fault(self.peek(), "Nested splat", detail));
            }
            steps.push(self.dotted_step(dot)?);
        }
        self.with_steps(item, &mut steps, open)
    }

    fn dotted_step(&mut self, dot: Token) -> Parsed<Step> {
        let token = self.peek();
        let kind = if token.kind != Kind::Number {
            StepKind::Attribute(self.expect_name("Invalid attribute", "a name after the dot")?.text)
        } else if self.text_of(token).contains('.') {
            let detail = "Two indexes cannot be chained with dots. Use brackets, as in [0][1].";
            return Err(self.fault(token, "Invalid index", detail));
        } else {
            StepKind::Index(self.number()?)
        };
        Ok(Step { kind, span: self.span_from(dot) })
    }

    /// Moves the steps gathered so far into the tree.
    fn with_steps(&mut self, source: Expr, steps: &mut Vec<Step>, first: Token) -> Parsed<Expr> {
        let Some(last) = steps.last() else { return Ok(source) };
        let span = source.span.to(&last.span);
        let steps = std::mem::take(steps);
        let kind = if let ExprKind::Reference(Traversal { root, .. }) = &*source.kind {
            ExprKind::Reference(Traversal { root: root.clone(), steps, span: span.clone() })
        } else {
            self.grow(1, first)?;
            ExprKind::Relative { source, steps }
        };
        Ok(Expr::new(kind, span))
    }
}
