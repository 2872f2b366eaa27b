//! Finds repeats with hash chains and one step of lazy matching. Every constant shapes the output.

use super::Token;

const WINDOW: usize = 1 << 15;
const SHORTEST: usize = 4;
const LONGEST: usize = 258;
/// A match of the shortest length is not worth a greater distance.
const FARTHEST_SHORT_MATCH: usize = 4096;
/// A match this long is taken without trying the next position.
const UNCHALLENGED: usize = 16;
/// A match this long ends the search.
const SATISFYING: usize = 128;
const CANDIDATES: usize = 128;
const HASH_BITS: u32 = 17;
const BLOCK_TOKENS: usize = 1 << 14;

/// Gives each block's tokens, and its source bytes if those are still within the buffer.
pub(super) fn split_into_blocks(input: &[u8], mut emit: impl FnMut(&[Token], Option<&[u8]>)) {
    let mut matcher = Matcher::new(input);
    let (mut tokens, mut block_start, mut position) = (Vec::new(), 0, 0);
    let mut found = matcher.best_at(0);
    while position < input.len() {
        let length = found.map_or(0, |(length, _)| length);
        let is_open = length < UNCHALLENGED && input.len() - position - 1 > length;
        matcher.slide_to(position + 1);
        let rival = if is_open { matcher.best_at(position + 1) } else { None };
        let token = match found {
            Some((length, distance)) if rival.is_none_or(|(rival, _)| rival <= length) => {
                Token::Copy { length, distance }
            }
            _ => Token::Literal(input[position]),
        };
        tokens.push(token);
        position += if let Token::Copy { length, .. } = token { length } else { 1 };
        if tokens.len() == BLOCK_TOKENS || position == input.len() {
            let source = &input[block_start..position];
            emit(&tokens, (block_start >= matcher.buffer_start).then_some(source));
            tokens.clear();
            block_start = position;
        }
        found = if let Token::Literal(_) = token { rival } else { matcher.best_at(position) };
    }
}

struct Matcher<'a> {
    input: &'a [u8],
    /// Go holds two windows of input at a time, and cannot match what lies before them.
    buffer_start: usize,
    /// All positions before this one are in the chains.
    indexed: usize,
    /// By hash, the latest position plus one.
    latest: Vec<usize>,
    /// By position within the window, the previous position with the same hash, plus one.
    earlier: Vec<usize>,
}

impl<'a> Matcher<'a> {
    fn new(input: &'a [u8]) -> Self {
        let (latest, earlier) = (vec![0; 1 << HASH_BITS], vec![0; WINDOW]);
        Self { input, buffer_start: 0, indexed: 0, latest, earlier }
    }

    fn slide_to(&mut self, position: usize) {
        let buffer_end = self.buffer_start + 2 * WINDOW;
        if buffer_end < self.input.len() && position + SHORTEST + LONGEST > buffer_end {
            self.buffer_start += WINDOW;
        }
    }

    /// Adds positions up to this one, unless too few bytes follow it.
    fn index_through(&mut self, position: usize) -> Option<()> {
        while self.indexed <= position {
            let word = u32::from_be_bytes(*self.input.get(self.indexed..)?.first_chunk()?);
            let hash = word.wrapping_mul(0x1E35_A7BD) >> (32 - HASH_BITS);
            let previous = std::mem::replace(&mut self.latest[hash as usize], self.indexed + 1);
            self.earlier[self.indexed % WINDOW] = previous;
            self.indexed += 1;
        }
        Some(())
    }

    /// The length and distance of the best match; the nearest wins a tie.
    fn best_at(&mut self, position: usize) -> Option<(usize, usize)> {
        self.slide_to(position);
        self.index_through(position)?;
        let wanted = &self.input[position..self.input.len().min(position + LONGEST)];
        let oldest = position.saturating_sub(WINDOW).max(self.buffer_start);
        let before = |later: &usize| {
            // The slot of a position one whole window back now belongs to this one.
            let is_overwritten = later + WINDOW == position;
            self.earlier[later % WINDOW]
                .checked_sub(1)
                .filter(|at| *at >= oldest && !is_overwritten)
        };
        let mut best = None;
        for candidate in std::iter::successors(before(&position), before).take(CANDIDATES) {
            let pairs = wanted.iter().zip(&self.input[candidate..]);
            let length = pairs.take_while(|(left, right)| left == right).count();
            let distance = position - candidate;
            let is_longer = length > best.map_or(SHORTEST - 1, |(length, _)| length);
            if is_longer && (length > SHORTEST || distance <= FARTHEST_SHORT_MATCH) {
                best = Some((length, distance));
                if length >= SATISFYING.min(wanted.len()) {
                    break;
                }
            }
        }
        best
    }
}
