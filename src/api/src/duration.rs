//! Durations as Go writes them.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;
use std::time::Duration;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::{Deserialize, Serialize};

/// A duration such as `90s` or `1h30m`. It keeps its spelling, so writing an object back never
/// changes it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct GoDuration {
    text: String,
    length: Duration,
}

impl GoDuration {
    pub fn get(&self) -> Duration {
        self.length
    }

    pub(crate) fn minutes(count: u64) -> Self {
        Self { text: format!("{count}m"), length: Duration::from_mins(count) }
    }

    pub(crate) fn hours(count: u64) -> Self {
        Self { text: format!("{count}h"), length: Duration::from_hours(count) }
    }
}

impl FromStr for GoDuration {
    type Err = InvalidDuration;

    fn from_str(text: &str) -> Result<Self, InvalidDuration> {
        match text.parse::<kube::core::Duration>() {
            Ok(parsed) if !parsed.is_negative() && parsed != Duration::ZERO => {
                Ok(Self { text: text.to_owned(), length: parsed.into() })
            }
            _ => Err(InvalidDuration(text.to_owned())),
        }
    }
}

impl TryFrom<String> for GoDuration {
    type Error = InvalidDuration;

    fn try_from(text: String) -> Result<Self, InvalidDuration> {
        text.parse()
    }
}

impl From<GoDuration> for String {
    fn from(duration: GoDuration) -> String {
        duration.text
    }
}

impl fmt::Display for GoDuration {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text)
    }
}

impl JsonSchema for GoDuration {
    fn schema_name() -> Cow<'static, str> {
        "GoDuration".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "string",
            "maxLength": 32,
            "x-kubernetes-validations": [{
                "rule": "self.matches('^([0-9]+([.][0-9]+)?(ms|s|m|h))+$') \
                    && duration(self) >= duration('1s') && duration(self) <= duration('87600h')",
                "message": "must be a duration from 1s to 87600h, such as 90s or 1h30m",
            }],
        })
    }
}

#[derive(Debug, thiserror::Error)]
#[error("{0:?} is not a duration such as 90s or 1h30m")]
pub struct InvalidDuration(String);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn reads_what_the_schema_accepts_and_keeps_its_spelling() {
        for (text, millis) in
            [("1s", 1000), ("1h30m", 5_400_000), ("1.5m", 90_000), ("1500ms", 1500), ("0h2s", 2000)]
        {
            let duration: GoDuration = text.parse().unwrap();
            assert_eq!(duration.get(), Duration::from_millis(millis));
            assert_eq!(duration.to_string(), text);
        }
    }

    #[test]
    fn refuses_what_is_no_length_of_time() {
        for text in ["", "5", "1d", "-1s"] {
            assert!(text.parse::<GoDuration>().is_err(), "{text}");
        }
    }
}
