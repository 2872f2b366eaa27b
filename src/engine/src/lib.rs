//! Loads, validates, plans and applies a configuration.
//!
//! The engine reaches the outside only through what its caller puts in a [`Context`], and through
//! the files that a module itself reads.

mod apply;
mod builtin;
pub mod config;
mod console;
mod context;
mod contract;
mod describe;
mod dot;
mod evaluator;
mod lifecycle;
mod plan;
mod plugins;
mod program;
mod provisioner;
mod refactor;
mod report;
mod run;
#[cfg(test)]
mod tests;
mod validate;

use std::collections::BTreeMap;
use std::sync::Arc;

use loam_lang::{Diagnostics, Str, Value};
use loam_model::plan::{Plan, PlanOptions};
use loam_model::state::State;
use tracing::{Instrument, debug_span};

pub use self::builtin::builtin_provider;
pub use self::config::{Configuration, Inputs};
pub use self::console::Console;
pub use self::context::{Context, EventSink, JournalSink, RemoteStateReader};
pub use self::describe::declarations;
use self::run::Run;

/// Checks a configuration with every variable and result unknown, and no provider configured.
pub async fn validate(config: &Arc<Configuration>, context: &Context) -> Diagnostics {
    match Run::start(config, context).await {
        Ok(run) => {
            validate::validate(&run, false).await.ok();
            run.finish().await
        }
        Err(faults) => faults,
    }
}

/// Validates, then plans. `variables` comes from [`Configuration::root_values`]. There is a plan
/// exactly when there is no error. No plugin is left running.
pub async fn plan(
    config: &Arc<Configuration>,
    state: &State,
    variables: BTreeMap<Str, Value>,
    options: PlanOptions,
    context: &Context,
) -> (Option<Plan>, Diagnostics) {
    let run = match Run::start(config, context).await {
        Ok(run) => run,
        Err(faults) => return (None, faults),
    };
    let both = async {
        validate::validate(&run, options.infer_sensitive_outputs).await?;
        plan::plan(&run, state, variables, options).instrument(debug_span!("plan")).await
    };
    let plan = run.guard(both).await;
    let diagnostics = run.finish().await;
    (plan.ok().filter(|_| !diagnostics.has_errors()), diagnostics)
}

/// Applies a plan to `state`, which the caller has checked with [`Plan::is_based_on`].
///
/// `config` and `variables` come from [`Configuration::for_apply`]. Every change to state goes to
/// `journal`, also when the apply fails; the caller folds the entries into `state` and stores it.
pub async fn apply(
    config: &Arc<Configuration>,
    plan: Arc<Plan>,
    state: &State,
    variables: BTreeMap<Str, Value>,
    journal: Arc<dyn JournalSink>,
    context: &Context,
) -> Diagnostics {
    let run = match Run::start(config, context).await {
        Ok(run) => run,
        Err(faults) => return faults,
    };
    if !run.reporter.has_errors() {
        // The plan has shown the warnings about the configuration's text.
        run.reporter.take();
    }
    let work = apply::apply(&run, plan, state, variables, journal);
    run.guard(work.instrument(debug_span!("apply"))).await.ok();
    run.finish().await
}

/// The configuration's objects and the references among them, in Graphviz's language.
pub async fn reference_graph(
    config: &Arc<Configuration>,
    context: &Context,
) -> Result<String, Diagnostics> {
    let run = Run::start(config, context).await?;
    let diagnostics = run.finish().await;
    if diagnostics.has_errors() { Err(diagnostics) } else { Ok(dot::render(&run.program)) }
}
