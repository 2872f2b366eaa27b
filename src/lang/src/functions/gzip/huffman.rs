//! Prefix codes of limited length.

pub(super) struct Code {
    /// By symbol; zero for one that is not used.
    pub lengths: Vec<u8>,
    /// By symbol, with the first bit lowest.
    pub bits: Vec<u32>,
}

impl Code {
    /// The canonical code of RFC 1951 for these lengths.
    pub fn with_lengths(lengths: Vec<u8>) -> Self {
        let mut bits = vec![0; lengths.len()];
        let mut next: u32 = 0;
        for length in 1..=15 {
            for symbol in (0..lengths.len()).filter(|symbol| lengths[*symbol] == length) {
                bits[symbol] = next.reverse_bits() >> (32 - length);
                next += 1;
            }
            next <<= 1;
        }
        Self { lengths, bits }
    }

    /// The best code by package-merge. Of two equal weights, a package goes before a symbol.
    pub fn for_counts(counts: &[usize], longest: usize) -> Self {
        let mut symbols: Vec<usize> = (0..counts.len()).filter(|s| counts[*s] > 0).collect();
        symbols.sort_by_key(|symbol| counts[*symbol]);
        let mut lengths = vec![0; counts.len()];
        if let [only] = symbols[..] {
            lengths[only] = 1;
            return Self::with_lengths(lengths);
        }

        // Each entry is a weight, and whether it is a symbol's.
        let mut levels: Vec<Vec<(usize, bool)>> = Vec::new();
        for _ in 0..longest.min(symbols.len() - 1) {
            let pairs = levels.last().map_or(&[][..], Vec::as_slice).chunks_exact(2);
            let packages = pairs.map(|pair| (pair[0].0 + pair[1].0, false));
            let mut level: Vec<_> =
                packages.chain(symbols.iter().map(|s| (counts[*s], true))).collect();
            level.sort_unstable();
            levels.push(level);
        }
        let mut chosen = 2 * symbols.len() - 2;
        for level in levels.iter().rev() {
            let singles = level[..chosen].iter().filter(|(_, is_symbol)| *is_symbol).count();
            symbols[..singles].iter().for_each(|symbol| lengths[*symbol] += 1);
            chosen = 2 * (chosen - singles);
        }
        Self::with_lengths(lengths)
    }

    /// In bits, for symbols that occur this often.
    pub fn cost(&self, counts: &[usize]) -> usize {
        counts.iter().zip(&self.lengths).map(|(count, length)| count * usize::from(*length)).sum()
    }
}
