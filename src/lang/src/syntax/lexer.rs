//! Cuts native syntax into tokens. It never fails: a fault is a token that the parser reports.

use std::ops::Range;

use super::BinaryOperator;
use super::text::identifier_length;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    Name,
    Number,
    Newline,
    OpenBrace,
    CloseBrace,
    OpenBracket,
    CloseBracket,
    OpenParenthesis,
    CloseParenthesis,
    Operator(BinaryOperator),
    Bang,
    Equals,
    Arrow,
    Question,
    Colon,
    DoubleColon,
    Comma,
    Dot,
    Ellipsis,
    OpenQuote,
    CloseQuote,
    OpenHeredoc,
    CloseHeredoc,
    /// Literal text in a template, never more than one line of it.
    Text,
    /// `${` or `${~`
    OpenInterpolation,
    /// `%{` or `%{~`
    OpenDirective,
    /// `}` or `~}`
    CloseSequence,
    /// The line ended inside a quoted string, which ends with it.
    UnclosedQuote,
    /// The line ended inside a quoted string, which seems to go on.
    LineBreakInQuote,
    UnclosedComment,
    Stray,
    End,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Token {
    pub kind: Kind,
    pub start: usize,
    pub end: usize,
}

impl Token {
    pub fn range(self) -> Range<usize> {
        self.start..self.end
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Mode<'a> {
    Code,
    /// A whole text that is a template.
    Template,
    Quoted,
    Heredoc {
        marker: &'a str,
    },
    /// Inside `${` or `%{`, with the number of braces open in it.
    Sequence {
        braces: usize,
    },
}

/// Longer symbols come before those that they start with.
const SYMBOLS: &[(&str, Kind)] = &[
    ("\n", Kind::Newline),
    ("\r\n", Kind::Newline),
    ("==", Kind::Operator(BinaryOperator::Equal)),
    ("=>", Kind::Arrow),
    ("=", Kind::Equals),
    ("...", Kind::Ellipsis),
    (".", Kind::Dot),
    (",", Kind::Comma),
    ("[", Kind::OpenBracket),
    ("]", Kind::CloseBracket),
    ("(", Kind::OpenParenthesis),
    (")", Kind::CloseParenthesis),
    ("::", Kind::DoubleColon),
    (":", Kind::Colon),
    ("?", Kind::Question),
    ("!=", Kind::Operator(BinaryOperator::NotEqual)),
    ("!", Kind::Bang),
    ("&&", Kind::Operator(BinaryOperator::And)),
    ("||", Kind::Operator(BinaryOperator::Or)),
    ("<=", Kind::Operator(BinaryOperator::LessOrEqual)),
    ("<", Kind::Operator(BinaryOperator::Less)),
    (">=", Kind::Operator(BinaryOperator::GreaterOrEqual)),
    (">", Kind::Operator(BinaryOperator::Greater)),
    ("+", Kind::Operator(BinaryOperator::Add)),
    ("-", Kind::Operator(BinaryOperator::Subtract)),
    ("*", Kind::Operator(BinaryOperator::Multiply)),
    ("/", Kind::Operator(BinaryOperator::Divide)),
    ("%", Kind::Operator(BinaryOperator::Modulo)),
];

/// The tokens of `text`, without spaces and comments. The last is always `End`.
pub(super) fn tokenise<'a>(text: &'a str, mode: Mode<'a>) -> Vec<Token> {
    let position = if text.starts_with('\u{feff}') { '\u{feff}'.len_utf8() } else { 0 };
    let mut lexer = Lexer { text, position, modes: vec![], tokens: vec![] };
    while lexer.position < text.len() {
        match lexer.modes.last().copied().unwrap_or(mode) {
            Mode::Code | Mode::Sequence { .. } => lexer.code(),
            Mode::Template => lexer.unquoted(),
            Mode::Quoted => lexer.quoted(),
            Mode::Heredoc { marker } => lexer.heredoc(marker),
        }
    }
    lexer.emit(Kind::End, 0);
    lexer.tokens
}

struct Lexer<'a> {
    text: &'a str,
    position: usize,
    modes: Vec<Mode<'a>>,
    tokens: Vec<Token>,
}

