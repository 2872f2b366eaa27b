//! Validation rules, preconditions, postconditions and assertions.

use loam_lang::value::convert;
use loam_lang::{Diagnostic, Diagnostics, Marks, Severity, Type};
use loam_model::plan::CheckStatus;

use super::Frame;
use super::frame::Scope;
use crate::config::Condition;
use crate::report::Outcome;

/// What a false condition of a resource or an output leads to.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Strictness {
    Fail,
    Warn,
    Skip,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Rule {
    Validation,
    Precondition,
    Postcondition,
    OutputPrecondition,
    Assertion,
}

struct Judgement {
    status: CheckStatus,
    failure: Option<String>,
    diagnostics: Diagnostics,
}

impl Frame<'_> {
    /// Reports and records the conditions of the object that is called `own_name` in its module.
    pub(super) async fn conditions(
        &self,
        conditions: &[Condition],
        rule: Rule,
        own_name: &str,
    ) -> Outcome<()> {
        let severity = match (rule, self.evaluator.settings.strictness) {
            (Rule::Validation, _) => Severity::Error,
            (_, Strictness::Skip) => return Ok(()),
            (Rule::Assertion, _) | (_, Strictness::Warn) => Severity::Warning,
            (_, Strictness::Fail) => Severity::Error,
        };
        let mut outcome = Ok(());
        for condition in conditions {
            let judged = self.compute(|scope| Ok(scope.judge(condition, rule, severity))).await?;
            self.record(own_name, judged.status, judged.failure);
            let about = |diagnostic: Diagnostic| diagnostic.about(self.address_of(own_name));
            let diagnostics = judged.diagnostics.into_iter().map(about);
            outcome = self.evaluator.run.reporter.check(diagnostics).and(outcome);
        }
        outcome
    }
}

impl Scope<'_> {
    fn judge(&self, condition: &Condition, rule: Rule, severity: Severity) -> Judgement {
        let mut diagnostics = Diagnostics::new();
        let holds = diagnostics.absorb(match rule {
            Rule::Assertion if self.is_validating() => Ok(None),
            Rule::Precondition | Rule::Postcondition if self.is_validating() => {
                self.value(&condition.condition).map(|_| None)
            }
            _ => self.holds(condition),
        });
        let message = if rule != Rule::Validation || holds == Some(Some(false)) {
            self.message(condition, rule, &mut diagnostics)
        } else {
            // A validation's message must evaluate, but may be anything until it is shown.
            diagnostics.absorb(self.value(&condition.error_message));
            None
        };
        let status = match holds {
            Some(Some(false)) => CheckStatus::Fail,
            _ if diagnostics.has_errors() => CheckStatus::Error,
            Some(Some(true)) => CheckStatus::Pass,
            _ => CheckStatus::Unknown,
        };
        let mut report = |summary: &str, detail: &str| {
            let mut diagnostic = self.fault(&condition.condition, summary, detail);
            diagnostic.severity = severity;
            diagnostics.push(diagnostic);
        };
        match status {
            CheckStatus::Fail => {
                report(
                    rule.failure(),
                    message.as_deref().unwrap_or("Its message cannot be shown."),
                );
            }
            CheckStatus::Unknown if rule == Rule::Assertion && !self.is_validating() => {
                report("Assertion not yet decided", "Its result is unknown until apply.");
            }
            _ => {}
        }
        Judgement { status, failure: message.filter(|_| status == CheckStatus::Fail), diagnostics }
    }

    /// `None` where that is unknown.
    fn holds(&self, condition: &Condition) -> Result<Option<bool>, Diagnostics> {
        let value = self.value(&condition.condition)?;
        match convert(&value, &Type::Bool) {
            _ if !value.is_known() => Ok(None),
            Ok(result) if !result.is_null() => Ok(result.as_bool()),
            _ => {
                let detail = format!("It must be true or false, and is {}.", value.describe());
                Err(self.fault(&condition.condition, "Invalid condition result", detail).into())
            }
        }
    }

    fn message(
        &self,
        condition: &Condition,
        rule: Rule,
        faults: &mut Diagnostics,
    ) -> Option<String> {
        let expr = &condition.error_message;
        let value = faults.absorb(self.value(expr))?;
        let Some(text) = convert(&value, &Type::String).ok().filter(|text| !text.is_null()) else {
            let detail = format!("It must be a string, and is {}.", value.describe());
            faults.push(self.fault(expr, "Invalid error message", detail));
            return None;
        };
        if text.is_known() && text.marks().intersects(Marks::SECRET) {
            let severity =
                if rule == Rule::Validation { Severity::Error } else { Severity::Warning };
            let detail = "It is made from a sensitive or ephemeral value, so it is never shown.";
            faults.push(Diagnostic::new(severity, "Secret error message", detail).at(&expr.span));
            return None;
        }
        Some(text.as_str()?.trim().into())
    }
}

impl Rule {
    fn failure(self) -> &'static str {
        match self {
            Self::Validation => "Invalid value for variable",
            Self::Precondition => "Resource precondition failed",
            Self::Postcondition => "Resource postcondition failed",
            Self::OutputPrecondition => "Output precondition failed",
            Self::Assertion => "Check assertion failed",
        }
    }
}
