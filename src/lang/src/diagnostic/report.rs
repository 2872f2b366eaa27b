//! A diagnostic detached from its source file, for sending, storing and printing.

use annotate_snippets::renderer::{AnsiColor, Style};
use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::{Deserialize, Serialize};

use super::{Diagnostic, Severity};
use crate::Span;

const EXCERPT_LINES: usize = 6;
/// The most bytes that an excerpt shows of a span, and of its line on either side.
const EXCERPT_BYTES: usize = 600;
const CONTEXT_BYTES: usize = 160;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Report {
    pub severity: Severity,
    pub summary: String,
    pub detail: String,
    pub address: Option<String>,
    pub location: Option<Location>,
    pub values: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Location {
    pub file: String,
    /// Lines and columns count from 1; the end is exclusive.
    pub line: usize,
    pub column: usize,
    pub end_line: usize,
    pub end_column: usize,
    /// The byte range in the file.
    pub bytes: std::ops::Range<usize>,
    /// The source lines from `line` on, cut to a readable size.
    pub excerpt: String,
    /// The byte range in `excerpt`.
    pub highlight: std::ops::Range<usize>,
}

impl From<&Diagnostic> for Report {
    fn from(diagnostic: &Diagnostic) -> Self {
        Self {
            severity: diagnostic.severity,
            summary: diagnostic.summary.clone(),
            detail: diagnostic.detail.clone(),
            address: diagnostic.address.clone(),
            location: diagnostic.span.as_ref().map(Location::from),
            values: diagnostic.values.clone(),
        }
    }
}

impl From<&Span> for Location {
    fn from(span: &Span) -> Self {
        let text = &span.file.text;
        let start = text.floor_char_boundary(span.range.start);
        let end = text.ceil_char_boundary(span.range.end).max(start);
        let before = last_line(&text[..start]);
        let line = span.line();

        let lead = &before[before.ceil_char_boundary(before.len().saturating_sub(CONTEXT_BYTES))..];
        let marked = &text[start..text.floor_char_boundary(end.min(start + EXCERPT_BYTES))];
        let marked: String = marked.split_inclusive('\n').take(EXCERPT_LINES).collect();
        let marked = marked.trim_end_matches(['\r', '\n']);
        let after = &text[start + marked.len()..];
        let tail = after[..after.floor_char_boundary(CONTEXT_BYTES)].lines().next();
        Self {
            file: span.file.name.clone(),
            line,
            column: before.chars().count() + 1,
            end_line: line + text[start..end].matches('\n').count(),
            end_column: last_line(&text[..end]).chars().count() + 1,
            bytes: start..end,
            excerpt: [lead, marked, tail.unwrap_or_default()].concat(),
            highlight: lead.len()..lead.len() + marked.len(),
        }
    }
}

fn last_line(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or(text).trim_start_matches('\u{feff}')
}

impl Report {
    /// The text for people. It opens with `Error: SUMMARY` or `Warning: SUMMARY`.
    pub fn render(&self, colour: bool) -> String {
        let (word, level, tint) = match self.severity {
            Severity::Error => ("Error", Level::ERROR, AnsiColor::Red),
            Severity::Warning => ("Warning", Level::WARNING, AnsiColor::Yellow),
        };
        let style = if colour { tint.on_default().bold() } else { Style::new() };
        let one_line = |text: &str| printable(text).replace('\n', " ");

        let mut context = vec![];
        context.extend(self.address.iter().map(|address| format!("  with {}", one_line(address))));
        if let Some(location) = &self.location {
            context.push(format!("  on {}:{}", one_line(&location.file), location.line));
            context.extend(location.snippet(level, colour));
        }
        context.extend(self.values.iter().map(|value| format!("  = {}", one_line(value))));

        let title = format!("{style}{word}: {}{style:#}", one_line(&self.summary));
        let sections = [title, context.join("\n"), printable(self.detail.trim_end())];
        let sections: Vec<_> = sections.into_iter().filter(|text| !text.is_empty()).collect();
        sections.join("\n\n") + "\n"
    }
}

impl Location {
    /// `None` if there is nothing to show, or a stored report's numbers do not fit its excerpt.
    fn snippet(&self, level: Level, colour: bool) -> Option<String> {
        let shown = |end: usize| self.excerpt.get(..end).map(printable);
        let highlight = shown(self.highlight.start)?.len()..shown(self.highlight.end)?.len();
        let source = printable(&self.excerpt);
        if source.trim().is_empty() || highlight.start > highlight.end {
            return None;
        }
        let snippet = Snippet::source(source)
            .line_start(u32::try_from(self.line).ok()? as usize)
            .fold(false)
            .annotation(AnnotationKind::Primary.span(highlight));
        let renderer = if colour { Renderer::styled() } else { Renderer::plain() };
        Some(renderer.render(&[Group::with_level(level).element(snippet)]))
    }
}

/// `text` without the characters that would drive a terminal. Line breaks and tabs stay.
pub fn printable(text: &str) -> String {
    let harmless = |character: char| match character {
        '\r' => None,
        '\n' | '\t' => Some(character),
        // These reorder the text around them.
        '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some(char::REPLACEMENT_CHARACTER),
        _ if character.is_control() => Some(char::REPLACEMENT_CHARACTER),
        _ => Some(character),
    };
    text.chars().filter_map(harmless).collect()
}
