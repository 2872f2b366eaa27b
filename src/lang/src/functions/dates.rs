//! Functions on RFC 3339 timestamps.

use std::sync::LazyLock;

use jiff::civil::DateTime;
use jiff::{SignedDuration, Timestamp};
use regex::{Captures, Regex};

use super::signature::{Call, Function, Outcome, failure, fault, string};
use crate::{Type, Value};

pub(super) fn functions() -> Vec<Function> {
    let two = || [string(), string()];
    vec![
        Function::new("timestamp", [], Type::String, |call| Ok(spelt(call.host.now()))),
        Function::new("plantimestamp", [], Type::String, |call| Ok(spelt(call.host.plan_time())))
            .nullable(),
        Function::new("formatdate", two(), Type::String, formatdate),
        Function::new("timeadd", two(), Type::String, timeadd).nullable(),
        Function::new("timecmp", two(), Type::Number, timecmp),
    ]
}

fn spelt(time: Option<Timestamp>) -> Value {
    let spell = |time: Timestamp| Value::string(time.strftime("%Y-%m-%dT%H:%M:%SZ").to_string());
    time.map_or(Value::unknown(Type::String), spell)
}

/// A reading of a clock, and how many minutes that clock is ahead of UTC.
pub(super) struct Moment {
    local: DateTime,
    offset: i32,
}

impl Moment {
    /// From groups named `year` to `second`, `fraction` and `zone`. Those missing count as zero.
    pub fn from_groups(groups: &Captures) -> Option<Self> {
        let text = |name| groups.name(name).map_or("0", |group| group.as_str());
        let part = |name| text(name).parse::<i8>().ok();
        let nanoseconds = format!("{:0<9.9}", text("fraction")).parse().ok()?;
        let date = jiff::civil::Date::new(text("year").parse().ok()?, part("month")?, part("day")?);
        let time =
            jiff::civil::Time::new(part("hour")?, part("minute")?, part("second")?, nanoseconds);
        let zone = text("zone");
        let (hours, minutes) = zone[1..].split_once(':').unwrap_or(("0", "0"));
        let (hours, minutes): (i32, i32) = (hours.parse().ok()?, minutes.parse().ok()?);
        let offset = (hours * 60 + minutes) * if zone.starts_with('-') { -1 } else { 1 };
        let local = date.ok()?.to_datetime(time.ok()?);
        (hours <= 24 && minutes <= 60).then_some(Self { local, offset })
    }

    /// RFC 3339, to the second.
    pub fn to_value(&self) -> Value {
        self.spelt_with_year(self.local.year())
    }

    fn spelt_with_year(&self, year: i16) -> Value {
        let (sign, rest) = (if year < 0 { "-" } else { "" }, self.local.strftime("%m-%dT%H:%M:%S"));
        Value::string(format!("{sign}{:04}-{rest}{}", year.abs(), self.zone()))
    }

    fn zone(&self) -> String {
        if self.offset == 0 { "Z".into() } else { self.numeric_zone(":") }
    }

    fn numeric_zone(&self, separator: &str) -> String {
        let (sign, minutes) = (if self.offset < 0 { '-' } else { '+' }, self.offset.abs());
        format!("{sign}{:02}{separator}{:02}", minutes / 60, minutes % 60)
    }

    fn since_epoch(&self) -> SignedDuration {
        self.local.duration_since(DateTime::ZERO) - SignedDuration::from_mins(self.offset.into())
    }
}

/// `timecmp` alone also takes a one-digit hour, a decimal comma and an offset such as `+24:00`.
fn moment(call: &Call, position: usize, lenient: bool) -> Outcome<Moment> {
    static SYNTAX: LazyLock<Regex> = LazyLock::new(|| {
        let date = r"(?<year>\d{4})-(?<month>\d\d)-(?<day>\d\d)";
        let time = r"(?<hour>\d\d?):(?<minute>\d\d):(?<second>\d\d)([.,](?<fraction>\d+))?";
        Regex::new(&format!(r"(?-u)^{date}T{time}(?<zone>Z|[+-]\d\d:\d\d)$")).expect("it is valid")
    });
    let is_strict = |groups: &Captures| {
        let zone = &groups["zone"];
        let zone_fits = zone == "Z" || (&zone[1..3] < "24" && &zone[4..] < "60");
        groups["hour"].len() == 2 && !groups[0].contains(',') && zone_fits
    };
    let refused = |why| fault(position, format!("{} {why}", call.shown(position)));
    let groups = SYNTAX.captures(call.text(position)).filter(|groups| lenient || is_strict(groups));
    let groups = groups
        .ok_or_else(|| refused("is not an RFC 3339 timestamp such as 2030-01-31T18:00:00Z"))?;
    Moment::from_groups(&groups).ok_or_else(|| refused("names a day or time that does not exist"))
}

