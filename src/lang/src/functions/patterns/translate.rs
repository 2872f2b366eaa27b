//! From the RE2 syntax that modules use to that of the `regex` crate.
//!
//! The two look alike but differ in many corners: in RE2, `\d`, `\s`, `\w` and `\b` are ASCII,
//! classes do not nest or intersect, and a `{` that begins no count is a literal. So every
//! construct is read here and written out in a form that has only one meaning.

use std::fmt::Write;

use crate::functions::limits::MAX_PATTERN_REPEAT;

type Step<T = ()> = Result<T, String>;

/// The translation, in which no group has a name, and each group's name.
pub(super) fn translate(source: &str) -> Step<(String, Vec<Option<String>>)> {
    let mut translator =
        Translator { rest: source, output: String::new(), names: Vec::new(), repeated: false };
    while let Some(c) = translator.next() {
        translator.construct(c)?;
    }
    Ok((translator.output, translator.names))
}

struct Translator<'a> {
    rest: &'a str,
    output: String,
    names: Vec<Option<String>>,
    /// The last construct was a repetition.
    repeated: bool,
}

impl<'a> Translator<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        Some(c)
    }

    fn skip(&mut self, prefix: &str) -> bool {
        self.rest.strip_prefix(prefix).map(|rest| self.rest = rest).is_some()
    }

    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let (taken, rest) = self.rest.split_once(end)?;
        self.rest = rest;
        Some(taken)
    }

    fn literal(&mut self, c: char) {
        if c.is_ascii_alphanumeric() {
            return self.output.push(c);
        }
        _ = write!(self.output, "\\x{{{:X}}}", c as u32);
    }

    fn construct(&mut self, c: char) -> Step {
        let follows_repetition = std::mem::take(&mut self.repeated);
        match c {
            '*' | '+' | '?' => self.repetition(&c.to_string(), follows_repetition)?,
            '{' => match self.count()? {
                Some(count) => self.repetition(&format!("{{{count}}}"), follows_repetition)?,
                None => self.literal(c),
            },
            '(' => self.group()?,
            '[' => self.class()?,
            '\\' => self.escape()?,
            '^' | '$' | '.' | '|' | ')' => self.output.push(c),
            _ => self.literal(c),
        }
        Ok(())
    }

    fn repetition(&mut self, operator: &str, follows_repetition: bool) -> Step {
        if follows_repetition {
            return Err(format!("{operator} repeats a repetition; put the first in a group"));
        }
        if self.output.is_empty() || self.output.ends_with(['(', '|', ':']) {
            return Err(format!("there is nothing for {operator} to repeat"));
        }
        self.output.push_str(operator);
        if self.skip("?") {
            self.output.push('?');
        }
        self.repeated = true;
        Ok(())
    }

    /// The `n`, `n,` or `n,m` after a `{`, if it is one.
    fn count(&mut self) -> Step<Option<&'a str>> {
        let after = self.rest.trim_start_matches(|c: char| c.is_ascii_digit() || c == ',');
        let count = &self.rest[..self.rest.len() - after.len()];
        let bounds: Vec<&str> = count.split(',').collect();
        let is_count = !bounds[0].is_empty()
            && bounds.len() <= 2
            && bounds.iter().all(|bound| *bound == "0" || !bound.starts_with('0'));
        let Some(after) = after.strip_prefix('}').filter(|_| is_count) else { return Ok(None) };
        let fits = |bound: &&str| bound.parse().is_ok_and(|n: usize| n <= MAX_PATTERN_REPEAT);
        if !bounds.iter().filter(|bound| !bound.is_empty()).all(fits) {
            return Err(format!("the count {{{count}}} is past the limit of {MAX_PATTERN_REPEAT}"));
        }
        self.rest = after;
        Ok(Some(count))
    }

    fn group(&mut self) -> Step {
        if ["?=", "?!", "?<=", "?<!"].iter().any(|opening| self.rest.starts_with(opening)) {
            return Err("RE2 has no look-ahead or look-behind".into());
        }
        let name = if self.skip("?P<") || self.skip("?<") {
            let is_word =
                |name: &&str| name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_');
            let name = self.take_until(">").filter(|name| !name.is_empty()).filter(is_word);
            Some(name.ok_or("a group's name is letters, digits and underscores in <>")?.into())
        } else if self.skip("?") {
            return self.flags();
        } else {
            None
        };
        self.names.push(name);
        self.output.push('(');
        Ok(())
    }

    /// `(?flags)` or `(?flags:`. A flag may repeat here, but not in the translation.
    fn flags(&mut self) -> Step {
        let after = self.rest.trim_start_matches(['i', 'm', 's', 'U', '-']);
        let flags = &self.rest[..self.rest.len() - after.len()];
        let (on, off) = flags.split_once('-').unwrap_or((flags, ""));
        self.rest = after;
        let end = self.next().filter(|end| matches!(end, ')' | ':'));
        let end = end.filter(|_| !flags.ends_with('-') && !off.contains('-'));
        let end = end.ok_or("after (? come the flags i, m, s and U, then : or )")?;
        // `u` is always on; naming it keeps the list from being empty.
        self.output.push_str("(?u");
        self.output
            .extend("imsU".chars().filter(|flag| on.contains(*flag) && !off.contains(*flag)));
        self.output.extend(off.chars().take(1).map(|_| '-'));
        self.output.extend("imsU".chars().filter(|flag| off.contains(*flag)));
        self.output.push(end);
        Ok(())
    }

    fn escape(&mut self) -> Step {
        let anchors = [("A", r"\A"), ("z", r"\z"), ("b", r"(?-u:\b)"), ("B", r"(?-u:\B)")];
        if let Some((_, anchor)) = anchors.into_iter().find(|(name, _)| self.skip(name)) {
            self.output.push_str(anchor);
        } else if self.skip("Q") {
            let quoted = self.take_until(r"\E").unwrap_or_else(|| std::mem::take(&mut self.rest));
            quoted.chars().for_each(|c| self.literal(c));
        } else if !self.escaped_class()? {
            let c = self.escaped_character()?;
            self.literal(c);
        }
        Ok(())
    }

    /// Translates what follows a backslash if it names a class, and tells whether it did.
    fn escaped_class(&mut self) -> Step<bool> {
        let Some(letter) = self.rest.chars().next().filter(|c| "dDsSwWpP".contains(*c)) else {
            return Ok(false);
        };
        self.next();
        let mut negated = letter.is_ascii_uppercase();
        let members = match letter.to_ascii_lowercase() {
            'd' => "0-9".into(),
            's' => r"\t\n\f\r\x20".into(),
            'w' => "0-9A-Za-z_".into(),
            _ => {
                let name = if self.skip("{") {
                    negated ^= self.skip("^");
                    self.take_until("}").map(String::from)
                } else {
                    self.next().map(String::from)
                };
                format!(r"\p{{{}}}", name.ok_or(r"\p needs the name of a Unicode class")?)
            }
        };
        _ = write!(self.output, "[{}{members}]", if negated { "^" } else { "" });
        Ok(true)
    }

    fn escaped_character(&mut self) -> Step<char> {
        let start = self.rest;
        let c = self.next().ok_or("it ends with a backslash")?;
        let is_octal = |byte: &u8| matches!(byte, b'0'..=b'7');
        let octal_digits = start.bytes().take(3).take_while(is_octal).count();
        let code = match c {
            'a' => Some(0x07),
            't' => Some(0x09),
            'n' => Some(0x0A),
            'v' => Some(0x0B),
            'f' => Some(0x0C),
            'r' => Some(0x0D),
            'x' => self.hexadecimal(),
            _ if c == '0' || octal_digits > 1 => {
                self.rest = &start[octal_digits..];
                u32::from_str_radix(&start[..octal_digits], 8).ok()
            }
            '1'..='9' => return Err("RE2 has no back-references".into()),
            _ => (c.is_ascii() && !c.is_ascii_alphanumeric()).then_some(c as u32),
        };
        code.and_then(char::from_u32).ok_or_else(|| format!("the escape \\{c} is not valid here"))
    }

    fn hexadecimal(&mut self) -> Option<u32> {
        let digits = if self.skip("{") {
            self.take_until("}")?
        } else {
            let (digits, rest) = self.rest.split_at_checked(2)?;
            self.rest = rest;
            digits
        };
        u32::from_str_radix(digits, 16).ok().filter(|_| !digits.starts_with('+'))
    }

    /// A `]` that comes first is a member.
    fn class(&mut self) -> Step {
        let opening = if self.skip("^") { "[^" } else { "[" };
        self.output.push_str(opening);
        self.class_member()?;
        while !self.skip("]") {
            self.class_member()?;
        }
        self.output.push(']');
        Ok(())
    }

    fn class_member(&mut self) -> Step {
        const NAMES: &str =
            "alnum alpha ascii blank cntrl digit graph lower print punct space upper word xdigit";
        let start = self.rest;
        if self.skip("[:")
            && let Some(name) = self.take_until(":]")
        {
            if !NAMES.split(' ').any(|known| known == name.strip_prefix('^').unwrap_or(name)) {
                return Err(format!("there is no class [:{name}:]"));
            }
            _ = write!(self.output, "[:{name}:]");
            return Ok(());
        }
        self.rest = start;
        if self.skip("\\") && self.escaped_class()? {
            return Ok(());
        }
        self.rest = start;
        self.class_character()?;
        if !self.rest.starts_with("-]") && self.skip("-") {
            self.output.push('-');
            self.class_character()?;
        }
        Ok(())
    }

    fn class_character(&mut self) -> Step {
        let c = match self.next().ok_or("a [ is never closed")? {
            '\\' => self.escaped_character()?,
            c => c,
        };
        self.literal(c);
        Ok(())
    }
}
