use std::sync::Arc;

use loam_model::journal::JournalEntry;

use super::rig::{CHAIN, Rig, Tape};

/// Applies the chain with these writes refused. Each batch that was kept is one line.
async fn check(refused: &[usize], applied: &[&str], batches: &[&str]) {
    let mut rig = Rig::new(CHAIN).await;
    let (plan, tape) =
        (rig.plan().await, Arc::new(Tape { refused: refused.into(), ..Tape::default() }));
    let errors = rig.apply(plan, &tape).await;
    assert_eq!(errors, vec!["Progress could not be saved"; refused.len().min(1)]);
    assert_eq!(rig.applied(), applied);
    let word = |entry: &JournalEntry| match entry {
        JournalEntry::Started { address, .. } => {
            format!("start {}", address.instance.resource.name)
        }
        JournalEntry::Object { address, .. } => format!("store {}", address.instance.resource.name),
        JournalEntry::Finished { address } => format!("end {}", address.instance.resource.name),
        JournalEntry::Output { .. } | JournalEntry::Checks(_) => "close".into(),
    };
    let line = |batch: &Vec<JournalEntry>| batch.iter().map(word).collect::<Vec<_>>().join(", ");
    assert_eq!(tape.batches.lock().iter().map(line).collect::<Vec<_>>(), batches);
}

#[tokio::test]
async fn an_intent_is_saved_before_its_call_and_a_result_before_its_dependents() {
    check(&[], &["a", "ab"], &["start a", "store a, end a", "start b", "store b, end b", "close"])
        .await;
}

#[tokio::test]
async fn a_call_whose_intent_cannot_be_saved_is_not_made() {
    check(&[1], &[], &["start a, end a", "close"]).await;
}

#[tokio::test]
async fn a_result_that_cannot_be_saved_is_sent_again_and_nothing_new_starts() {
    check(&[2], &["a"], &["start a", "store a, end a, close"]).await;
}
