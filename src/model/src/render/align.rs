//! Which element before a change is which element after it, in close to linear time.

use std::collections::{HashMap, HashSet};
use std::hash::Hash;

use imara_diff::{Algorithm, Diff, Token};
use loam_lang::Value;

/// An element's position before and after. At least one is present.
pub type Match = (Option<usize>, Option<usize>);

pub fn by_position(before: &[Value], after: &[Value]) -> Vec<Match> {
    let within = |items: &[Value], index| (index < items.len()).then_some(index);
    let indexes = 0..before.len().max(after.len());
    indexes.map(|index| (within(before, index), within(after, index))).collect()
}

/// The old elements, then those that are new.
pub fn set(before: &[Value], after: &[Value]) -> Vec<Match> {
    let known = after.iter().enumerate().filter_map(|(index, it)| Some((identity(it)?, index)));
    let positions: HashMap<_, _> = known.collect();
    let partner = |item| positions.get(&identity(item)?).copied();
    let old: Vec<_> = before.iter().enumerate().map(|(at, it)| (Some(at), partner(it))).collect();
    let taken: HashSet<_> = old.iter().filter_map(|(_, partner)| *partner).collect();
    let new = (0..after.len()).filter(|index| !taken.contains(index));
    old.into_iter().chain(new.map(|index| (None, Some(index)))).collect()
}

/// Between the elements that stay, `alike` tells whether a new one is an old one edited.
pub fn list(
    before: &[Value],
    after: &[Value],
    alike: impl Fn(&Value, &Value) -> bool,
) -> Vec<Match> {
    // What holds an unknown equals nothing else.
    let keys = |items: &[Value], side: bool| -> Vec<_> {
        items.iter().enumerate().map(|(index, it)| identity(it).ok_or((side, index))).collect()
    };
    in_order(&keys(before, false), &keys(after, true), |old, new| alike(&before[old], &after[new]))
}

pub fn lines(before: &[&str], after: &[&str]) -> Vec<Match> {
    in_order(before, after, |_, _| false)
}

fn in_order<'a, T: Eq + Hash>(
    before: &'a [T],
    after: &'a [T],
    alike: impl Fn(usize, usize) -> bool,
) -> Vec<Match> {
    let mut tokens = HashMap::new();
    let mut intern = |item: &'a T| {
        let next = Token(tokens.len() as u32);
        *tokens.entry(item).or_insert(next)
    };
    let old_tokens: Vec<_> = before.iter().map(&mut intern).collect();
    let new_tokens: Vec<_> = after.iter().map(&mut intern).collect();
    let mut diff = Diff::default();
    diff.compute_with(Algorithm::Myers, &old_tokens, &new_tokens, tokens.len() as u32);

    let (mut old, mut new, mut matches) = (0, 0, vec![]);
    while old < before.len() || new < after.len() {
        let goes = old < before.len() && diff.is_removed(old as u32);
        let comes = new < after.len() && diff.is_added(new as u32);
        let (takes_old, takes_new) = match (goes, comes) {
            (true, true) => (true, alike(old, new)),
            (false, false) => (true, true),
            one_side => one_side,
        };
        matches.push((takes_old.then_some(old), takes_new.then_some(new)));
        old += usize::from(takes_old);
        new += usize::from(takes_new);
    }
    matches
}

/// Overlooks marks, so that a value which is sensitive on one side only meets itself and is hidden.
fn identity(value: &Value) -> Option<String> {
    value.to_json().ok()
}
