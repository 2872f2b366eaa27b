//! Native files and blocks, and finding the next item after a fault.

use std::sync::Arc;

use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser};
use super::{Attribute, Block, Body, Expr, ExprKind, MAX_FAULTS, Name};
use crate::{Diagnostic, Diagnostics};

impl Parser<'_> {
    pub(super) fn file(mut self, diagnostics: &mut Diagnostics) -> Body {
        let mut faults = Diagnostics::new();
        let mut body = Body::empty(self.span(0..self.text.len()));
        // One comment would swallow such a file, which would then seem to declare nothing.
        if let Some(at) = self.text.trim_end().find('\r').filter(|_| !self.text.contains('\n')) {
            let detail = "Its lines end in a carriage return alone. Save it with LF or CRLF.";
            let fault = Diagnostic::error("Unsupported line ends", detail);
            diagnostics.push(fault.at(&self.span(at..at + 1)));
            return body;
        }
        self.body_items(&mut body, &mut faults);
        while self.at(Kind::CloseBrace) {
            // After a fault, a brace is more likely left over from it than a fault of its own.
            let brace = self.advance();
            if faults.is_empty() {
                faults.push(self.fault(brace, "Unexpected brace", "No block is open here."));
            }
            self.body_items(&mut body, &mut faults);
        }
        body.drop_repeated_attributes(&mut faults);
        faults.truncate(MAX_FAULTS);
        diagnostics.extend(faults);
        body
    }

    /// Reads up to a closing brace or the end.
    fn body_items(&mut self, body: &mut Body, faults: &mut Diagnostics) {
        loop {
            if faults.len() >= MAX_FAULTS {
                self.next = self.tokens.len() - 1;
            }
            self.skip_newlines();
            if self.at(Kind::CloseBrace) || self.at(Kind::End) {
                return;
            }
            let start = self.next;
            if let Err(fault) = self.body_item(body, faults) {
                faults.push(fault);
                // Past the deepest block, every further one would be the same fault again.
                let last = self.tokens.len() - 1;
                self.next = if self.is_deepest() { last } else { self.end_of_faulty_item(start) };
            }
        }
    }

    fn body_item(&mut self, body: &mut Body, faults: &mut Diagnostics) -> Parsed<()> {
        let name = self.expect_name("Invalid argument or block", "an unquoted name")?;
        let expected = if self.at(Kind::Equals) {
            self.attribute(name, body)?;
            "a new line after the argument"
        } else {
            body.blocks.push(self.nested(|parser| parser.block(name, faults))?);
            "a new line after the block"
        };
        if !self.at(Kind::End) {
            self.expect(Kind::Newline, "Missing line break", expected)?;
        }
        Ok(())
    }

    /// An attribute is kept even if its value is faulty, so that nothing reports it missing.
    fn attribute(&mut self, name: Name, body: &mut Body) -> Parsed<()> {
        self.advance();
        let parsed = self.expression();
        let value =
            parsed.clone().unwrap_or_else(|_| Expr::new(ExprKind::Invalid, name.span.clone()));
        body.attributes.push(Attribute { name, value, from_json: false });
        parsed.map(drop)
    }

    fn block(&mut self, kind: Name, faults: &mut Diagnostics) -> Parsed<Block> {
        const INVALID: &str = "Invalid argument or block";
        let mut labels = vec![];
        while !self.at(Kind::OpenBrace) {
            labels.push(match self.peek().kind {
                Kind::OpenQuote => self.quoted_label()?,
                _ if labels.is_empty() => {
                    self.expect_name(INVALID, "\"=\" to set an argument or \"{\" to open a block")?
                }
                _ => self.expect_name(INVALID, "\"{\" on the same line to open the block")?,
            });
        }
        let header = kind.span.to(&labels.last().unwrap_or(&kind).span);
        let open = self.advance();
        let mut body = Body::empty(self.span(open.range()));
        if matches!(self.peek().kind, Kind::Newline | Kind::CloseBrace | Kind::End) {
            let faults_before = faults.len();
            self.body_items(&mut body, faults);
            if !self.eat(Kind::CloseBrace) && faults.len() == faults_before {
                let detail = "The block that opens here must be closed by \"}\".";
                faults.push(self.fault(open, "Unclosed block", detail));
            }
            body.drop_repeated_attributes(faults);
        } else {
            self.one_line_body(open, &mut body)?;
        }
        body.span = self.span_from(open);
        Ok(Block { kind, labels, body: Arc::new(body), header })
    }

    fn one_line_body(&mut self, open: Token, body: &mut Body) -> Parsed<()> {
        const INVALID: &str = "Invalid one-line block";
        let name = self.expect_name(INVALID, "an argument's name")?;
        if !self.at(Kind::Equals) {
            return Err(self.unexpected(INVALID, "\"=\", as such a block holds just one argument"));
        }
        self.attribute(name, body)?;
        self.close(
            open,
            Kind::CloseBrace,
            INVALID,
            "\"}\", as such a block holds just one argument",
        )
    }

    fn quoted_label(&mut self) -> Parsed<Name> {
        let open = self.peek();
        let kind = self.nested(Self::string)?;
        let span = self.span_from(open);
        if let ExprKind::Literal(value) = kind
            && let Some(text) = value.as_str()
        {
            return Ok(Name { text: text.into(), span });
        }
        Err(Diagnostic::error("Invalid block label", "A label cannot be a template.").at(&span))
    }

    /// Where the item that began at token `start` ends: at the first line break past the fault
    /// that is outside all brackets or, as one may be missing, before a line that looks new.
    fn end_of_faulty_item(&self, start: usize) -> usize {
        let mut brackets = Brackets::default();
        let indent = self.indent(start);
        for (position, token) in self.tokens.iter().enumerate().skip(start) {
            let ends = match token.kind {
                // A brace that opens the next line belongs to this item.
                Kind::Newline if self.tokens[position + 1].kind == Kind::OpenBrace => false,
                Kind::Newline => brackets.is_empty() || self.starts_item(position + 1, indent),
                Kind::CloseBrace => {
                    brackets.braces == 0 && self.tokens[position - 1].kind == Kind::Newline
                }
                _ => false,
            };
            if ends && position + 1 >= self.next && position > start {
                return position;
            }
            brackets.pass(token.kind);
        }
        self.tokens.len() - 1
    }

    fn starts_item(&self, position: usize, indent: usize) -> bool {
        let [name, next, ..] = self.tokens[position..] else { return false };
        name.kind == Kind::Name
            && matches!(next.kind, Kind::Equals | Kind::OpenQuote | Kind::OpenBrace)
            && self.indent(position) <= indent
    }

    fn indent(&self, position: usize) -> usize {
        let before = self.text[..self.tokens[position].start].bytes().rev();
        before.take_while(|byte| matches!(byte, b' ' | b'\t')).count()
    }
}

/// Counts what is open in faulty text. Each kind is counted apart, as they may not nest properly.
#[derive(Default)]
struct Brackets {
    braces: usize,
    others: usize,
    strings: usize,
}

impl Brackets {
    fn is_empty(&self) -> bool {
        self.braces + self.others + self.strings == 0
    }

    fn pass(&mut self, kind: Kind) {
        match kind {
            Kind::OpenQuote | Kind::OpenHeredoc => self.strings += 1,
            Kind::CloseQuote | Kind::UnclosedQuote | Kind::CloseHeredoc => {
                self.strings = self.strings.saturating_sub(1);
            }
            _ if self.strings > 0 => {}
            Kind::OpenBrace => self.braces += 1,
            Kind::CloseBrace => self.braces = self.braces.saturating_sub(1),
            Kind::OpenBracket | Kind::OpenParenthesis => self.others += 1,
            Kind::CloseBracket | Kind::CloseParenthesis => {
                self.others = self.others.saturating_sub(1);
            }
            _ => {}
        }
    }
}
