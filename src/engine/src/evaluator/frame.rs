//! A place in which expressions are evaluated, and the retrying that provider functions need.

use std::cell::{OnceCell, RefCell};
use std::collections::BTreeSet;

use loam_lang::syntax::Expr;
use loam_lang::{Diagnostic, Diagnostics, Marks, Str, Value, eval};
use loam_model::address::InstanceKey;
use rand::SeedableRng;
use rand::rngs::StdRng;

use super::functions::Calls;
use super::{Each, Evaluator};
use crate::config::ModuleId;
use crate::program::{NodeId, ResourceId};
use crate::report::Outcome;

/// How many provider function calls may each wait for the result of the one before.
const MAX_CALL_ROUNDS: usize = 200;

#[derive(Clone, Copy)]
pub struct Frame<'a> {
    pub evaluator: &'a Evaluator,
    pub module: ModuleId,
    /// A position among the module's instances.
    pub instance: usize,
    pub each: &'a Each,
    pub own: Own<'a>,
}

/// The value of the object that is being worked out, for those of its expressions that may see it.
#[derive(Clone, Copy)]
pub enum Own<'a> {
    Nothing,
    Variable(NodeId, &'a Value),
    /// The resource is `None` for an object whose block is gone.
    Instance(Option<ResourceId>, &'a InstanceKey, &'a Value),
}

/// One try at evaluating within a frame.
pub struct Scope<'a> {
    pub frame: &'a Frame<'a>,
    pub attempt: &'a Attempt,
    /// The innermost dynamic block's iterator, and the scope around that block.
    pub iterator: Option<(&'a Str, Value, &'a Scope<'a>)>,
}

#[derive(Default)]
pub struct Attempt {
    pub calls: RefCell<Calls>,
    /// The deprecated outputs that the current expression has read.
    pub deprecated: RefCell<BTreeSet<NodeId>>,
    warnings: RefCell<Vec<Diagnostic>>,
    /// Time and chance repeat on a retry, or a call that took them would never be found cached.
    now: OnceCell<jiff::Timestamp>,
    seed: OnceCell<[u8; 32]>,
    random: RefCell<Option<Box<StdRng>>>,
}

impl Evaluator {
    pub fn frame(&self, module: ModuleId, instance: usize) -> Frame<'_> {
        Frame { evaluator: self, module, instance, each: &Each::None, own: Own::Nothing }
    }

    /// The caller's frame for one instance of a module, with that instance's `count` or `each`.
    pub(super) fn caller_frame(&self, callee: ModuleId, instance: usize) -> Option<Frame<'_>> {
        let slot = self.module_instances(callee).get(instance)?;
        let caller = self.program().module(callee).parent?;
        Some(Frame { each: &slot.each, ..self.frame(caller, slot.owner) })
    }
}

impl<'a> Frame<'a> {
    pub fn with_self(self, id: Option<ResourceId>, key: &'a InstanceKey, this: &'a Value) -> Self {
        Self { own: Own::Instance(id, key, this), ..self }
    }

    pub async fn value(&self, expr: &Expr) -> Outcome<Value> {
        self.compute(|scope| scope.value(expr)).await
    }

    /// Runs `work` and reports its faults. A provider function that it calls is unknown at first;
    /// the call is then made, and `work` runs again with the result at hand.
    pub(super) async fn compute<T>(
        &self,
        work: impl Fn(&Scope) -> Result<T, Diagnostics>,
    ) -> Outcome<T> {
        let run = &self.evaluator.run;
        let mut attempt = Attempt::default();
        for _ in 0..MAX_CALL_ROUNDS {
            let result = work(&Scope { frame: self, attempt: &attempt, iterator: None });
            let warnings = attempt.warnings.take();
            if !attempt.calls.get_mut().has_pending() {
                run.reporter.check(warnings)?;
                return result.map_err(|faults| run.reporter.fail(faults));
            }
            attempt.random.take();
            Box::pin(attempt.calls.get_mut().make()).await;
        }
        let detail = format!("The limit is {MAX_CALL_ROUNDS} calls that each need the one before.");
        Err(run.reporter.fail(Diagnostic::error("Too many nested provider functions", detail)))
    }
}

impl Scope<'_> {
    pub fn value(&self, expr: &Expr) -> Result<Value, Diagnostics> {
        let result = eval::evaluate(expr, self);
        let deprecated = self.attempt.deprecated.take();
        let value = result?;
        if !value.deep_marks().contains(Marks::DEPRECATED) {
            return Ok(value);
        }
        for output in deprecated {
            self.warn(self.frame.evaluator.deprecated_output_warning(output).at(&expr.span));
        }
        Ok(value.without_marks_deep(Marks::DEPRECATED))
    }

    /// An error about an expression, with the values that went into it.
    pub fn fault(&self, expr: &Expr, summary: &str, detail: impl Into<String>) -> Diagnostic {
        let mut fault = Diagnostic::error(summary, detail).at(&expr.span);
        fault.values = eval::describe_references(expr, self);
        fault
    }

    pub fn warn(&self, warning: Diagnostic) {
        self.attempt.warnings.borrow_mut().push(warning);
    }

    pub fn is_validating(&self) -> bool {
        self.frame.evaluator.settings.stage == super::Stage::Validate
    }
}

impl Attempt {
    pub fn now(&self) -> jiff::Timestamp {
        *self.now.get_or_init(jiff::Timestamp::now)
    }

    pub fn random_bytes(&self) -> [u8; 16] {
        let seeded = || Box::new(StdRng::from_seed(*self.seed.get_or_init(rand::random)));
        rand::Rng::random(self.random.borrow_mut().get_or_insert_with(seeded))
    }
}
