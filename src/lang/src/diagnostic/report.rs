//! A diagnostic detached from its source file, for sending, storing and printing.

use serde::{Deserialize, Serialize};

use super::{Diagnostic, Severity};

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
    fn from(_diagnostic: &Diagnostic) -> Self {
        todo!()
    }
}

impl Report {
    /// The text for people. It opens with `Error: SUMMARY` or `Warning: SUMMARY`.
    pub fn render(&self, _colour: bool) -> String {
        todo!()
    }
}
