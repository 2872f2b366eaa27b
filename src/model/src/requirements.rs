//! Which providers a configuration needs, and which were chosen.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

pub use semver::Version;
use serde::{Deserialize, Serialize};

use crate::address::ProviderSource;

pub type Requirements = BTreeMap<ProviderSource, VersionConstraints>;

/// Constraints in OpenTofu's notation, such as `>= 1.2, != 1.4.0, ~> 1.3`. Empty allows any release.
#[derive(Debug, Clone, Default, PartialEq, Eq)]
pub struct VersionConstraints(BTreeSet<Constraint>);

/// Ordered as a lock file lists them.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
struct Constraint {
    version: Version,
    operator: Operator,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Operator {
    Greater,
    AtLeast,
    Exactly,
    /// `~> 1.2.3`
    SameMinor,
    /// `~> 1.2`
    SameMajor,
    AtMost,
    Less,
    Not,
}

impl VersionConstraints {
    pub fn parse(text: &str) -> Result<Self, String> {
        if text.trim().is_empty() {
            return Ok(Self::default());
        }
        text.split(',')
            .map(|item| Constraint::parse(item.trim()))
            .collect::<Result<_, _>>()
            .map(Self)
    }

    /// The notation for modules and for OpenTofu itself: `v1.2` is a version, and `~> 1` has no
    /// upper bound.
    pub fn parse_lenient(text: &str) -> Result<Self, String> {
        let items = text.split(',').map(|item| {
            let version = item.trim_start_matches([' ', '\t', '<', '>', '=', '!', '~']);
            let operator = item[..item.len() - version.len()].trim();
            let operator = if operator == "~>" && !version.contains('.') { ">=" } else { operator };
            format!("{operator} {}", version.strip_prefix('v').unwrap_or(version))
        });
        Self::parse(&items.collect::<Vec<_>>().join(","))
    }

    /// A pre-release is allowed only where a constraint names exactly that version.
    pub fn allows(&self, version: &Version) -> bool {
        let names_it = |it: &Constraint| it.operator == Operator::Exactly && it.version == *version;
        (version.pre.is_empty() || self.0.iter().any(names_it))
            && self.0.iter().all(|constraint| constraint.holds_for(version))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Requires what `other` requires as well.
    pub fn merge(&mut self, other: &Self) {
        self.0.extend(other.0.iter().cloned());
    }
}

impl Constraint {
    fn parse(text: &str) -> Result<Self, String> {
        let rest = text.trim_start_matches(['<', '>', '=', '!', '~', '^']);
        let (symbol, written) = (&text[..text.len() - rest.len()], rest.trim_start());
        let (numbers, suffix) = written.split_at(written.find(['-', '+']).unwrap_or(written.len()));
        let malformed = || {
            format!(
                "{text:?} is not a version constraint; write a version such as 1.2.3, after an \
                 operator if need be, and put commas between constraints"
            )
        };
        let numbers: Vec<u64> = numbers
            .split('.')
            .map(str::parse)
            .collect::<Result<_, _>>()
            .map_err(|_| malformed())?;
        let (major, minor, patch) = match numbers[..] {
            [major] => (major, 0, 0),
            [major, minor] => (major, minor, 0),
            [major, minor, patch] => (major, minor, patch),
            _ => return Err(malformed()),
        };
        let version =
            format!("{major}.{minor}.{patch}{suffix}").parse().map_err(|_| malformed())?;
        let operator = match symbol {
            ">" => Operator::Greater,
            ">=" => Operator::AtLeast,
            "" | "=" => Operator::Exactly,
            "~>" if numbers.len() == 3 => Operator::SameMinor,
            "~>" => Operator::SameMajor,
            "<=" => Operator::AtMost,
            "<" => Operator::Less,
            "!=" => Operator::Not,
            _ => return Err(format!("{symbol:?} is not one of =, !=, >, >=, <, <= and ~>")),
        };
        Ok(Self { version, operator })
    }

    fn holds_for(&self, version: &Version) -> bool {
        let order = version.cmp_precedence(&self.version);
        let same_major = order.is_ge() && version.major == self.version.major;
        match self.operator {
            Operator::Greater => order.is_gt(),
            Operator::AtLeast => order.is_ge(),
            Operator::Exactly => *version == self.version,
            Operator::SameMinor => same_major && version.minor == self.version.minor,
            Operator::SameMajor => same_major,
            Operator::AtMost => order.is_le(),
            Operator::Less => order.is_lt(),
            Operator::Not => *version != self.version,
        }
    }
}

/// The normal form that a lock file holds.
impl fmt::Display for VersionConstraints {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Constraint::to_string).collect::<Vec<_>>().join(", "))
    }
}

impl fmt::Display for Constraint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let symbol = match self.operator {
            Operator::Greater => "> ",
            Operator::AtLeast => ">= ",
            Operator::Exactly => "",
            Operator::SameMinor | Operator::SameMajor => "~> ",
            Operator::AtMost => "<= ",
            Operator::Less => "< ",
            Operator::Not => "!= ",
        };
        let mut version = self.version.to_string();
        if self.operator == Operator::SameMajor {
            let short = format!("{}.{}", self.version.major, self.version.minor);
            version.replace_range(..short.len() + ".0".len(), &short);
        }
        write!(f, "{symbol}{version}")
    }
}

/// The package that a plan was made with, and so must be applied with.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct PinnedProvider {
    pub version: Version,
    /// `h1:…`
    pub hash: String,
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(constraints: &str, allowed: &[&str], refused: &[&str]) {
        let constraints = VersionConstraints::parse(constraints).unwrap();
        let allows = |version: &&str| constraints.allows(&version.parse().unwrap());
        assert!(allowed.iter().all(allows) && !refused.iter().any(allows), "{constraints}");
    }

    #[test]
    fn the_pessimistic_operator_lets_the_last_number_grow() {
        check("~> 1.2.3", &["1.2.3", "1.2.9"], &["1.2.2", "1.3.0"]);
        check("~> 1.2", &["1.2.0", "1.9.0"], &["1.1.9", "2.0.0"]);
        check("~> 1", &["1.0.0", "1.9.0"], &["2.0.0"]);
    }

    #[test]
    fn every_constraint_must_hold() {
        check(">1, != 1.4,<=2", &["1.0.1", "2.0.0"], &["1.0.0", "1.4.0", "2.0.1"]);
    }

    #[test]
    fn a_pre_release_must_be_named_exactly() {
        check("", &["1.0.0"], &["1.0.0-rc1"]);
        check(">= 1.0.0-rc1", &["1.0.0"], &["1.0.0-rc1", "1.0.0-rc2"]);
        check("1.0.0-rc1, > 0.9", &["1.0.0-rc1"], &["1.0.0"]);
    }

    #[test]
    fn the_normal_form_is_that_of_a_lock_file() {
        let text = "!= 1.4, >= 1.2, ~> 3, < 9.0.0-beta, <= 8, > 1, ~>3.9.0,>=1.2.0, >=3.9, =3.9";
        assert_eq!(
            VersionConstraints::parse(text).unwrap().to_string(),
            "> 1.0.0, >= 1.2.0, != 1.4.0, ~> 3.0, >= 3.9.0, 3.9.0, ~> 3.9.0, <= 8.0.0, < 9.0.0-beta"
        );
    }

    #[test]
    fn other_notations_are_refused() {
        for text in ["v1.0", "1.*", "^1.0", "=> 1", "> 1 < 2", "1,", "1.2.3.4", "latest"] {
            assert!(VersionConstraints::parse(text).is_err(), "{text}");
        }
    }
}
