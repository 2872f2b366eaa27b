//! Quoted strings, heredocs and template files.
//!
//! A template is first read as a flat list of pieces, as strip markers and indents act on lines
//! whatever directive they are in. Only then do the directives become a tree.

use super::expression::ForHeader;
use super::lexer::{Kind, Token};
use super::parser::{Parsed, Parser, too_deep};
use super::text::{undouble, unescape};
use super::{Expr, ExprKind, MAX_NESTING};
use crate::{Diagnostic, Span, Value};

struct Piece {
    content: Content,
    span: Span,
}

enum Content {
    Text(String),
    Interpolation(Expr),
    If(Expr),
    Else,
    EndIf,
    For(ForHeader),
    EndFor,
}

/// The levels that one directive adds to the tree: a join, a `for` and its template.
const DIRECTIVE_HEIGHT: usize = 3;

impl Parser<'_> {
    pub(super) fn whole_template(mut self) -> Parsed<Expr> {
        let first = self.peek();
        let pieces = self.pieces(false)?;
        let kind = self.assemble(pieces, first)?;
        self.node(kind, first)
    }

    /// A quoted string or a heredoc.
    pub(super) fn string(&mut self) -> Parsed<ExprKind> {
        let open = self.advance();
        let mut pieces = self.pieces(open.kind == Kind::OpenQuote)?;
        match self.advance().kind {
            Kind::CloseQuote | Kind::CloseHeredoc => {}
            Kind::LineBreakInQuote => {
                let detail = "A quoted string must end on its line. Write \\n, or use a heredoc.";
                return Err(self.fault(open, "Line break in a quoted string", detail));
            }
            _ => return Err(self.unclosed(open)),
        }
        if self.text_of(open).starts_with("<<-") {
            remove_indent(&mut pieces);
        }
        self.assemble(pieces, open)
    }

    /// A strip marker reaches only the piece next to it, which is at most one line.
    fn pieces(&mut self, quoted: bool) -> Parsed<Vec<Piece>> {
        let mut pieces: Vec<Piece> = vec![];
        let mut strip_next = false;
        while matches!(self.peek().kind, Kind::Text | Kind::OpenInterpolation | Kind::OpenDirective)
        {
            let first = self.advance();
            let content = if first.kind == Kind::Text {
                let text = self.literal_text(first, quoted)?;
                let strip = std::mem::take(&mut strip_next);
                Content::Text(if strip { text.trim_start().into() } else { text })
            } else {
                if self.text_of(first).ends_with('~')
                    && let Some(Piece { content: Content::Text(text), .. }) = pieces.last_mut()
                {
                    text.truncate(text.trim_end().len());
                }
                let content = self.with_newlines_skipped(true, |parser| parser.sequence(first))?;
                strip_next = self.text_of(self.tokens[self.next - 1]).starts_with('~');
                content
            };
            pieces.push(Piece { content, span: self.span_from(first) });
        }
        Ok(pieces)
    }

    fn literal_text(&self, token: Token, quoted: bool) -> Parsed<String> {
        if !quoted {
            return Ok(undouble(self.text_of(token)));
        }
        unescape(self.text_of(token)).map_err(|range| {
            let detail = "The escapes are \\n, \\r, \\t, \\\", \\\\, and \\uNNNN or \\UNNNNNNNN for \
                          a Unicode character. Write \\\\ for a backslash.";
            let span = self.span(token.start + range.start..token.start + range.end);
            Diagnostic::error("Invalid escape sequence", detail).at(&span)
        })
    }

    fn sequence(&mut self, open: Token) -> Parsed<Content> {
        let (content, expected) = match open.kind {
            Kind::OpenDirective => (self.directive()?, "\"}\""),
            _ => (
                Content::Interpolation(self.expression()?),
                "\"}\" (for a literal \"${\", write \"$${\")",
            ),
        };
        self.close(open, Kind::CloseSequence, "Unclosed template sequence", expected)?;
        Ok(content)
    }

    fn directive(&mut self) -> Parsed<Content> {
        let keyword = self.advance();
        Ok(match self.text_of(keyword) {
            "if" => Content::If(self.expression()?),
            "else" => Content::Else,
            "endif" => Content::EndIf,
            "for" => Content::For(self.for_header()?),
            "endfor" => Content::EndFor,
            _ => {
                let detail = "The directives are if, else, endif, for and endfor. For a literal \
                              \"%{\", write \"%%{\".";
                return Err(self.fault(keyword, "Invalid template directive", detail));
            }
        })
    }

    fn assemble(&mut self, pieces: Vec<Piece>, first: Token) -> Parsed<ExprKind> {
        if let [Piece { content: Content::Interpolation(only), .. }] = &pieces[..] {
            return Ok(ExprKind::Interpolation(only.clone()));
        }
        let mut tree = Tree { pieces: pieces.into_iter(), deepest: 0 };
        let (parts, ending) = tree.parts(0)?;
        if let Some(piece) = ending {
            return Err(misplaced(&piece, "No open directive matches this one."));
        }
        self.grow(tree.deepest * DIRECTIVE_HEIGHT, first)?;
        Ok(parts.into_kind())
    }
}

