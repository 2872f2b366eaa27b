//! Source texts and positions in them.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

/// A text that diagnostics can quote: a file, or something like `<value for var.size>`.
#[derive(Debug, PartialEq, Eq)]
pub struct SourceFile {
    pub name: String,
    pub text: String,
}

impl SourceFile {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into() })
    }
}

/// A byte range that carries its file, so that it can be shown from anywhere.
#[derive(Clone, PartialEq, Eq)]
pub struct Span {
    pub file: Arc<SourceFile>,
    pub range: Range<usize>,
}

impl Span {
    pub fn new(file: &Arc<SourceFile>, range: Range<usize>) -> Self {
        Self { file: file.clone(), range }
    }

    /// From the start of this span to the end of `last`.
    pub fn to(&self, last: &Span) -> Span {
        Span::new(&self.file, self.range.start..last.range.end.max(self.range.start))
    }

    pub fn text(&self) -> &str {
        self.file.text.get(self.range.clone()).unwrap_or_default()
    }

    /// The line on which the span starts, counted from 1.
    pub fn line(&self) -> usize {
        let before = self.file.text.bytes().take(self.range.start);
        before.filter(|byte| *byte == b'\n').count() + 1
    }
}

/// `main.tf:12`
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}:{}", self.file.name, self.line())
    }
}

impl fmt::Debug for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}@{:?}", self.file.name, self.range)
    }
}
