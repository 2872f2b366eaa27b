//! What a provider may plan, given the configuration and the prior object.

use std::collections::BTreeSet;

use loam_lang::{Path, PathStep, Value};
use loam_model::schema::{Attribute, Block, NestedBlock, Nesting};

use super::{
    Violations, attribute_at, holds_one_object, length, part_or_null, parts, same, same_steps,
};

/// The ways in which a provider's plan departs from the configuration and the prior object.
pub fn plan_violations(
    schema: &Block,
    prior: &Value,
    config: &Value,
    planned: &Value,
) -> Vec<String> {
    let (prior, config, planned) = (prior.clone(), config.clone(), planned.clone());
    let mut found = Violations::default();
    check_object(schema, &Place { at: Path::default(), prior, config, planned }, &mut found);
    found.0
}

/// Those of a provider's `requires_replace` paths whose value changed, is unknown or is
/// write-only. `Err` holds a path that is in neither value.
pub fn replace_paths(
    schema: &Block,
    claimed: &[Path],
    prior: &Value,
    planned: &Value,
) -> Result<Vec<Path>, Path> {
    if prior.is_null() {
        return Ok(vec![]);
    }
    let mut kept = BTreeSet::new();
    for path in claimed {
        let changed = match (path.find(prior), reach(planned, path)) {
            (None, None) => return Err(path.clone()),
            (Some(only), None) | (None, Some(only)) => !only.is_null(),
            (Some(before), Some(after)) => before.equals(after).as_bool() != Some(true),
        };
        if changed || attribute_at(schema, &path.0).is_some_and(|it| it.write_only) {
            kept.insert(path.clone());
        }
    }
    Ok(kept.into_iter().collect())
}

/// What the path leads to, or the unknown in which it ends up.
fn reach<'a>(value: &'a Value, path: &Path) -> Option<&'a Value> {
    let step = |it: &'a Value, step| if it.is_known() { super::part(it, step) } else { Some(it) };
    path.0.iter().try_fold(value, step)
}

/// The three values at one path.
struct Place {
    at: Path,
    prior: Value,
    config: Value,
    planned: Value,
}

impl Place {
    fn child(&self, step: PathStep) -> Self {
        Self {
            prior: part_or_null(&self.prior, &step),
            config: part_or_null(&self.config, &step),
            planned: part_or_null(&self.planned, &step),
            at: self.at.child(step),
        }
    }

    /// Why the plan cannot be compared with the configuration part by part, if it cannot.
    fn mismatch(&self) -> Option<&'static str> {
        if self.config.is_null() != self.planned.is_null() {
            return Some(if self.config.is_null() {
                "is planned, but not configured"
            } else {
                "is configured, but planned as null"
            });
        }
        match (self.config.is_known(), self.planned.is_known()) {
            (true, false) => Some("is configured, but planned as unknown"),
            (false, true) => Some("is planned as known while its configuration is unknown"),
            _ => None,
        }
    }
}

fn check_object(schema: &Block, place: &Place, found: &mut Violations) {
    if let Some(fault) = place.mismatch() {
        return found.add(&place.at, fault);
    }
    for (name, attribute) in &schema.attributes {
        check_attribute(attribute, &place.child(PathStep::Attribute(name.clone())), found);
    }
    for (name, nested) in &schema.blocks {
        let place = place.child(PathStep::Attribute(name.clone()));
        if !same(&place.planned, &place.config) {
            check_nested(nested, &place, found);
        }
    }
}

fn check_attribute(attribute: &Attribute, place: &Place, found: &mut Violations) {
    let Place { at, prior, config, planned } = place;
    // By keeping the prior value, a provider says that the configured one means the same.
    let keeps_prior = !config.is_null() && !prior.is_null() && planned == prior;
    let provider_decides = attribute.computed && (!attribute.optional || config.is_null());
    let withheld = attribute.write_only && planned.is_null();
    let both_null = config.is_null() && planned.is_null();
    if keeps_prior || provider_decides || withheld || both_null || same(planned, config) {
        return;
    }
    match &attribute.nested {
        _ if config.is_null() => found.add(at, "is planned, but neither configured nor computed"),
        Some(nested) => {
            check_nested(nested, place, found);
            if nested.nesting == Nesting::Set && !sizes_can_agree(config, planned) {
                found.add(at, "is planned with another number of elements than are configured");
            }
        }
        None => found.add(at, "is planned as neither its configured nor its prior value"),
    }
}

/// Elements that hold unknowns may yet turn out equal, and so count as one.
fn sizes_can_agree(config: &Value, planned: &Value) -> bool {
    let may_shrink = |from: &Value, to: &Value| {
        !from.is_wholly_known() && (1..length(from)).contains(&length(to))
    };
    length(config) == length(planned) || may_shrink(config, planned) || may_shrink(planned, config)
}

fn check_nested(nested: &NestedBlock, place: &Place, found: &mut Violations) {
    if holds_one_object(nested) {
        return check_object(&nested.block, place, found);
    }
    if let Some(fault) = place.mismatch() {
        return found.add(&place.at, fault);
    }
    if nested.nesting == Nesting::Set {
        // Nothing pairs the elements of a set, so their contents go unchecked.
        let has_unknown_element = |set| parts(set).any(|(_, element)| !element.is_known());
        if has_unknown_element(&place.planned) && !has_unknown_element(&place.config) {
            found.add(&place.at, "is planned with an element that is unknown as a whole");
        }
        return;
    }
    if !same_steps(&place.config, &place.planned) {
        return found.add(&place.at, "is planned with other elements than are configured");
    }
    for (step, _) in parts(&place.planned) {
        check_object(&nested.block, &place.child(step), found);
    }
}
