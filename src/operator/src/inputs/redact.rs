//! Hides known secrets in text that marks do not reach: a provider's error may quote a credential,
//! and a computed attribute may copy a sensitive argument.

use std::cmp::Reverse;
use std::collections::BTreeSet;

const MASK: &str = "(sensitive)";
/// Shorter values, such as `true` or `5432`, are too common to hide.
const SHORTEST: usize = 6;
/// Shorter values are hidden only as whole words, so that `postgres` spares `postgresql_role`.
const DISTINCTIVE: usize = 12;

/// Longest first.
#[derive(Clone, Default)]
pub struct Redactor(BTreeSet<(Reverse<usize>, String)>);

impl Redactor {
    pub fn new<'a>(secrets: impl Iterator<Item = &'a str>) -> Self {
        let mut forms = vec![];
        for secret in secrets {
            // A sensitive literal arrives as JSON.
            let secret = serde_json::from_str::<String>(secret).unwrap_or_else(|_| secret.into());
            let quoted = serde_json::Value::from(secret.trim()).to_string();
            forms.extend([secret.trim(), &quoted[1..quoted.len() - 1]].map(String::from));
            let lines = secret.lines().map(str::trim).filter(|line| line.len() >= DISTINCTIVE);
            forms.extend(lines.map(String::from));
        }
        forms.retain(|form| form.len() >= SHORTEST);
        Self(forms.into_iter().map(|form| (Reverse(form.len()), form)).collect())
    }

    #[must_use]
    pub fn and(mut self, other: Self) -> Self {
        self.0.extend(other.0);
        self
    }

    pub fn hide(&self, text: &str) -> String {
        self.0.iter().fold(text.to_owned(), |text, (_, secret)| hide_one(&text, secret))
    }
}

fn hide_one(text: &str, secret: &str) -> String {
    let in_word = |character: char| character.is_alphanumeric() || character == '_';
    let mut hidden = String::with_capacity(text.len());
    let mut copied = 0;
    for (start, _) in text.match_indices(secret) {
        let end = start + secret.len();
        let whole_word = !text[..start].ends_with(in_word) && !text[end..].starts_with(in_word);
        if whole_word || secret.len() >= DISTINCTIVE {
            hidden.extend([&text[copied..start], MASK]);
            copied = end;
        }
    }
    hidden + &text[copied..]
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(secret: &str, text: &str, expected: &str) {
        assert_eq!(Redactor::new([secret].into_iter()).hide(text), expected);
    }

    #[test]
    fn a_secret_is_hidden_plain_quoted_and_line_by_line() {
        check("correct-horse\n", "token=xcorrect-horse!", "token=x(sensitive)!");
        check("say \"friend\"", r#"= "say \"friend\"""#, r#"= "(sensitive)""#);
        check("first long line\nsecond long line", "  + second long line", "  + (sensitive)");
    }

    #[test]
    fn common_text_is_spared() {
        check("postgres", "postgresql_role as postgres", "postgresql_role as (sensitive)");
        check("true", "enabled = true", "enabled = true");
    }
}
