//! Writes a block of RFC 1951 in whichever of its three forms is smallest.

use super::Token;
use super::huffman::Code;

const END_OF_BLOCK: usize = 256;
const LENGTH_ORDER: [usize; 19] =
    [16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15];

/// Ties go to the fixed code, then to a dynamic one.
pub(super) fn write(writer: &mut BitWriter, tokens: &[Token], source: Option<&[u8]>) {
    let mut pairs: Vec<(Symbol, Option<Symbol>)> = tokens.iter().map(symbols_of).collect();
    pairs.push((Symbol::plain(END_OF_BLOCK), None));
    let literal_counts = count(pairs.iter().map(|pair| pair.0));
    let distance_counts = count(pairs.iter().filter_map(|pair| pair.1));
    let extra = extra_width(pairs.iter().flat_map(|pair| [Some(pair.0), pair.1]).flatten());
    let cost = |(literals, distances): &(Code, Code)| {
        3 + literals.cost(&literal_counts) + distances.cost(&distance_counts) + extra
    };

    let fixed = fixed_codes();
    let dynamic = (Code::for_counts(&literal_counts, 15), Code::for_counts(&distance_counts, 15));
    let header = Header::describing(&dynamic.0, &dynamic.1);
    let (fixed_cost, dynamic_cost) = (cost(&fixed), cost(&dynamic) + header.cost());
    let is_smaller_stored = |bytes: &&[u8]| {
        bytes.len() <= 0xFFFF && (bytes.len() + 5) * 8 < fixed_cost.min(dynamic_cost)
    };
    if let Some(bytes) = source.filter(is_smaller_stored) {
        return write_stored(writer, bytes, false);
    }
    let (literals, distances) = if dynamic_cost < fixed_cost {
        writer.bits(0b100, 3);
        header.write(writer);
        dynamic
    } else {
        writer.bits(0b010, 3);
        fixed
    };
    for (literal, distance) in pairs {
        writer.symbol(&literals, literal);
        distance.into_iter().for_each(|distance| writer.symbol(&distances, distance));
    }
}

pub(super) fn write_stored(writer: &mut BitWriter, bytes: &[u8], is_last: bool) {
    let length = bytes.len() as u16;
    writer.bits(is_last.into(), 3);
    writer.bytes(&[length.to_le_bytes(), (!length).to_le_bytes()].concat());
    writer.bytes(bytes);
}

fn fixed_codes() -> (Code, Code) {
    let literals = [vec![8; 144], vec![9; 112], vec![7; 24], vec![8; 8]].concat();
    (Code::with_lengths(literals), Code::with_lengths(vec![5; 30]))
}

/// A symbol of some alphabet, and the raw bits that follow it.
#[derive(Clone, Copy)]
struct Symbol {
    number: usize,
    extra: usize,
    extra_width: u32,
}

impl Symbol {
    fn plain(number: usize) -> Self {
        Self { number, extra: 0, extra_width: 0 }
    }

    /// In an alphabet from `first` that has `2 ^ precision` symbols for each doubling of the value.
    fn ranged(value: usize, first: usize, precision: u32) -> Self {
        let extra_width = value.max(1).ilog2().saturating_sub(precision);
        let number = first + ((extra_width as usize) << precision) + (value >> extra_width);
        Self { number, extra: value % (1 << extra_width), extra_width }
    }
}

fn symbols_of(token: &Token) -> (Symbol, Option<Symbol>) {
    match *token {
        Token::Literal(byte) => (Symbol::plain(byte.into()), None),
        Token::Copy { length, distance } => {
            let length =
                if length == 258 { Symbol::plain(285) } else { Symbol::ranged(length - 3, 257, 2) };
            (length, Some(Symbol::ranged(distance - 1, 0, 1)))
        }
    }
}