fn timecmp(call: &Call) -> Outcome {
    let (left, right) = (moment(call, 0, true)?, moment(call, 1, true)?);
    Ok(Value::number(left.since_epoch().cmp(&right.since_epoch()) as i32))
}

fn timeadd(call: &Call) -> Outcome {
    let start = moment(call, 0, false)?;
    let nanoseconds = parse_duration(call.text(1)).ok_or_else(|| {
        let rule = "use the units ns, us, ms, s, m and h, for at most 292 years";
        fault(1, format!("{} is not a duration such as 1h30m; {rule}", call.shown(1)))
    })?;
    // The calendar repeats every 400 years, which lets the result pass the year 9999.
    let shift = start.local.year() / 400 * 400;
    let local = start.local.with().year(start.local.year() - shift).build().map_err(failure)?;
    let local = local.checked_add(SignedDuration::from_nanos(nanoseconds)).map_err(failure)?;
    Ok(Moment { local, ..start }.spelt_with_year(local.year() + shift))
}

/// Nanoseconds in a signed run of numbers with units, in any order: `-1.5h30m`.
fn parse_duration(text: &str) -> Option<i64> {
    let is_numeric = |c: char| c.is_ascii_digit() || c == '.';
    let mut rest = text.strip_prefix(['+', '-']).unwrap_or(text);
    if rest == "0" {
        return Some(0);
    }
    let mut total: i128 = 0;
    loop {
        let (number, after) = rest.split_at(rest.find(|c| !is_numeric(c))?);
        let (unit, after) = after.split_at(after.find(is_numeric).unwrap_or(after.len()));
        total += nanoseconds_in(number, unit)?;
        rest = after;
        if rest.is_empty() {
            return i64::try_from(if text.starts_with('-') { -total } else { total }).ok();
        }
    }
}

fn nanoseconds_in(number: &str, unit: &str) -> Option<i128> {
    let unit: i128 = match unit {
        "ns" => 1,
        "us" | "\u{B5}s" | "\u{3BC}s" => 1_000,
        "ms" => 1_000_000,
        "s" => 1_000_000_000,
        "m" => 60_000_000_000,
        "h" => 3_600_000_000_000,
        _ => return None,
    };
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    if (whole.is_empty() && fraction.is_empty()) || fraction.contains('.') {
        return None;
    }
    let whole: u64 = format!("0{whole}").parse().ok()?;
    let fraction: i128 = format!("{fraction:0<18.18}").parse().ok()?;
    Some(i128::from(whole) * unit + fraction * unit / 10i128.pow(18))
}

/// A run of one letter is a field, `'` quotes text, and `''` is a quote.
fn formatdate(call: &Call) -> Outcome {
    let moment = moment(call, 1, false)?;
    let malformed = |cause| call.fault_with_cause(0, "the format is not valid", cause);
    let (mut output, mut rest, mut quoted) = (String::new(), call.text(0), false);
    while let Some(first) = rest.chars().next() {
        let mut length = first.len_utf8();
        if rest.starts_with("''") {
            output.push('\'');
            length = 2;
        } else if first == '\'' {
            quoted = !quoted;
        } else if quoted || !first.is_ascii_alphabetic() {
            output.push(first);
        } else {
            length = rest.len() - rest.trim_start_matches(first).len();
            let name = &rest[..length];
            output += &field(&moment, name).ok_or_else(|| {
                malformed(format!("{name:?} is not a field; put plain letters between ' marks"))
            })?;
        }
        rest = &rest[length..];
    }
    if quoted {
        return Err(malformed("a ' is never closed".into()));
    }
    Ok(Value::string(output))
}

fn field(moment: &Moment, name: &str) -> Option<String> {
    let directive = match name {
        "YYYY" => "%Y",
        "YY" => return Some(format!("{:02}", moment.local.year() % 100)),
        "MMMM" => "%B",
        "MMM" => "%b",
        "MM" => "%m",
        "M" => "%-m",
        "DD" => "%d",
        "D" => "%-d",
        "EEEE" => "%A",
        "EEE" => "%a",
        "hh" => "%H",
        "h" => "%-H",
        "HH" => "%I",
        "H" => "%-I",
        "AA" => "%p",
        "aa" => "%P",
        "mm" => "%M",
        "m" => "%-M",
        "ss" => "%S",
        "s" => "%-S",
        "ZZZZZ" => return Some(moment.numeric_zone(":")),
        "ZZZ" if moment.offset == 0 => "UTC",
        "ZZZZ" | "ZZZ" => return Some(moment.numeric_zone("")),
        "Z" => return Some(moment.zone()),
        _ => return None,
    };
    Some(moment.local.strftime(directive).to_string())
}
