//! Making one change.

use loam_lang::{Marks, Value};
use loam_provider::{Applied, Object};

use super::Client;
use crate::contract;
use crate::report::Outcome;

/// What a change left behind, whether or not it succeeded.
pub struct Aftermath {
    /// `None` where the provider returned no object.
    pub object: Option<Object>,
    /// The provider did not answer, so nobody knows what it did.
    pub is_in_doubt: bool,
    pub outcome: Outcome<()>,
}

impl Aftermath {
    pub fn of(object: Object) -> Self {
        Self { object: Some(object), is_in_doubt: false, outcome: Ok(()) }
    }
}

impl Client<'_> {
    /// A null `planned` value and `config` delete the object.
    pub async fn apply(&self, prior: &Value, planned: &Object, config: &Value) -> Aftermath {
        let [before, after, config] = [prior, &planned.value, config].map(Value::unmarked_deep);
        let reply = self.provider.apply(self.change(&before, &after, &config, planned)).await;
        let reported = self.report(reply.problems);
        let Some(applied) = reply.value else {
            let outcome =
                reported.and_then(|()| Err(self.provider_bug("Empty reply", "sent no result")));
            return Aftermath { object: None, is_in_doubt: true, outcome };
        };
        let outcome = reported.and_then(|()| self.check_result(&after, &applied));
        let marks_from = if after.is_null() { prior } else { &planned.value };
        let object = Object { value: applied.object.value.unknown_as_null(), ..applied.object };
        let object = (!object.value.is_null())
            .then(|| self.with_marks(object, marks_from.paths_marked(Marks::SENSITIVE)));
        Aftermath { object, is_in_doubt: false, outcome }
    }

    fn check_result(&self, planned: &Value, applied: &Applied) -> Outcome<()> {
        const SUMMARY: &str = "Provider gave an inconsistent result";
        let actual = &applied.object.value;
        match (planned.is_null(), actual.is_null()) {
            (true, true) => Ok(()),
            (true, false) => {
                Err(self.provider_bug(SUMMARY, "returned an object after deleting it"))
            }
            (false, true) => Err(self.provider_bug(SUMMARY, "returned no object")),
            _ if !actual.is_wholly_known() => {
                Err(self.provider_bug(SUMMARY, "left a value unknown, which is stored as null"))
            }
            _ if applied.legacy_type_system => Ok(()),
            _ => self.refuse(SUMMARY, contract::result_violations(self.schema(), planned, actual)),
        }
    }
}