/// Up to the last symbol in use. A code cannot be empty, so symbol 0 stands in where there is none.
fn count(symbols: impl Iterator<Item = Symbol>) -> Vec<usize> {
    let mut counts = Vec::new();
    for symbol in symbols {
        counts.resize(counts.len().max(symbol.number + 1), 0);
        counts[symbol.number] += 1;
    }
    if counts.is_empty() { vec![1] } else { counts }
}

fn extra_width(symbols: impl Iterator<Item = Symbol>) -> usize {
    symbols.map(|symbol| symbol.extra_width as usize).sum()
}

/// The lengths of a dynamic block's two codes, run-length encoded in a third.
struct Header {
    alphabet_sizes: (usize, usize),
    runs: Vec<Symbol>,
    code: Code,
}

impl Header {
    fn describing(literals: &Code, distances: &Code) -> Self {
        let lengths = [&literals.lengths[..], &distances.lengths[..]].concat();
        let mut runs = Vec::new();
        for run in lengths.chunk_by(|left, right| left == right) {
            encode_run(run[0].into(), run.len(), &mut runs);
        }
        let code = Code::for_counts(&count(runs.iter().copied()), 7);
        Self { alphabet_sizes: (literals.lengths.len(), distances.lengths.len()), runs, code }
    }

    fn own_lengths(&self) -> Vec<u8> {
        let length = |symbol| self.code.lengths.get(symbol).copied().unwrap_or(0);
        let mut lengths = LENGTH_ORDER.map(length).to_vec();
        while lengths.len() > 4 && lengths.ends_with(&[0]) {
            lengths.pop();
        }
        lengths
    }

    fn cost(&self) -> usize {
        let runs = || self.runs.iter().copied();
        14 + 3 * self.own_lengths().len() + self.code.cost(&count(runs())) + extra_width(runs())
    }

    fn write(&self, writer: &mut BitWriter) {
        let own_lengths = self.own_lengths();
        writer.bits(self.alphabet_sizes.0 - 257, 5);
        writer.bits(self.alphabet_sizes.1 - 1, 5);
        writer.bits(own_lengths.len() - 4, 4);
        own_lengths.iter().for_each(|length| writer.bits((*length).into(), 3));
        self.runs.iter().for_each(|run| writer.symbol(&self.code, *run));
    }
}

fn encode_run(length: usize, mut left: usize, runs: &mut Vec<Symbol>) {
    if length != 0 {
        runs.push(Symbol::plain(length));
        left -= 1;
    }
    while left >= 3 {
        let (number, least, most, extra_width) = match (length, left) {
            (0, 11..) => (18, 11, 138, 7),
            (0, _) => (17, 3, 10, 3),
            _ => (16, 3, 6, 2),
        };
        let taken = left.min(most);
        runs.push(Symbol { number, extra: taken - least, extra_width });
        left -= taken;
    }
    runs.extend(std::iter::repeat_n(Symbol::plain(length), left));
}

pub(super) struct BitWriter {
    output: Vec<u8>,
    pending: usize,
    pending_width: u32,
}

impl BitWriter {
    pub fn after(output: Vec<u8>) -> Self {
        Self { output, pending: 0, pending_width: 0 }
    }

    fn bits(&mut self, value: usize, width: u32) {
        self.pending |= value << self.pending_width;
        self.pending_width += width;
        while self.pending_width >= 8 {
            self.output.push(self.pending as u8);
            self.pending >>= 8;
            self.pending_width -= 8;
        }
    }

    fn symbol(&mut self, code: &Code, symbol: Symbol) {
        self.bits(code.bits[symbol.number] as usize, code.lengths[symbol.number].into());
        self.bits(symbol.extra, symbol.extra_width);
    }

    /// Starts at the next whole byte.
    pub fn bytes(&mut self, bytes: &[u8]) {
        self.bits(0, (8 - self.pending_width) % 8);
        self.output.extend_from_slice(bytes);
    }

    pub fn finish(self) -> Vec<u8> {
        self.output
    }
}
