//! The verbs for numbers.

use dashu_int::UBig;
use dashu_int::ops::UnsignedAbs;

use super::verb::Verb;
use crate::Number;

/// `%b`, `%d`, `%o`, `%x` and `%X`.
pub(super) fn integer(verb: &Verb, number: &Number) -> Result<String, String> {
    let whole = number.to_big_integer().filter(|_| number.is_integer());
    let magnitude = whole.ok_or("a whole number is required")?.unsigned_abs();
    if magnitude.is_zero() && verb.precision == Some(0) {
        return Ok(String::new());
    }
    let (prefix, digits) = match verb.letter {
        'b' => ("0b", format!("{magnitude:b}")),
        'o' => ("0", format!("{magnitude:o}")),
        'x' => ("0x", format!("{magnitude:x}")),
        'X' => ("0X", format!("{magnitude:X}")),
        _ => ("", magnitude.to_string()),
    };
    let sign = sign(verb, number.is_negative());
    let lead = format!("{sign}{}", if verb.has_flag('#') { prefix } else { "" });
    let digits = zeros(verb.precision.unwrap_or(0).saturating_sub(digits.len())) + &digits;
    let with_zeros = verb.has_flag('0') && !verb.has_flag('-') && verb.precision.is_none();
    Ok(justified(verb, &lead, &digits, with_zeros))
}

/// `%e`, `%E`, `%f`, `%g` and `%G`.
pub(super) fn float(verb: &Verb, number: &Number) -> String {
    let sign = sign(verb, number.has_minus_sign());
    let Some(exact) = Decimal::exact(number) else {
        return justified(verb, if sign.is_empty() { "+" } else { sign }, "Inf", false);
    };
    let places = verb.precision.unwrap_or(6);
    let mut text = match (verb.letter, verb.precision) {
        ('f', _) => exact.rounded(exact.point + places as isize).plain(places),
        ('e' | 'E', _) => exact.rounded(places as isize + 1).scientific(places),
        (_, None) => Decimal::shortest(number).compact(6),
        (_, Some(digits)) => exact.rounded(digits.max(1) as isize).compact(digits.max(1)),
    };
    if verb.letter.is_ascii_uppercase() {
        text.make_ascii_uppercase();
    }
    justified(verb, sign, &text, verb.has_flag('0'))
}

/// `%v`, which is `%g` with no flags.
pub(super) fn shortest(number: &Number) -> String {
    match (number.is_infinite(), number.has_minus_sign()) {
        (true, negative) => if negative { "-Inf" } else { "+Inf" }.into(),
        (false, true) => format!("-{}", Decimal::shortest(number).compact(6)),
        (false, false) => Decimal::shortest(number).compact(6),
    }
}

fn sign(verb: &Verb, is_negative: bool) -> &'static str {
    match () {
        () if is_negative => "-",
        () if verb.has_flag('+') => "+",
        () if verb.has_flag(' ') => " ",
        () => "",
    }
}

fn justified(verb: &Verb, lead: &str, digits: &str, with_zeros: bool) -> String {
    let missing = verb.width.saturating_sub(lead.len() + digits.len());
    if with_zeros {
        return [lead, &zeros(missing), digits].concat();
    }
    let spaces = " ".repeat(missing);
    if verb.has_flag('-') { [lead, digits, &spaces] } else { [&spaces, lead, digits] }.concat()
}

fn zeros(count: usize) -> String {
    "0".repeat(count)
}

/// A magnitude, `0.DIGITS` times ten to the power of `point`, with no zeros around the digits.
struct Decimal {
    digits: String,
    point: isize,
}

impl Decimal {
    fn new(digits: &str, point: isize) -> Self {
        let significant = digits.trim_start_matches('0');
        let leading = (digits.len() - significant.len()) as isize;
        let point = if significant.is_empty() { 1 } else { point - leading };
        Self { digits: significant.trim_end_matches('0').into(), point }
    }

    /// Every digit of the binary value; `None` for an infinity.
    fn exact(number: &Number) -> Option<Self> {
        let (significand, exponent) = number.to_binary_parts()?;
        // Halving is multiplying by five and moving the point.
        let base = UBig::from(if exponent < 0 { 5u8 } else { 2 });
        let digits = (significand.unsigned_abs() * base.pow(exponent.unsigned_abs())).to_string();
        Some(Self::new(&digits, digits.len() as isize + exponent.min(0)))
    }

    fn shortest(number: &Number) -> Self {
        let text = number.to_string();
        let text = text.trim_start_matches('-');
        Self::new(&text.replace('.', ""), text.find('.').unwrap_or(text.len()) as isize)
    }

    /// To this many leading digits, with ties going to an even digit.
    fn rounded(&self, count: isize) -> Self {
        let Ok(count) = usize::try_from(count) else { return Self::new("", 0) };
        let (kept, dropped) = self.digits.split_at(count.min(self.digits.len()));
        let is_odd = kept.ends_with(['1', '3', '5', '7', '9']);
        if dropped < "5" || (dropped == "5" && !is_odd) {
            return Self::new(kept, self.point);
        }
        let mut raised = format!("0{}", kept.trim_end_matches('9'));
        let last = raised.pop().map_or(b'0', |digit| digit as u8);
        raised.push(char::from(last + 1));
        Self::new(&raised, self.point + 1)
    }

    fn digits_at(&self, positions: std::ops::Range<isize>) -> String {
        let digit = |position| self.digits.as_bytes().get(usize::try_from(position).ok()?).copied();
        positions.map(|position| char::from(digit(position).unwrap_or(b'0'))).collect()
    }

    fn with_point_at(&self, point: isize, places: usize) -> String {
        let whole = if point > 0 { self.digits_at(0..point) } else { "0".into() };
        let fraction = self.digits_at(point..point + places as isize);
        if places == 0 { whole } else { format!("{whole}.{fraction}") }
    }

    fn plain(&self, places: usize) -> String {
        self.with_point_at(self.point, places)
    }

    fn scientific(&self, places: usize) -> String {
        format!("{}e{:+03}", self.with_point_at(1, places), self.point - 1)
    }

    /// With no trailing zeros, and an exponent only if it is below -4 or at least `threshold`.
    fn compact(&self, threshold: usize) -> String {
        let count = self.digits.len() as isize;
        if (-4..threshold as isize).contains(&(self.point - 1)) {
            self.plain((count - self.point).max(0) as usize)
        } else {
            self.scientific(self.digits.len() - 1)
        }
    }
}
