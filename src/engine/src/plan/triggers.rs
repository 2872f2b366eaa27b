//! `replace_triggered_by`.

use loam_lang::syntax::{Step, StepKind};
use loam_lang::{Diagnostic, Value, eval};
use loam_model::address::{InstanceKey, Mode, ObjectAddr, ResourceAddr};

use super::Planner;
use super::ledger::alters;
use crate::config::Trigger;
use crate::evaluator::Instance;
use crate::report::Outcome;

impl Planner {
    pub(super) async fn is_triggered(&self, instance: &Instance<'_>) -> Outcome<bool> {
        for trigger in &instance.block.replace_triggered_by {
            if self.fires(instance, trigger).await? {
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Only an update or a replacement fires a trigger; a create or a delete does not.
    async fn fires(&self, instance: &Instance<'_>, trigger: &Trigger) -> Outcome<bool> {
        let module = instance.address.module.clone();
        let resource = ResourceAddr { module, resource: trigger.resource.clone() };
        let refuse = |detail: String| {
            let fault = Diagnostic::error("Invalid replace_triggered_by", detail);
            self.run.reporter.fail(fault.at(&trigger.span))
        };
        if self.run.program.find_resource(&resource.config()).is_none() {
            return Err(refuse(format!("This module declares no resource {}.", trigger.resource)));
        }
        let mut steps = trigger.steps.clone();
        for key in &trigger.later_keys {
            let kind = StepKind::Index(instance.frame.value(key).await?);
            steps.push(Step { kind, span: key.span.clone() });
        }
        let key = match &trigger.key {
            Some(key) => Some(
                InstanceKey::from_value(&instance.frame.value(key).await?)
                    .ok_or_else(|| refuse("The key must be a string or a whole number.".into()))?,
            ),
            None => None,
        };
        let (is_whole, first) =
            (key.is_none(), resource.instance(key.unwrap_or_default()).current());
        let is_named = |address: &ObjectAddr| {
            *address == first || (is_whole && address.instance.resource_addr() == resource)
        };
        let ledger = self.ledger.lock();
        let Some((_, change)) = ledger.changes.range(&first..).next().filter(|it| is_named(it.0))
        else {
            let stored = self.state.objects.range(&first..).next().filter(|it| is_named(it.0));
            // It is being deleted, or the targets leave it out.
            if stored.is_some() && resource.resource.mode == Mode::Managed {
                return Ok(false);
            }
            return Err(refuse(format!("{} has no instance that could change.", first.instance)));
        };
        if is_whole && steps.is_empty() {
            return Ok(ledger.is_altered(&resource));
        }
        let part = |value: &Value| eval::traverse(&value.unmarked_deep(), &steps).ok();
        Ok(alters(change) && (steps.is_empty() || part(&change.before) != part(&change.after)))
    }
}