/// Takes the smallest indent off every line of a `<<-` heredoc that is not blank.
fn remove_indent(pieces: &mut [Piece]) {
    let mut lines = vec![];
    let mut starts_line = true;
    for piece in pieces {
        let Content::Text(text) = &mut piece.content else {
            if starts_line {
                return;
            }
            continue;
        };
        let ends_line = text.ends_with('\n');
        if starts_line && !(ends_line && text.trim_start().is_empty()) {
            lines.push(text);
        }
        starts_line = ends_line;
    }
    let indents = lines.iter().map(|line| line.chars().take_while(|c| c.is_whitespace()).count());
    let indent = indents.min().unwrap_or(0);
    for line in lines {
        let length: usize = line.chars().take(indent).map(char::len_utf8).sum();
        line.drain(..length);
    }
}

struct Tree {
    pieces: std::vec::IntoIter<Piece>,
    deepest: usize,
}

impl Tree {
    /// The parts up to the first `else`, `endif` or `endfor` that none of them owns, and that piece.
    fn parts(&mut self, depth: usize) -> Parsed<(Parts, Option<Piece>)> {
        self.deepest = self.deepest.max(depth);
        let mut parts = Parts::default();
        while let Some(Piece { content, span }) = self.pieces.next() {
            match content {
                Content::Text(text) => parts.push_text(&text, span),
                Content::Interpolation(expr) => parts.push(expr),
                Content::If(_) | Content::For(_) if depth == MAX_NESTING => {
                    return Err(too_deep(&span));
                }
                Content::If(condition) => parts.push(self.conditional(condition, &span, depth)?),
                Content::For(header) => parts.push(self.repetition(header, &span, depth)?),
                content => return Ok((parts, Some(Piece { content, span }))),
            }
        }
        Ok((parts, None))
    }

    fn branch(&mut self, open: &Span, closer: &str, depth: usize) -> Parsed<(Expr, Piece)> {
        let (parts, Some(ending)) = self.parts(depth + 1)? else {
            let detail = format!("This directive has no %{{ {closer} }}.");
            return Err(Diagnostic::error("Unclosed template directive", detail).at(open));
        };
        let span = Span::new(&open.file, open.range.end..ending.span.range.start);
        Ok((Expr::new(parts.into_kind(), span), ending))
    }

    fn conditional(&mut self, condition: Expr, open: &Span, depth: usize) -> Parsed<Expr> {
        let (if_true, ending) = self.branch(open, "endif", depth)?;
        let (if_false, ending) = match ending.content {
            Content::Else => self.branch(&ending.span, "endif", depth)?,
            _ => (Expr::new(Parts::default().into_kind(), ending.span.clone()), ending),
        };
        if !matches!(ending.content, Content::EndIf) {
            return Err(misplaced(&ending, "Expected %{ endif } here."));
        }
        Ok(Expr::new(ExprKind::Conditional { condition, if_true, if_false }, open.to(&ending.span)))
    }

    fn repetition(&mut self, header: ForHeader, open: &Span, depth: usize) -> Parsed<Expr> {
        let (value, ending) = self.branch(open, "endfor", depth)?;
        if !matches!(ending.content, Content::EndFor) {
            return Err(misplaced(&ending, "Expected %{ endfor } here."));
        }
        let span = open.to(&ending.span);
        let tuple = Expr::new(ExprKind::For(header.yielding(value)), span.clone());
        Ok(Expr::new(ExprKind::TemplateJoin(tuple), span))
    }
}

fn misplaced(piece: &Piece, detail: &str) -> Diagnostic {
    Diagnostic::error("Misplaced template directive", detail).at(&piece.span)
}

/// The parts of a template, with neighbouring texts joined.
#[derive(Default)]
struct Parts {
    done: Vec<Expr>,
    text: Option<(String, Span)>,
}

impl Parts {
    fn push_text(&mut self, more: &str, span: Span) {
        let end = span.range.end;
        let (text, whole) = self.text.get_or_insert((String::new(), span));
        text.push_str(more);
        whole.range.end = end;
    }

    fn push(&mut self, expr: Expr) {
        self.finish_text();
        self.done.push(expr);
    }

    fn finish_text(&mut self) {
        if let Some((text, span)) = self.text.take() {
            self.done.push(Expr::new(ExprKind::Literal(Value::string(text)), span));
        }
    }

    fn into_kind(mut self) -> ExprKind {
        if self.done.is_empty() {
            let text = self.text.map(|(text, _)| text).unwrap_or_default();
            return ExprKind::Literal(Value::string(text));
        }
        self.finish_text();
        ExprKind::Template(self.done)
    }
}
