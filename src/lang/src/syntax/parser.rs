//! The native parser's cursor: tokens, spans, limits and the wording of faults.

use std::ops::Range;
use std::sync::Arc;

use super::lexer::{Kind, Mode, Token, tokenise};
use super::text::is_visible;
use super::{Expr, ExprKind, MAX_HEIGHT, MAX_NESTING, Name};
use crate::value::normalise;
use crate::{Diagnostic, SourceFile, Span};

/// An expression is given up at its first fault; a body goes on with its next item.
pub(super) type Parsed<T> = Result<T, Diagnostic>;

pub(super) struct Parser<'a> {
    file: &'a Arc<SourceFile>,
    pub text: &'a str,
    /// Where each byte of `text` is in the file, when `text` was decoded from a JSON string.
    offsets: Option<Vec<usize>>,
    pub tokens: Vec<Token>,
    pub next: usize,
    skips_newlines: bool,
    nesting: usize,
    /// The height of the tallest part read so far of the expression being read.
    height: usize,
}

impl<'a> Parser<'a> {
    pub fn of_file(file: &'a Arc<SourceFile>, mode: Mode<'a>) -> Self {
        Self::new(file, &file.text, None, mode)
    }

    pub fn new(
        file: &'a Arc<SourceFile>,
        text: &'a str,
        offsets: Option<Vec<usize>>,
        mode: Mode<'a>,
    ) -> Self {
        let tokens = tokenise(text, mode);
        Self { file, text, offsets, tokens, next: 0, skips_newlines: false, nesting: 0, height: 0 }
    }

    fn position_of_next(&self) -> usize {
        let mut position = self.next;
        while self.skips_newlines && self.tokens[position].kind == Kind::Newline {
            position += 1;
        }
        position
    }

    pub fn peek(&self) -> Token {
        self.tokens[self.position_of_next()]
    }

    pub fn advance(&mut self) -> Token {
        let position = self.position_of_next();
        self.next = (position + 1).min(self.tokens.len() - 1);
        self.tokens[position]
    }

    pub fn at(&self, kind: Kind) -> bool {
        self.peek().kind == kind
    }

    pub fn eat(&mut self, kind: Kind) -> bool {
        let found = self.at(kind);
        if found {
            self.advance();
        }
        found
    }

    pub fn eat_keyword(&mut self, keyword: &str) -> bool {
        self.text_of(self.peek()) == keyword && self.eat(Kind::Name)
    }

    pub fn skip_newlines(&mut self) {
        while self.eat(Kind::Newline) {}
    }

    pub fn expect(&mut self, kind: Kind, summary: &str, expected: &str) -> Parsed<Token> {
        if self.at(kind) { Ok(self.advance()) } else { Err(self.unexpected(summary, expected)) }
    }

    pub fn expect_name(&mut self, summary: &str, expected: &str) -> Parsed<Name> {
        let token = self.expect(Kind::Name, summary, expected)?;
        Ok(Name { text: normalise(self.text_of(token)).into(), span: self.span(token.range()) })
    }

    /// Takes the token that closes `open`. If the text ends first, the fault is shown at `open`.
    pub fn close(&mut self, open: Token, kind: Kind, summary: &str, expected: &str) -> Parsed<()> {
        if self.at(Kind::End) {
            return Err(self.unclosed(open));
        }
        self.expect(kind, summary, expected).map(drop)
    }

