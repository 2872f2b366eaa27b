//! The `lifecycle` block, and the choice among `count`, `for_each` and `enabled`.

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::{Expr, StepKind, Traversal};
use loam_lang::{Diagnostic, Diagnostics, Path, PathStep, Span};
use loam_model::address::Mode;

use super::conditions::conditions;
use super::fields::{Fields, Shapes};
use super::forms::{self, Part};
use super::resource::leading_resource;
use crate::config::{Condition, IgnoreChanges, Repetition, Trigger};

const CONDITIONS: Shapes = &[("precondition", &[]), ("postcondition", &[])];
const MANAGED_ONLY: &[&str] =
    &["create_before_destroy", "prevent_destroy", "ignore_changes", "replace_triggered_by"];

#[derive(Default)]
pub(super) struct Lifecycle {
    pub enabled: Option<Expr>,
    pub preconditions: Vec<Condition>,
    pub postconditions: Vec<Condition>,
    pub create_before_destroy: bool,
    pub prevent_destroy: bool,
    pub ignore_changes: IgnoreChanges,
    pub replace_triggered_by: Vec<Trigger>,
}

impl Lifecycle {
    pub fn of_resource(resource: &mut Fields<'_>, mode: Mode) -> Self {
        let Some(block) = resource.block("lifecycle") else { return Self::default() };
        let mut fields = Fields::of(&block, CONDITIONS, resource.faults);
        if mode != Mode::Managed {
            refuse_unless_managed(&mut fields, MANAGED_ONLY);
        }
        let (ignored, triggers) =
            (fields.take("ignore_changes"), fields.take("replace_triggered_by"));
        let lifecycle = Self {
            enabled: fields.take("enabled"),
            preconditions: conditions(&mut fields, "precondition"),
            postconditions: conditions(&mut fields, "postcondition"),
            create_before_destroy: fields.flag("create_before_destroy").unwrap_or(false),
            prevent_destroy: fields.flag("prevent_destroy").unwrap_or(false),
            ignore_changes: ignored
                .map(|it| ignore_changes(&it, fields.faults))
                .unwrap_or_default(),
            replace_triggered_by: triggers
                .map(|it| self::triggers(&it, fields.faults))
                .unwrap_or_default(),
        };
        fields.finish();
        lifecycle
    }
}

impl Default for IgnoreChanges {
    fn default() -> Self {
        Self::Paths(vec![])
    }
}

pub(super) fn refuse_unless_managed(fields: &mut Fields<'_>, names: &[&'static str]) {
    fields.refuse(names, "Only for managed resources", "is allowed only in a resource block");
}

pub(super) fn repetition(fields: &mut Fields<'_>, enabled: Option<Expr>) -> Repetition {
    let given = [
        ("count", fields.take("count").map(Repetition::Count)),
        ("for_each", fields.take("for_each").map(Repetition::ForEach)),
        ("enabled", enabled.map(Repetition::Enabled)),
    ];
    let mut given = given.into_iter().filter_map(|(name, repetition)| Some((name, repetition?)));
    let Some((first_name, first)) = given.next() else { return Repetition::Single };
    if let Some((name, second)) = given.next() {
        let summary = format!("Both {first_name} and {name} are set");
        let detail = "Only one of count, for_each and enabled may decide which instances exist.";
        let fault = second.expression().map(|it| Diagnostic::error(summary, detail).at(&it.span));
        fields.faults.extend(fault);
    }
    first
}

fn ignore_changes(expr: &Expr, faults: &mut Diagnostics) -> IgnoreChanges {
    const NAME: &str = "ignore_changes";
    if expr.as_keyword().as_deref() == Some("all") {
        return IgnoreChanges::All;
    }
    let paths = forms::list(expr, NAME, faults).iter().filter_map(|item| {
        if evaluate_constant(item).is_ok_and(|value| value.as_str() == Some("*")) {
            faults.push(forms::must_be(
                expr,
                NAME,
                "the word all, without brackets, to mean \"*\"",
            ));
            return None;
        }
        let item = forms::unquoted(item, faults);
        let reference = faults.absorb(forms::reference(&item, NAME))?;
        faults.absorb(path(&reference))
    });
    IgnoreChanges::Paths(paths.collect())
}

fn path(reference: &Traversal) -> Result<(Path, Span), Diagnostic> {
    let mut path = Path::attribute(reference.root.text.clone());
    for step in &reference.steps {
        let next = match &step.kind {
            StepKind::Attribute(name) => Some(PathStep::Attribute(name.clone())),
            StepKind::Index(key) => match key.as_str() {
                Some(key) => Some(PathStep::Key(key.into())),
                None => key.as_number().and_then(|it| it.to_usize()).map(PathStep::Index),
            },
        };
        path.0.push(next.ok_or_else(|| {
            let detail = "A key must be a string or a whole number.";
            Diagnostic::error("Invalid ignore_changes", detail).at(&step.span)
        })?);
    }
    Ok((path, reference.span.clone()))
}

fn triggers(expr: &Expr, faults: &mut Diagnostics) -> Vec<Trigger> {
    let items = forms::list(expr, "replace_triggered_by", faults).iter();
    items.filter_map(|item| faults.absorb(trigger(item))).collect()
}

fn trigger(item: &Expr) -> Result<Trigger, Diagnostics> {
    let invalid = |expr: &Expr, form| forms::must_be(expr, "replace_triggered_by", form);
    let not_a_resource = || invalid(item, "a reference to a resource, or to a part of one");
    let parts = forms::parts(&item.as_native()?).ok_or_else(not_a_resource)?;
    let (resource, length) =
        leading_resource(parts.iter().map_while(Part::attribute)).ok_or_else(not_a_resource)?;
    for part in &parts {
        if let Part::Computed(key) = part
            && !key.references().into_iter().all(is_instance_key)
        {
            return Err(invalid(key, "a literal, count.index or each.key").into());
        }
    }
    let mut parts = parts.into_iter().skip(length).peekable();
    let key = parts.next_if(|part| part.attribute().is_none()).map(Part::into_key);
    let mut steps = vec![];
    while let Some(Part::Fixed(step)) = parts.next_if(|part| matches!(part, Part::Fixed(_))) {
        steps.push(step);
    }
    let later_keys = parts.map(Part::into_key).collect();
    Ok(Trigger { resource, key, steps, later_keys, span: item.span.clone() })
}

/// `count.index` or `each.key`
pub(super) fn is_instance_key(reference: &Traversal) -> bool {
    let [step] = &reference.steps[..] else { return false };
    let name = forms::attribute_name(step).map(|name| &**name);
    matches!((&*reference.root.text, name), ("count", Some("index")) | ("each", Some("key")))
}
