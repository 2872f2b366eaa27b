//! One verb of a format: `%`, flags, width, precision, `[position]` and a letter.

use crate::functions::limits::MAX_FORMAT_WIDTH;

pub(super) struct Verb<'a> {
    /// All that follows the `%`.
    pub text: &'a str,
    flags: &'a str,
    pub width: usize,
    pub precision: Option<usize>,
    /// Counted from 1.
    pub position: Option<usize>,
    pub letter: char,
}

impl<'a> Verb<'a> {
    /// Reads the verb at the start of `source`, which follows a `%`.
    pub fn parse(source: &'a str) -> Result<Self, String> {
        let mut rest = source.trim_start_matches(['0', '#', '-', '+', ' ']);
        let flags = &source[..source.len() - rest.len()];
        let width = take_number(&mut rest)?;
        let mut precision = None;
        if let Some(after) = rest.strip_prefix('.') {
            rest = after;
            precision = Some(take_number(&mut rest)?);
        }
        let mut position = None;
        if let Some(after) = rest.strip_prefix('[') {
            rest = after;
            position = Some(take_number(&mut rest)?);
            let closed = rest.strip_prefix(']');
            rest = closed
                .filter(|_| !after.starts_with(['0', ']']))
                .ok_or("a position is a number from 1 in brackets, as in %[1]s")?;
        }
        let letter =
            rest.chars().next().ok_or("it ends inside a verb; write %% for a percent sign")?;
        if !"vtsqbdoxXeEfgG".contains(letter) {
            return Err(format!("{letter:?} is not a verb; write %% for a percent sign"));
        }
        let text = &source[..source.len() - rest.len() + 1];
        Ok(Self { text, flags, width, precision, position, letter })
    }

    pub fn has_flag(&self, flag: char) -> bool {
        self.flags.contains(flag)
    }
}

/// Zero where there are no digits.
fn take_number(rest: &mut &str) -> Result<usize, String> {
    let (digits, after) = rest.split_at(rest.bytes().take_while(u8::is_ascii_digit).count());
    *rest = after;
    let number = if digits.is_empty() { Some(0) } else { digits.parse().ok() };
    number
        .filter(|number| *number <= MAX_FORMAT_WIDTH)
        .ok_or_else(|| format!("a number in a verb is past the limit of {MAX_FORMAT_WIDTH}"))
}
