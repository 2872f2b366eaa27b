//! The record of how each condition turned out.

use loam_lang::Str;
use loam_model::plan::{CheckInstance, CheckKind, CheckResult, CheckResults, CheckStatus};
use parking_lot::Mutex;

use super::conditions::Rule;
use super::{Evaluator, Frame};
use crate::config::ModuleId;
use crate::program::{NodeId, NodeKind, Program};
use crate::report::Outcome;

pub struct CheckLog(Mutex<CheckResults>);

impl CheckLog {
    /// Every object that has conditions, with none of them decided.
    pub fn new(program: &Program) -> Self {
        let undecided =
            |kind| CheckResult { kind, status: CheckStatus::Unknown, instances: [].into() };
        let results = (0..program.nodes.len()).filter_map(|node| {
            checked_kind(program, node).map(|kind| (program.describe(node), undecided(kind)))
        });
        Self(Mutex::new(results.collect()))
    }

    /// The results where nothing is checked. Only a root output's instance is known.
    pub fn undecided(program: &Program) -> CheckResults {
        let log = Self::new(program);
        for name in program.module(0).outputs.keys() {
            let address = format!("output.{name}");
            log.record(&address, address.clone(), CheckStatus::Unknown, None);
        }
        log.results()
    }

    /// The node is about to be evaluated. If it then has no instances, it has passed.
    pub(super) fn begin(&self, program: &Program, node: NodeId) {
        if checked_kind(program, node).is_some()
            && let Some(result) = self.0.lock().get_mut(&program.describe(node))
        {
            result.status = CheckStatus::Pass;
        }
    }

    /// Adds to what is known of one instance. The worst status stands.
    fn record(&self, object: &str, instance: String, status: CheckStatus, failure: Option<String>) {
        let mut results = self.0.lock();
        let Some(result) = results.get_mut(object) else { return };
        let passed = CheckInstance { status: CheckStatus::Pass, failures: vec![] };
        let known = result.instances.entry(instance).or_insert(passed);
        known.status = known.status.max(status);
        known.failures.extend(failure);
    }

    fn has_failed(&self, object: &str, instance: &str) -> bool {
        let results = self.0.lock();
        let known = results.get(object).and_then(|result| result.instances.get(instance));
        known.is_some_and(|known| known.status == CheckStatus::Fail)
    }

    pub fn results(&self) -> CheckResults {
        let mut results = self.0.lock().clone();
        for result in results.values_mut() {
            let worst = result.instances.values().map(|instance| instance.status).max();
            result.status = worst.unwrap_or(result.status);
        }
        results
    }
}

fn checked_kind(program: &Program, node: NodeId) -> Option<CheckKind> {
    let module = program.module(program.nodes[node].module);
    let (kind, count) = match &program.nodes[node].kind {
        NodeKind::Variable(name) => (CheckKind::Var, module.variables[name].validations.len()),
        NodeKind::Output(name) => (CheckKind::Output, module.outputs[name].preconditions.len()),
        NodeKind::Check(name) => (CheckKind::Check, module.checks[name].assertions.len()),
        NodeKind::Resource(id) => {
            let block = program.block(*id);
            (CheckKind::Resource, block.preconditions.len() + block.postconditions.len())
        }
        _ => return None,
    };
    (count > 0).then_some(kind)
}

impl Evaluator {
    pub(super) async fn check(&self, module: ModuleId, name: &Str) -> Outcome<()> {
        let assertions = &self.program().module(module).checks[name].assertions;
        let own_name = &format!("check.{name}");
        let each = self.in_each_instance(module, |frame| async move {
            // Where the check's data source could not be read, there is nothing to assert.
            if self.checks.has_failed(&frame.block_address(own_name), &frame.address_of(own_name)) {
                return Ok(());
            }
            frame.conditions(assertions, Rule::Assertion, own_name).await
        });
        each.await.map(drop)
    }
}

impl Frame<'_> {
    /// `module.m[0].var.a` for `var.a`.
    pub(super) fn address_of(&self, own_name: &str) -> String {
        let module = &self.evaluator.module_instances(self.module)[self.instance].module;
        if module.is_root() { own_name.into() } else { format!("{module}.{own_name}") }
    }

    /// `module.m.null_resource.a` for `null_resource.a[0]`.
    fn block_address(&self, own_name: &str) -> String {
        let block = own_name.split_once('[').map_or(own_name, |(block, _)| block);
        let path = &self.evaluator.program().module(self.module).path;
        if path.is_root() { block.into() } else { format!("{path}.{block}") }
    }

    /// Records a verdict on something like `var.a` or `null_resource.a[0]`.
    pub(super) fn record(&self, own_name: &str, status: CheckStatus, failure: Option<String>) {
        let (block, instance) = (self.block_address(own_name), self.address_of(own_name));
        self.evaluator.checks.record(&block, instance, status, failure);
    }
}
