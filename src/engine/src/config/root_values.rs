//! Matching inputs to the root module's variables.

use std::collections::BTreeMap;

use loam_lang::diagnostic::did_you_mean;
use loam_lang::{Diagnostic, Diagnostics, Str, Value};
use loam_model::plan::Plan;

use super::{Configuration, Inputs, Origin, Variable};

/// A file that many configurations share may hold any number of undeclared names.
const MAX_UNDECLARED_WARNINGS: usize = 3;

impl Configuration {
    /// The values of the root variables that were given, checked against their types but not yet
    /// converted. A required one without a value is an error.
    pub fn root_values(
        &self,
        inputs: &Inputs,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Str, Value> {
        self.report_undeclared(inputs, diagnostics);
        diagnostics.extend(self.missing_variables(inputs).into_iter().map(no_value));
        self.given_values(inputs, diagnostics)
    }

    /// The required root variables that `inputs` lacks, for a caller that can ask for them.
    pub fn missing_variables(&self, inputs: &Inputs) -> Vec<&Variable> {
        let variables = self.root().variables.values();
        variables
            .filter(|it| it.default.is_none() && !inputs.given.contains_key(&it.name))
            .collect()
    }

    /// As [`Self::root_values`], for a caller that takes a missing value for unknown.
    pub fn given_values(
        &self,
        inputs: &Inputs,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Str, Value> {
        let values = self.root().variables.iter().filter_map(|(name, variable)| {
            let value = diagnostics.absorb(inputs.given.get(name)?.value_for(variable))?;
            Some((name.clone(), value))
        });
        values.collect()
    }

    pub(super) fn values_for_apply(
        &self,
        plan: &Plan,
        inputs: &Inputs,
        diagnostics: &mut Diagnostics,
    ) -> BTreeMap<Str, Value> {
        self.report_undeclared(inputs, diagnostics);
        let mut values = plan.variables.clone();
        for (name, variable) in &self.root().variables {
            match inputs.given.get(name) {
                Some(input) if variable.ephemeral => {
                    let value = diagnostics.absorb(input.value_for(variable));
                    values.extend(value.map(|value| (name.clone(), value)));
                }
                None if variable.ephemeral && variable.default.is_none() => {
                    let mut fault = no_value(variable);
                    fault.detail += " It is ephemeral, so the saved plan does not hold its value.";
                    diagnostics.push(fault);
                }
                Some(input)
                    if plan.variables.contains_key(name)
                        || matches!(input.origin, Origin::Explicit(_)) =>
                {
                    let given = diagnostics.absorb(input.value_for(variable));
                    let planned = plan.variables.get(name).or(variable.default.as_ref());
                    if given.is_some_and(|given| !same_value(variable, &given, planned)) {
                        diagnostics.push(differs_from_plan(variable, &input.origin));
                    }
                }
                _ => {}
            }
        }
        values
    }

    fn report_undeclared(&self, inputs: &Inputs, diagnostics: &mut Diagnostics) {
        const SUMMARY: &str = "Value for undeclared variable";
        let variables = &self.root().variables;
        let detail = |name: &str, source: &str| {
            let hint = did_you_mean(name, variables.keys());
            format!("The root module declares no variable {name:?}, which {source} sets.{hint}")
        };
        let mut in_bulk = vec![];
        for (name, input) in inputs.given.iter().filter(|it| !variables.contains_key(it.0)) {
            match &input.origin {
                Origin::Environment => {}
                // OpenTofu says nothing of these.
                Origin::Bulk(_) if input.is_malformed() => {}
                Origin::Bulk(source) => in_bulk.push((name, source)),
                Origin::Explicit(source) => {
                    diagnostics.push(Diagnostic::error(SUMMARY, detail(name, source)));
                }
            }
        }
        for (name, source) in in_bulk.iter().take(MAX_UNDECLARED_WARNINGS) {
            diagnostics.push(Diagnostic::warning(SUMMARY, detail(name, source)));
        }
        if in_bulk.len() > MAX_UNDECLARED_WARNINGS {
            let detail = format!("In all, {} names that are set are not declared.", in_bulk.len());
            diagnostics.push(Diagnostic::warning("More values for undeclared variables", detail));
        }
    }
}

pub(super) fn no_value(variable: &Variable) -> Diagnostic {
    let detail = format!("var.{} has no default, and nothing sets it.", variable.name);
    Diagnostic::error("No value for required variable", detail).at(&variable.span)
}

fn same_value(variable: &Variable, given: &Value, planned: Option<&Value>) -> bool {
    let converted = |value: &Value| variable.constraint.apply(&value.unmarked_deep()).ok();
    converted(given) == planned.and_then(converted)
}

fn differs_from_plan(variable: &Variable, origin: &Origin) -> Diagnostic {
    let (name, source) = (&variable.name, origin.source(&variable.name));
    let detail = format!(
        "The plan was made with another value for var.{name} than {source} gives. Leave the value \
         out, or plan again."
    );
    Diagnostic::error("Variable differs from the saved plan", detail).at(&variable.span)
}