impl<'a> Lexer<'a> {
    fn rest(&self) -> &'a str {
        &self.text[self.position..]
    }

    fn emit(&mut self, kind: Kind, length: usize) {
        self.tokens.push(Token { kind, start: self.position, end: self.position + length });
        self.position += length;
    }

    fn enter(&mut self, mode: Mode<'a>, kind: Kind, length: usize) {
        self.modes.push(mode);
        self.emit(kind, length);
    }

    fn leave(&mut self, kind: Kind, length: usize) {
        self.modes.pop();
        self.emit(kind, length);
    }

    fn code(&mut self) {
        let rest = self.rest();
        match (rest.as_bytes(), self.modes.last_mut()) {
            ([b' ' | b'\t', ..], _) => self.position += 1,
            ([b'#', ..] | [b'/', b'/', ..], _) => self.position += first_line(rest).len(),
            ([b'/', b'*', ..], _) => match rest[2..].find("*/") {
                Some(length) => self.position += length + 4,
                None => {
                    self.emit(Kind::UnclosedComment, 2);
                    self.position = self.text.len();
                }
            },
            ([b'0'..=b'9', ..], _) => self.emit(Kind::Number, number_length(rest.as_bytes())),
            ([b'"', ..], _) => self.enter(Mode::Quoted, Kind::OpenQuote, 1),
            ([b'}', ..], Some(Mode::Sequence { braces: 0 })) => self.leave(Kind::CloseSequence, 1),
            ([b'~', b'}', ..], Some(Mode::Sequence { braces: 0 })) => {
                self.leave(Kind::CloseSequence, 2);
            }
            ([brace @ (b'{' | b'}'), ..], mode) => {
                let opens = *brace == b'{';
                if let Some(Mode::Sequence { braces }) = mode {
                    *braces = if opens { *braces + 1 } else { *braces - 1 };
                }
                self.emit(if opens { Kind::OpenBrace } else { Kind::CloseBrace }, 1);
            }
            ([b'<', b'<', ..], _) => self.open_heredoc(),
            _ => self.name_or_symbol(),
        }
    }

    fn name_or_symbol(&mut self) {
        let rest = self.rest();
        let length = identifier_length(rest);
        if length > 0 {
            return self.emit(Kind::Name, length);
        }
        match SYMBOLS.iter().find(|(symbol, _)| rest.starts_with(symbol)) {
            Some((symbol, kind)) => self.emit(*kind, symbol.len()),
            None => self.emit(Kind::Stray, rest.ceil_char_boundary(1)),
        }
    }

    fn open_heredoc(&mut self) {
        let rest = self.rest();
        let named = rest[2..].strip_prefix('-').unwrap_or(&rest[2..]);
        let (marker, after) = named.split_at(identifier_length(named));
        match after.strip_prefix('\n').or_else(|| after.strip_prefix("\r\n")) {
            Some(content) if !marker.is_empty() => {
                self.enter(Mode::Heredoc { marker }, Kind::OpenHeredoc, rest.len() - content.len());
            }
            _ => self.emit(Kind::Stray, 2),
        }
    }

    fn heredoc(&mut self, marker: &str) {
        if self.text[..self.position].ends_with('\n') {
            let line = first_line(self.rest());
            if line.trim() == marker {
                return self.leave(Kind::CloseHeredoc, line.len());
            }
        }
        self.unquoted();
    }

    fn unquoted(&mut self) {
        let bytes = self.rest().as_bytes();
        let mut length = 0;
        loop {
            match bytes[length..] {
                [] | [b'$' | b'%', b'{', ..] => break,
                [b'\n', ..] => return self.emit(Kind::Text, length + 1),
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => length += 3,
                _ => length += 1,
            }
        }
        self.text_or_sequence(length);
    }

    fn quoted(&mut self) {
        let bytes = self.rest().as_bytes();
        match bytes {
            [b'"', ..] => return self.leave(Kind::CloseQuote, 1),
            [b'\r' | b'\n', ..] => return self.line_break_in_quote(),
            _ => {}
        }
        let mut length = 0;
        loop {
            match bytes[length..] {
                [] | [b'"' | b'\r' | b'\n', ..] | [b'$' | b'%', b'{', ..] => break,
                [b'\\', b'\\' | b'"', ..] => length += 2,
                [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..] => length += 3,
                _ => length += 1,
            }
        }
        self.text_or_sequence(length);
    }

    fn text_or_sequence(&mut self, text_length: usize) {
        if text_length > 0 {
            return self.emit(Kind::Text, text_length);
        }
        let rest = self.rest();
        let kind =
            if rest.starts_with('$') { Kind::OpenInterpolation } else { Kind::OpenDirective };
        let length = if rest[2..].starts_with('~') { 3 } else { 2 };
        self.enter(Mode::Sequence { braces: 0 }, kind, length);
    }

    /// Guesses whether a quote was forgotten or the string was meant to span lines, so that the
    /// next line is not reported as well.
    fn line_break_in_quote(&mut self) {
        let rest = self.rest();
        let next = rest.trim_start_matches(['\r', '\n']);
        let line = first_line(next);
        if line.matches('"').count() == 1 && !line.contains('=') {
            return self.emit(Kind::LineBreakInQuote, rest.len() - next.len());
        }
        self.leave(Kind::UnclosedQuote, 0);
        while matches!(self.modes[..], [.., Mode::Quoted, Mode::Sequence { .. }]) {
            self.modes.pop();
            self.leave(Kind::UnclosedQuote, 0);
        }
    }
}

fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// Takes in any dots between digits, as HCL does, so that `1.2.3` is one bad number.
fn number_length(bytes: &[u8]) -> usize {
    let (mut position, mut length) = (0, 0);
    loop {
        position += match bytes[position..] {
            [b'0'..=b'9' | b'.', ..] => 1,
            [b'e' | b'E', b'0'..=b'9', ..] => 2,
            [b'e' | b'E', b'+' | b'-', b'0'..=b'9', ..] => 3,
            _ => return length,
        };
        if bytes[position - 1] != b'.' {
            length = position;
        }
    }
}
