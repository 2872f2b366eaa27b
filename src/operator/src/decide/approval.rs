//! What becomes of a waiting plan.

use k8s_openapi::apimachinery::pkg::apis::meta::v1::Time;
use kube::ResourceExt;
use loam_api::annotations::{APPROVE, APPROVED_BY, CANCEL};
use loam_api::{ApprovalMode, RunApproval, RunCause, StackPhase};

use super::{Action, Decider, Job, Notice, Step};
use crate::fault::Reason;
use crate::record::{Fate, MAX_FAILED_APPLIES, Order, Stage, StoredPlan};
use crate::status::Standing;
use crate::text::cut;

impl Decider<'_> {
    /// Cancels it, lets it expire or records its approval.
    pub(super) fn follow_waiting_plan(&mut self) {
        let (seen, settings) = (self.seen, &self.seen.stack.spec.approval);
        let Stage::Waiting(plan) = &mut self.record.stage else { return };
        let (id, run) = (plan.shown.id.clone(), plan.shown.run.clone());
        let expires_at = plan.made_at + settings.plan_ttl.get();
        if seen.annotation(CANCEL) == Some(&run) {
            self.notices.extend(self.record.cancel(&run).map(Notice::Closed));
            return;
        }
        if expires_at <= seen.now {
            let order = Order { options: plan.options.clone(), ..Order::new(RunCause::Expiry) };
            let closed = self.record.close(Fate::Expired, Stage::Due(order));
            self.notices.extend(closed.map(Notice::Closed));
            return;
        }
        self.wake_at = Some(expires_at);
        let open = plan.approval.is_none() && settings.mode != ApprovalMode::PlanOnly;
        if open && seen.annotation(APPROVE) == Some(&id) {
            let approval = RunApproval {
                approved_at: Time(seen.now),
                approved_by: seen.annotation(APPROVED_BY).map(|name| cut(name, 256)),
                automatic: false,
            };
            plan.approval = Some(approval.clone());
            self.notices.push(Notice::Approved { id, run, approval });
        }
    }

    pub(super) fn await_approval(&self, plan: StoredPlan) -> Step {
        let stack = &self.seen.stack;
        let (id, summary) = (plan.shown.id.clone(), plan.shown.summary);
        let about = format!("Plan {id} ({summary}; see StackRun {})", plan.shown.run);
        let waiting = |reason, message| {
            Standing::new(StackPhase::AwaitingApproval, reason, message).with_summary(summary)
        };
        if stack.spec.approval.mode == ApprovalMode::PlanOnly {
            let message = format!("{about} will not be applied: the approval mode is PlanOnly.");
            return (Action::Rest, waiting(Reason::PlanOnly, message));
        }
        let hold = self.hold(&plan);
        let manual = stack.spec.approval.mode == ApprovalMode::Manual;
        let automatic = (!manual && hold.is_none()).then_some(RunApproval {
            approved_at: Time(self.seen.now),
            approved_by: None,
            automatic: true,
        });
        if let Some(approval) = plan.approval.clone().or(automatic) {
            return self.start(Job::Apply(Box::new(plan), approval));
        }
        let mut standing =
            waiting(Reason::AwaitingApproval, format!("{about} waits for approval."));
        if let Some(why) = hold {
            standing.remark(&format!("It needs a person because {why}."));
        }
        standing.remark(&format!(
            "To apply it, run `kubectl annotate --overwrite -n {} stack/{} {APPROVE}={id}`.",
            stack.namespace().unwrap_or_default(),
            stack.name_any(),
        ));
        if let Some(fault) = self.record.failed_applies.first() {
            standing.remark(&format!("The last apply failed:\n\n{}", fault.message));
        }
        (Action::Rest, standing)
    }

    /// Why this plan would not apply by itself.
    fn hold(&self, plan: &StoredPlan) -> Option<String> {
        let careful = self.seen.stack.spec.approval.mode == ApprovalMode::NonDestructive;
        let failures = self.record.failed_applies.len();
        if self.record.needs_person.is_some() {
            self.record.needs_person.clone()
        } else if self.record.cancelled {
            Some("a run was cancelled".into())
        } else if failures >= MAX_FAILED_APPLIES {
            Some(format!("{failures} or more applies of these inputs failed"))
        } else {
            (careful && plan.is_destructive()).then(|| "it deletes, replaces or forgets".into())
        }
    }

    /// Why the id in the annotation applies nothing. A new value also gets a notice.
    pub(super) fn refuse_approval(&mut self) -> Option<String> {
        let id = self.seen.annotation(APPROVE).map(|id| cut(id, 64));
        let is_new = self.seen.activity.is_none() && id != self.record.approve;
        if is_new {
            self.record.approve.clone_from(&id);
        }
        let id = id?;
        let closed = self.record.closed.iter().find(|closed| closed.id == id);
        let why = match (&self.record.stage, closed) {
            (Stage::Waiting(plan) | Stage::Applying(plan), _) if plan.shown.id == id => {
                return None;
            }
            (_, Some(closed)) => closed.to_string(),
            (_, None) => format!("The id {id:?} is unknown: no recent plan of this Stack has it."),
        };
        let refusal = format!("{APPROVE} applies nothing. {why}");
        self.notices.extend(is_new.then(|| Notice::Refused(refusal.clone())));
        // An approval stays in place after it has done its work, which needs no remark.
        let last = self.record.last_applied.as_ref();
        let done =
            last.is_some_and(|last| last.plan_id == id) && self.record.stage == Stage::Settled;
        (!done).then_some(refusal)
    }
}
