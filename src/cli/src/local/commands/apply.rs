use std::path::{Path, PathBuf};
use std::sync::Arc;

use loam_engine::Configuration;
use loam_lang::Diagnostics;
use loam_model::json::stream::Message;
use loam_model::plan::{Plan, PlanMode, PlanOptions, Summary};
use loam_model::state::State;

use super::output::listing;
use crate::local::directory::Directory;
use crate::local::planning::{PlanFlags, Run, RunFlags};
use crate::local::variables::may_ask;
use crate::local::{OrFail, Outcome, fail};

#[derive(clap::Args)]
pub struct Apply {
    /// A plan that `plan -out` saved, to apply without asking
    #[arg(value_name = "PLAN")]
    saved: Option<PathBuf>,
    /// Do not ask for approval
    #[arg(long)]
    auto_approve: bool,
    #[command(flatten)]
    planning: PlanFlags,
    #[command(flatten)]
    pub run: RunFlags,
}

impl Apply {
    pub async fn destroy(mut self, directory: &Directory) -> Outcome {
        if self.saved.is_some() {
            let detail = "Save a plan with `plan -destroy -out=FILE`, and give it to `apply`.";
            return fail("The destroy command takes no saved plan", detail);
        }
        self.planning.destroy = true;
        self.run(directory).await
    }

    pub async fn run(self, directory: &Directory) -> Outcome {
        let options = self.planning.options()?;
        let (mut run, plan) = match &self.saved {
            Some(path) => self.open_saved(directory, path, options).await?,
            None => self.plan_and_ask(directory, options).await?,
        };
        let (mode, summary) = (plan.options.mode, plan.summary());
        apply(&mut run, plan).await?;
        report(&run, mode, summary)
    }

    async fn plan_and_ask(
        &self,
        directory: &Directory,
        options: PlanOptions,
    ) -> Outcome<(Run, Plan)> {
        let no_approval = "Nothing was applied. Pass -auto-approve, or apply a saved plan.";
        if directory.ui.is_stream() && !self.auto_approve {
            return fail("Cannot ask for approval with -json", no_approval);
        }
        let (run, plan) = Run::plan(directory, options, &self.run, "Apply").await?;
        if self.auto_approve || !plan.has_changes() {
            return Ok((run, plan));
        }
        if !may_ask(self.run.input, &run.ui) {
            return fail("Cannot ask for approval while input is off", no_approval);
        }
        let action = match plan.options.mode {
            PlanMode::Normal => "Make these changes",
            PlanMode::Destroy => "Destroy these objects",
            PlanMode::RefreshOnly => "Record these changes in the state",
        };
        let prompt = format!("\n{action} (workspace {})? Type yes to approve: ", plan.workspace);
        match run.interrupts.until_first(run.ui.ask(&prompt, false)).await? {
            Some(answer) if answer.trim() == "yes" => Ok((run, plan)),
            Some(_) => fail("The plan was not approved", "Nothing was applied."),
            None => fail("The input ended before an answer", no_approval),
        }
    }

    async fn open_saved(
        &self,
        directory: &Directory,
        path: &Path,
        asked: PlanOptions,
    ) -> Outcome<(Run, Plan)> {
        let summary = format!("Cannot read the plan {}", path.display());
        let plan = Plan::from_bytes(&std::fs::read(path).or_fail(&summary)?).or_fail(summary)?;
        // Wrappers often repeat the flags that the plan was made with.
        if asked != PlanOptions::default() && asked != plan.options {
            let detail = "It was made with other flags. Give them to `plan` instead.";
            return fail("Flags cannot change a saved plan", detail);
        }
        if plan.workspace != directory.workspace {
            let (planned, current) = (&plan.workspace, &directory.workspace);
            let detail = format!("It was made in {planned:?}, and this is {current:?}.");
            return fail("The saved plan is for another workspace", detail);
        }
        let inputs = self.run.variables.inputs(directory)?;
        let loaded = Configuration::for_apply(&plan, &inputs, &directory.root).await;
        let run = Run::open(directory, directory.ui.unpack(loaded)?, &self.run, "Apply").await?;
        check_current(&run, &plan)?;
        if run.ui.is_stream() {
            Message::planned_changes(&plan).for_each(|message| run.ui.send(message));
        }
        Ok((run, plan))
    }
}

/// Refuses a saved plan whose state or providers are no longer the ones that it was made with.
fn check_current(run: &Run, plan: &Plan) -> Outcome {
    if !plan.is_based_on(run.file.state()) {
        let detail = "The state is no longer the one that the plan was made from. Plan again.";
        return fail("The saved plan is stale", detail);
    }
    let mut pins = run.plugins.pins.iter();
    match pins.find(|(source, pin)| plan.providers.get(source) != pin.as_ref()) {
        Some((source, _)) => fail(
            "A provider has changed since the plan was saved",
            format!("The package of {source} is not the one that made the plan. Plan again."),
        ),
        None => Ok(()),
    }
}

/// Saves what was done, however the apply ends.
async fn apply(run: &mut Run, plan: Plan) -> Outcome {
    let first = || State { lineage: plan.prior_state.lineage.clone(), ..State::empty() };
    let state = run.file.state().cloned().unwrap_or_else(first);
    let journal = Arc::new(run.file.start_journal(state.clone())?);
    let (variables, context) = (run.variables.clone(), &run.plugins.context);
    let applying = loam_engine::apply(
        &run.config,
        Arc::new(plan),
        &state,
        variables,
        journal.clone(),
        context,
    );
    let (Ok(mut diagnostics) | Err(mut diagnostics)): Outcome<Diagnostics> =
        run.interrupts.until_second(applying).await;
    diagnostics.absorb(run.file.commit(journal.close()));
    run.ui.check(diagnostics)
}

fn report(run: &Run, mode: PlanMode, summary: Summary) -> Outcome {
    run.ui.show_warnings();
    let Summary { create, update, replace, delete, import, forget, .. } = summary;
    let (added, destroyed) = (create + replace, delete + replace);
    let unless_none = |count, text| if count == 0 { String::new() } else { text };
    let imported = unless_none(import, format!("{import} imported, "));
    let rest =
        format!("{destroyed} destroyed{}", unless_none(forget, format!(", {forget} forgotten")));
    let (operation, text) = match mode {
        PlanMode::Destroy => ("destroy", format!("\nDestroy complete! Resources: {rest}.")),
        _ => (
            "apply",
            format!(
                "\nApply complete! Resources: {imported}{added} added, {update} changed, {rest}."
            ),
        ),
    };
    run.ui.say(&text, |text| Message::summary(operation, text, summary));
    match run.file.state() {
        Some(state) if run.ui.is_stream() => {
            run.ui.send(Message::outputs(state).or_fail("Cannot print the outputs")?);
        }
        Some(state) if !state.outputs.is_empty() => {
            run.ui.write(&format!("\nOutputs:\n\n{}", listing(state, false)));
        }
        _ => {}
    }
    Ok(())
}
