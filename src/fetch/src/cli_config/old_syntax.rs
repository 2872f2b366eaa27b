//! CLI configuration is written in HCL 1, where line breaks and commas between arguments are
//! optional and a block's arguments may have quoted names. hcl-rs reads HCL 2, so the text is laid
//! out afresh for it.

use hcl::Body;

/// Blocks whose arguments have quoted names. HCL 2 allows those only in an object.
const OBJECT_BLOCKS: [&str; 2] = ["dev_overrides", "services"];

pub fn parse(text: &str) -> Result<Body, String> {
    let tokens = tokens(text);
    let mut relaid = String::new();
    // For each line of `relaid`, the line that it came from.
    let mut origins = vec![1];
    let (mut previous, mut open_lists) = ("", 0);
    for (index, &(token, line)) in tokens.iter().enumerate() {
        let next = tokens.get(index + 1).map_or("", |(token, _)| token);
        open_lists += i32::from(token == "[") - i32::from(token == "]");
        if token == "," && open_lists == 0 {
            continue;
        }
        let follows_argument = matches!(previous, "{" | "}" | "]") || next == "=";
        let starts_line = line > origins[origins.len() - 1] && token != "{" && previous != "=";
        if follows_argument || starts_line || token == "}" {
            relaid.push('\n');
            origins.push(line);
        }
        if token == "{" && OBJECT_BLOCKS.contains(&previous) {
            relaid.push('=');
        }
        relaid.extend([" ", token]);
        previous = token;
    }
    hcl::parse(&(relaid + "\n")).map_err(|error| match error {
        hcl::Error::Parse(error) => {
            let line = origins[error.location().line().clamp(1, origins.len()) - 1];
            format!("line {line}: {}", error.message())
        }
        other => other.to_string(),
    })
}

/// Strings, words and single marks, each with its line. Comments are dropped.
fn tokens(text: &str) -> Vec<(&str, usize)> {
    let (mut rest, mut line, mut tokens) = (text, 1, Vec::new());
    while let Some(first) = rest.chars().next() {
        let through = |end: &str| rest.find(end).map_or(rest.len(), |at| at + end.len());
        let is_word = |it: char| it.is_alphanumeric() || matches!(it, '_' | '-' | '.');
        let (length, kept) = match first {
            '"' => (string_length(rest), true),
            _ if first == '#' || rest.starts_with("//") => (through("\n"), false),
            _ if rest.starts_with("/*") => (through("*/"), false),
            _ if is_word(first) => (rest.find(|it| !is_word(it)).unwrap_or(rest.len()), true),
            _ => (first.len_utf8(), !first.is_whitespace()),
        };
        let token;
        (token, rest) = rest.split_at(length);
        tokens.extend(kept.then_some((token, line)));
        line += token.matches('\n').count();
    }
    tokens
}

/// A string that is not closed ends with its line.
fn string_length(text: &str) -> usize {
    let mut escaped = false;
    for (at, character) in text.char_indices().skip(1) {
        match character {
            '\n' => return at,
            '"' if !escaped => return at + 1,
            _ => escaped = character == '\\' && !escaped,
        }
    }
    text.len()
}
