//! Steps into a resource's value, checked against its schema before any value exists.

use loam_lang::diagnostic::did_you_mean;
use loam_lang::syntax::{Step, StepKind};
use loam_lang::{Diagnostic, Path, PathStep, Span, Value, eval};
use loam_model::schema::{Attribute, Block, Nesting};

/// The attribute that the steps lead to or into, with its step and the steps after that.
type Arrival<'a, 's> = Option<(&'a Attribute, &'s Step, &'s [Step])>;

pub fn check(schema: &Block, steps: &[Step]) -> Result<(), Diagnostic> {
    if let Some((attribute, _, rest)) = follow(schema, steps)? {
        eval::traverse(&Value::unknown(attribute.ty.without_optional()), rest)?;
    }
    Ok(())
}

pub fn deprecation_warning(schema: &Block, steps: &[Step]) -> Option<Diagnostic> {
    let (attribute, step, _) = follow(schema, steps).ok()??;
    attribute.docs.deprecated.then(|| {
        let name = step.span.text().trim_start_matches('.');
        let detail = format!("The provider has deprecated {name:?}. See its documentation.");
        Diagnostic::warning("Deprecated attribute", detail).at(&step.span)
    })
}

/// An error for an entry of `ignore_changes` that leads nowhere, or a warning for a needless one.
pub fn check_ignored(schema: &Block, path: &Path, span: &Span) -> Option<Diagnostic> {
    let step = |step: &PathStep| Step {
        kind: match step {
            PathStep::Attribute(name) => StepKind::Attribute(name.clone()),
            PathStep::Key(key) => StepKind::Index(Value::string(key)),
            PathStep::Index(index) => StepKind::Index(Value::number(*index)),
        },
        span: span.clone(),
    };
    let steps: Vec<Step> = path.0.iter().map(step).collect();
    if let Err(fault) = check(schema, &steps) {
        return Some(fault);
    }
    match follow(schema, &steps) {
        Ok(Some((attribute, _, []))) if attribute.computed && !attribute.optional => {
            let detail = format!(
                "Only the provider sets {path}, so the configuration has no value for it that \
                 could be ignored. Remove it from ignore_changes."
            );
            Some(Diagnostic::warning("Needless entry in ignore_changes", detail).at(span))
        }
        _ => deprecation_warning(schema, &steps),
    }
}

fn follow<'a, 's>(schema: &'a Block, steps: &'s [Step]) -> Result<Arrival<'a, 's>, Diagnostic> {
    let Some((step, rest)) = steps.split_first() else { return Ok(None) };
    let StepKind::Attribute(name) = &step.kind else {
        let detail = "Name an attribute here, with a dot.";
        return Err(Diagnostic::error("Invalid index", detail).at(&step.span));
    };
    if let Some(attribute) = schema.attributes.get(name) {
        return Ok(Some((attribute, step, rest)));
    }
    let Some(nested) = schema.blocks.get(name) else {
        let hint = did_you_mean(name, schema.attributes.keys().chain(schema.blocks.keys()));
        let detail = format!("This object has no attribute or block named {name:?}.{hint}");
        return Err(Diagnostic::error("Unsupported attribute", detail).at(&step.span));
    };
    let fault =
        |next: &Step, detail| Err(Diagnostic::error("Invalid index", detail).at(&next.span));
    match (nested.nesting, rest) {
        (Nesting::Single | Nesting::Group, _) | (_, []) => follow(&nested.block, rest),
        (Nesting::Set, [next, ..]) => {
            fault(next, format!("The {name:?} blocks are a set, which has no keys. Use \"for\"."))
        }
        (Nesting::List, [next @ Step { kind: StepKind::Attribute(_), .. }, ..]) => {
            fault(next, format!("The {name:?} blocks are a list. Pick one, as in .{name}[0]."))
        }
        (Nesting::List | Nesting::Map, [_, inner @ ..]) => follow(&nested.block, inner),
    }
}