    pub fn text_of(&self, token: Token) -> &'a str {
        &self.text[token.range()]
    }

    pub fn span(&self, range: Range<usize>) -> Span {
        match &self.offsets {
            Some(offsets) => Span::new(self.file, offsets[range.start]..offsets[range.end]),
            None => Span::new(self.file, range),
        }
    }

    /// From the start of `first` to the end of the last token taken.
    pub fn span_from(&self, first: Token) -> Span {
        let end = self.tokens[self.next.saturating_sub(1)].end;
        self.span(first.start..end.max(first.start))
    }

    /// Reads with line breaks either ignored, as they are in brackets, or significant.
    pub fn with_newlines_skipped<T>(&mut self, skip: bool, read: impl FnOnce(&mut Self) -> T) -> T {
        let outer = std::mem::replace(&mut self.skips_newlines, skip);
        let result = read(self);
        self.skips_newlines = outer;
        result
    }

    pub fn is_deepest(&self) -> bool {
        self.nesting == MAX_NESTING
    }

    /// Reads something that may hold more of its own kind.
    pub fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Parsed<T>) -> Parsed<T> {
        if self.is_deepest() {
            return Err(too_deep(&self.span(self.peek().range())));
        }
        self.nesting += 1;
        let siblings = std::mem::take(&mut self.height);
        let result = read(self);
        self.height = if result.is_ok() { self.height.max(siblings) } else { siblings };
        self.nesting -= 1;
        result
    }

    /// Makes a node over the parts read so far, from `first` to the last token taken.
    pub fn node(&mut self, kind: ExprKind, first: Token) -> Parsed<Expr> {
        self.grow(1, first)?;
        Ok(Expr::new(kind, self.span_from(first)))
    }

    pub fn grow(&mut self, levels: usize, first: Token) -> Parsed<()> {
        self.height += levels;
        if self.height <= MAX_HEIGHT {
            return Ok(());
        }
        let detail = format!(
            "An expression may be at most {MAX_HEIGHT} levels deep, and each operator in a chain \
             counts as one. Move parts of it into local values."
        );
        Err(self.fault(first, "Expression too long", detail))
    }

    pub fn fault(&self, token: Token, summary: &str, detail: impl Into<String>) -> Diagnostic {
        Diagnostic::error(summary, detail).at(&self.span(token.range()))
    }

    pub fn unclosed(&self, open: Token) -> Diagnostic {
        let (what, closer) = match open.kind {
            Kind::OpenQuote => ("string", "a quote on the same line".into()),
            Kind::OpenHeredoc => {
                let marker = self.text_of(open).trim_start_matches(['<', '-']).trim_end();
                ("heredoc", format!("a line that holds only {marker}"))
            }
            Kind::OpenBracket => ("bracket", "\"]\"".into()),
            Kind::OpenParenthesis => ("parenthesis", "\")\"".into()),
            Kind::OpenBrace => ("brace", "\"}\"".into()),
            _ => ("template sequence", "\"}\"".into()),
        };
        let detail = format!("The {what} that opens here must be closed by {closer}.");
        self.fault(open, &format!("Unclosed {what}"), detail)
    }

    /// The fault of finding the next token where `expected` should be.
    pub fn unexpected(&self, summary: &str, expected: &str) -> Diagnostic {
        let token = self.peek();
        let found = match token.kind {
            Kind::Stray => return self.stray(token),
            Kind::UnclosedComment => {
                return self.fault(token, "Unclosed comment", "No \"*/\" ends this comment.");
            }
            Kind::End => "the end of the text".into(),
            Kind::Newline => "the end of the line".into(),
            Kind::Name => "a name".into(),
            Kind::Number => "a number".into(),
            Kind::OpenQuote | Kind::OpenHeredoc => "a string".into(),
            _ => format!("{:?}", self.text_of(token)),
        };
        self.fault(token, summary, format!("Expected {expected}, but found {found}."))
    }

    fn stray(&self, token: Token) -> Diagnostic {
        let text = self.text_of(token);
        let detail = match text {
            "<<" => {
                let detail = "A heredoc opens with << or <<- and a bare word that ends the line.";
                return self.fault(token, "Invalid heredoc", detail);
            }
            "'" | "`" | "‘" | "’" | "“" | "”" => {
                "Strings are written between straight double quotes (\").".into()
            }
            ";" => "Semicolons separate nothing here. Put each argument on its own line.".into(),
            "&" | "|" => format!("There are no bitwise operators. Did you mean {text}{text}?"),
            "$" => "Outside a string, write an expression as it is, without \"${\".".into(),
            _ if text.chars().all(is_visible) => format!("\"{text}\" has no meaning here."),
            _ => format!("The invisible character {} is not allowed here.", super::quote(text)),
        };
        self.fault(token, "Invalid character", detail)
    }
}

pub(super) fn too_deep(span: &Span) -> Diagnostic {
    let detail = format!("Blocks, brackets and templates may nest at most {MAX_NESTING} deep.");
    Diagnostic::error("Nested too deeply", detail).at(span)
}
