//! `import` blocks: which instances they name, and by which ids.

use std::collections::BTreeMap;

use loam_lang::syntax::Expr;
use loam_lang::value::convert;
use loam_lang::{Diagnostic, Diagnostics, Marks, Span, Type, Value};
use loam_model::address::{InstanceAddr, InstanceKey, ModuleInstance};

use super::frame::Scope;
use super::repetition::entries_of;
use super::{Computed, Each, Evaluator, Frame};
use crate::config::Import;
use crate::program::NodeId;
use crate::report::Outcome;

pub struct ImportTarget {
    pub id: String,
    pub span: Span,
}

type Targets = BTreeMap<InstanceAddr, ImportTarget>;

impl Evaluator {
    /// `None` for any node but an evaluated `import` block.
    pub fn import_targets(&self, node: NodeId) -> Option<&Targets> {
        match self.computed(node)? {
            Computed::Imports(targets) => Some(targets),
            _ => None,
        }
    }

    pub(super) async fn import(&self, index: usize) -> Outcome<Targets> {
        let (import, root) = (&self.program().module(0).imports[index], self.frame(0, 0));
        let repetitions = match &import.for_each {
            _ if !self.settings.imports => vec![],
            Some(expr) => root.compute(|scope| scope.import_repetitions(expr)).await?,
            None => vec![Each::None],
        };
        let mut targets = Targets::new();
        for each in &repetitions {
            let found = Frame { each, ..root }.compute(|scope| scope.import_target(import)).await?;
            let Some((address, id)) = found else { continue };
            let target = ImportTarget { id, span: import.span.clone() };
            if targets.insert(address.clone(), target).is_some() {
                return Err(self.run.reporter.fail(duplicate_import(&address, &import.span)));
            }
        }
        Ok(targets)
    }
}

pub fn duplicate_import(address: &InstanceAddr, span: &Span) -> Diagnostic {
    Diagnostic::error("Duplicate import", format!("{address} is imported twice.")).at(span)
}

impl Scope<'_> {
    fn import_repetitions(&self, expr: &Expr) -> Result<Vec<Each>, Diagnostics> {
        let collection = self.value(expr)?;
        let is_set = matches!(collection.ty(), Type::Set(_));
        let is_known = if is_set { collection.is_wholly_known() } else { collection.is_known() };
        let why = match collection.ty() {
            _ if collection.is_null() => "It is null.",
            Type::Bool | Type::Number | Type::String | Type::List(_) => {
                "It must be a map, a set of strings or a tuple."
            }
            Type::Set(item) if !matches!(*item, Type::String | Type::Dynamic) => {
                "A set here must hold strings."
            }
            _ if collection.marks().intersects(Marks::SECRET) => "It is sensitive or ephemeral.",
            _ if !is_known && self.is_validating() => return Ok(vec![]),
            _ if !is_known => "It is unknown until apply.",
            _ => {
                let each =
                    |(key, value): (Value, &Value)| Each::Entry { key, value: value.clone() };
                return Ok(entries_of(&collection).map(each).collect());
            }
        };
        Err(self.fault(expr, "Invalid for_each argument", why).into())
    }

    /// `None` during validation, when there are no instances to name.
    fn import_target(
        &self,
        import: &Import,
    ) -> Result<Option<(InstanceAddr, String)>, Diagnostics> {
        let id = self.import_part(&import.id, "Invalid import id", |value| {
            Some(convert(value, &Type::String).ok()?.as_str()?.to_owned())
                .filter(|id| !id.is_empty())
        })?;
        let Some(id) = id.filter(|_| !self.is_validating()) else { return Ok(None) };
        let mut keys = import.keys.iter().map(|key| match key {
            Some(expr) => self.import_part(expr, "Invalid import address", InstanceKey::from_value),
            None => Ok(None),
        });
        let mut next_key = || keys.next().transpose().map(|key| key.flatten().unwrap_or_default());
        let mut module = ModuleInstance::default();
        for name in import.to.module.0.iter() {
            module = module.child(name, next_key()?);
        }
        Ok(Some((
            InstanceAddr { module, resource: import.to.resource.clone(), key: next_key()? },
            id,
        )))
    }

    fn import_part<T>(
        &self,
        expr: &Expr,
        summary: &str,
        read: impl Fn(&Value) -> Option<T>,
    ) -> Result<Option<T>, Diagnostics> {
        let value = self.value(expr)?;
        let why = match read(&value) {
            _ if value.marks().intersects(Marks::SECRET) => {
                "It is shown in the plan, so it cannot be sensitive or ephemeral.".into()
            }
            Some(part) => return Ok(Some(part)),
            None if value.is_known() => format!("It cannot be {}.", value.describe()),
            None if self.is_validating() => return Ok(None),
            None => "It must be known when planning, and is unknown until apply.".into(),
        };
        Err(self.fault(expr, summary, why).into())
    }
}
