use std::time::Duration;

use loam_lang::Path;

use super::{change, object, rendered, schemas, value};
use crate::address::DeposedKey;
use crate::event::{Activity, Event};
use crate::plan::{Action, ActionReason, OutputChange, Plan, PlanMode, ResourceChange};
use crate::render;
use crate::state::State;

fn plan_of(changes: Vec<ResourceChange>) -> Plan {
    Plan {
        timestamp: Default::default(),
        module_outputs: [].into(),
        workspace: "default".into(),
        options: Default::default(),
        prior_state: State::empty(),
        changes,
        drift: vec![],
        outputs: Default::default(),
        checks: Default::default(),
        graph: Default::default(),
        variables: Default::default(),
        ephemeral_variables: Default::default(),
        configuration: Default::default(),
        schemas: schemas(),
        providers: Default::default(),
        files: Default::default(),
    }
}

#[test]
fn a_plan_has_a_legend_changes_a_summary_and_outputs() {
    let (before, after) = (r#"{ id = "1", text = "a" }"#, r#"{ id = "?", text = "b" }"#);
    let mut replaced = change("test.a", Action::CreateThenDelete, before, after);
    replaced.replace_paths = vec![Path::attribute("text")];
    let mut moved = change("test.b", Action::NoOp, before, before);
    moved.moved_from = Some("test.old".parse().unwrap());
    let unchanged = change("test.c", Action::NoOp, before, before);
    let forgotten = change("test.d", Action::Forget, before, "null");
    let mut plan = plan_of(vec![replaced, moved, unchanged, forgotten]);
    let output = OutputChange { action: Action::Delete, before: value("1"), after: value("null") };
    plan.outputs.insert("o".into(), output);
    let expected = r#"Symbols in this plan:
+/- create replacement and then destroy
  . forget

Loam will perform the following actions:

  # test.a must be replaced
+/- resource "test" "a" {
      ~ id   = "1" -> (known after apply)
      ~ text = "a" -> "b" # forces replacement
    }

  # test.old has moved to test.b
    resource "test" "b" {
        id   = "1"
        # (1 unchanged attribute hidden)
    }

  # test.d will be removed from the state but will not be destroyed
  . resource "test" "d" {
    id   = "1"
    text = "a"
}

Plan: 1 to add, 0 to change, 1 to destroy, 1 to forget.

Changes to Outputs:
  - o = 1 -> null
"#;
    assert_eq!(render::plan(&plan, false), expected);
    let coloured = render::plan(&plan, true);
    let mut pieces = coloured.split('\x1b');
    let first = pieces.next().unwrap().to_string();
    assert_ne!(coloured, expected);
    assert_eq!(pieces.fold(first, |text, it| text + it.split_once('m').unwrap().1), expected);
}

#[test]
fn a_deletion_says_why() {
    let mut deleted = change(r#"test.a["k"]"#, Action::Delete, "{}", "null");
    deleted.reason = Some(ActionReason::DeleteBecauseEachKey);
    assert!(rendered(&deleted).contains("\n  # (because key [\"k\"] is not in for_each map)\n"));
    deleted.address.deposed = Some(DeposedKey("00000001".into()));
    assert!(rendered(&deleted).contains("(deposed object 00000001) will be destroyed\n"));
}

#[test]
fn drift_shows_where_it_is_the_subject_or_explains_an_action() {
    let mut plan = plan_of(vec![]);
    plan.drift = vec![change("test.a", Action::Delete, "{}", "null")];
    let shows_drift = |plan: &Plan| render::plan(plan, false).contains("# test.a has been deleted");
    assert!(render::plan(&plan, false).starts_with("No changes. ") && !shows_drift(&plan));
    plan.options.mode = PlanMode::RefreshOnly;
    assert!(shows_drift(&plan));
    plan.options.mode = PlanMode::Normal;
    plan.changes = vec![change("test.a", Action::Create, "null", "{}")];
    assert!(shows_drift(&plan));
}

#[test]
fn a_value_shows_its_type() {
    let sample = object(r#"{ set = ["?"], text = "EOT\n" }"#);
    let shown = ["set", "text", "id", "list"].map(|it| render::value(sample.get(it).unwrap()));
    let set = "toset([\n  (known after apply),\n])";
    assert_eq!(
        shown,
        [set, "<<EOT_\nEOT\n\nEOT_", "tostring(null)", "tolist(null) /* of string */"]
    );
}

#[test]
fn an_event_is_one_harmless_line() {
    let finished = |activity| Event::Finished {
        address: change("test.a", Action::NoOp, "{}", "{}").address,
        activity,
        id: Some("a\nb\x1b".into()),
        elapsed: Duration::from_secs(67),
        error: None,
    };
    let expected = "test.a: Creation complete after 1m7s [id=a b\u{fffd}]";
    assert_eq!(render::event(&finished(Activity::Create)).unwrap(), expected);
    assert_eq!(render::event(&finished(Activity::Refresh)), None);
}
