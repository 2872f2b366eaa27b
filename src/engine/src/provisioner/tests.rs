use std::sync::Mutex;
use std::time::Duration;

use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::parse_expression;
use loam_lang::{Marks, SourceFile, Span};
use loam_model::event::Event;
use loam_model::state::State;

use super::*;
use crate::{EventSink, RemoteStateReader};

struct Unused;

impl EventSink for Unused {
    fn event(&self, _event: Event) {}
}

#[async_trait::async_trait]
impl RemoteStateReader for Unused {
    fn validate(&self, _: &str, _: &Value) -> Result<(), String> {
        Ok(())
    }

    async fn read(&self, _: &str, _: &Value, _: &str) -> Result<Option<State>, String> {
        Ok(None)
    }
}

/// The lines and the error's detail. The line `interrupt` interrupts the run.
async fn provision(config: &str, marks: Marks) -> (Vec<String>, Option<String>) {
    let directory = tempfile::tempdir().unwrap();
    std::fs::create_dir(directory.path().join("sub")).unwrap();
    let context = Context {
        providers: Default::default(),
        events: Arc::new(Unused),
        remote_state: Arc::new(Unused),
        root_dir: directory.path().into(),
        original_dir: directory.path().into(),
        environment: vec![("PATH".into(), "/usr/bin:/bin".into()), ("A".into(), "outer".into())],
        parallelism: std::num::NonZeroUsize::MIN,
        interrupt: Default::default(),
    };
    let config = evaluate_constant(&parse_expression(&SourceFile::new("test", config)).unwrap());
    let lines = Mutex::new(vec![]);
    let output = |line: String| {
        if line == "interrupt" {
            context.interrupt.cancel();
        }
        lines.lock().unwrap().push(line);
    };
    let result = run(&config.unwrap().marked(marks), &context, &output).await;
    (lines.into_inner().unwrap(), result.err().map(|fault| fault.detail.clone()))
}

async fn check(config: &str, expected: &[&str]) {
    let (lines, error) = provision(config, Marks::NONE).await;
    assert_eq!(error, None);
    assert_eq!(lines[1..], *expected);
}

#[tokio::test]
async fn both_streams_come_in_order() {
    check(r#"{ command = "echo a; echo b >&2; printf c" }"#, &["a", "b", "c"]).await;
}

#[tokio::test]
async fn the_arguments_shape_the_process() {
    check(r#"{ command = "basename $(pwd)", working_dir = "sub" }"#, &["sub"]).await;
    check(r#"{ command = "$A b", interpreter = ["echo", null, "a"] }"#, &["a $A b"]).await;
    let config = r#"{ command = "echo $A $B $HOME", environment = { A = null, B = "inner" } }"#;
    check(config, &["outer inner"]).await;
}

#[tokio::test]
async fn a_failure_names_its_cause() {
    let error = async |config| provision(config, Marks::NONE).await.1.unwrap();
    assert_eq!(
        error(r#"{ command = "echo why; exit 3" }"#).await,
        "The command `echo why; exit 3` failed with exit status: 3.\n\nIts output ends with:\nwhy"
    );
    assert!(error(r#"{ command = "true", working_dir = "no" }"#).await.contains("working_dir"));
    assert!(
        error(r#"{ command = "a", interpreter = ["./no"] }"#).await.contains("could not start")
    );
    assert!(error(r#"{ command = null }"#).await.contains("null or empty"));
}

#[tokio::test]
async fn long_output_is_cut_into_lines_and_only_its_end_is_kept() {
    let config = r#"{ command = "head -c 100000 /dev/zero | tr '\\0' x; exit 1" }"#;
    let (lines, error) = provision(config, Marks::NONE).await;
    assert_eq!((lines.len(), lines[1..].concat().len()), (8, 100_000));
    assert!(error.unwrap().len() < QUOTED_BYTES + 200);
}

#[tokio::test]
async fn secrets_stay_out_of_lines_and_errors() {
    for marks in [Marks::SENSITIVE, Marks::EPHEMERAL] {
        let (lines, error) = provision(r#"{ command = "echo hunter2; exit 1" }"#, marks).await;
        assert!(!(lines.concat() + &error.unwrap()).contains("hunter2"));
    }
    let config = r#"{ command = "echo shown # hunter2", quiet = true }"#;
    let (lines, _) = provision(config, Marks::NONE).await;
    assert_eq!(lines, ["Executing: (suppressed by quiet = true)", "shown"]);
}

#[tokio::test]
async fn an_interrupt_ends_even_children_that_ignore_it() {
    let config = r#"{ command = "trap '' TERM; sleep 600 & echo $!; echo interrupt; wait" }"#;
    let (lines, error) = provision(config, Marks::NONE).await;
    assert!(error.unwrap().contains("was interrupted"));
    // A process that has ended has no command line, even while it waits to be reaped.
    let runs =
        || std::fs::read(format!("/proc/{}/cmdline", lines[1])).is_ok_and(|it| !it.is_empty());
    let ended = async {
        while runs() {
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    };
    tokio::time::timeout(Duration::from_secs(10), ended).await.unwrap();
}

#[test]
fn other_provisioners_are_refused_by_name() {
    for kind in ["remote-exec", "file", "chef"] {
        let span = Span::new(&SourceFile::new("test", kind), 0..kind.len());
        let fault = schema(&Name { text: kind.into(), span }).unwrap_err();
        assert!(fault.detail.contains(&format!("{kind:?}")) && fault.span.is_some());
    }
}
