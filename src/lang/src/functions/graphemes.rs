//! Characters as a reader counts them.

use unicode_segmentation::UnicodeSegmentation;

/// Grapheme clusters by the rules of Unicode 15.0, which OpenTofu follows.
pub(super) fn graphemes(text: &str) -> impl Iterator<Item = &str> {
    text.graphemes(true).flat_map(|mut cluster| {
        std::iter::from_fn(move || {
            let (first, rest) = cluster.split_at(conjunct_joint(cluster).unwrap_or(cluster.len()));
            cluster = rest;
            Some(first).filter(|first| !first.is_empty())
        })
    })
}

/// Later versions join a virama to the consonant after it. The joint is between two characters
/// of which neither would cling to a Latin letter.
fn conjunct_joint(cluster: &str) -> Option<usize> {
    let are_apart = |pair: [char; 2]| String::from_iter(pair).graphemes(true).count() == 2;
    let pairs = cluster.chars().zip(cluster.char_indices().skip(1));
    pairs.into_iter().find_map(|(previous, (joint, next))| {
        let is_brahmic =
            matches!(next as u32, 0x900..0x1100 | 0x1700..0x1D00 | 0xA980..0xAC00 | 0x10A00..0x12000);
        (is_brahmic && are_apart([previous, 'a']) && are_apart(['a', next])).then_some(joint)
    })
}
