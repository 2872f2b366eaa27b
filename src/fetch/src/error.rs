use serde::{Deserialize, Serialize};

/// A fault in the shape of a diagnostic. It never holds a credential.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[error("{summary}: {detail}")]
pub struct FetchError {
    pub summary: String,
    pub detail: String,
    /// The same request may succeed later with nothing changed, as after a time-out, 429 or 5xx.
    pub transient: bool,
}

impl FetchError {
    pub fn new(summary: &str, detail: String) -> Self {
        Self { summary: summary.into(), detail, transient: false }
    }

    pub fn transient(summary: &str, detail: String) -> Self {
        Self { transient: true, ..Self::new(summary, detail) }
    }

    /// Opens the detail with a sentence that says what was being fetched.
    pub fn context(self, sentence: &str) -> Self {
        Self { detail: format!("{sentence} {}", self.detail), ..self }
    }
}
