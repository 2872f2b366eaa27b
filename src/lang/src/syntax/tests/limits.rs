use std::time::{Duration, Instant};

use super::{check, clean, expression, parse};
use crate::eval::evaluate_constant;
use crate::syntax::{MAX_FAULTS, MAX_HEIGHT, MAX_NESTING};

/// What comes before and after the innermost `1`, once for each level.
const NESTINGS: [(&str, &str); 8] = [
    ("(", ")"),
    ("[", "]"),
    ("{a=", "}"),
    ("-", ""),
    ("\"${", "}\""),
    ("true ? ", " : 0"),
    ("[for x in [1] : ", "]"),
    ("[0, 1][", "]"),
];
const CHAINS: [(&str, &str); 3] = [("", " + 1"), ("false ? 0 : ", ""), ("", " == true")];

fn repeated((before, after): (&str, &str), times: usize) -> String {
    format!("{}1{}", before.repeat(times), after.repeat(times))
}

/// The size of stack that Loam gives its threads.
fn on_loams_stack(test: fn()) {
    std::thread::Builder::new().stack_size(16 << 20).spawn(test).unwrap().join().unwrap();
}

fn summaries(text: &str) -> Vec<String> {
    parse(text).1.iter().map(|fault| fault.summary.clone()).collect()
}

#[test]
fn all_that_the_limits_allow_can_be_read_and_evaluated() {
    on_loams_stack(|| {
        let deepest = NESTINGS.map(|pattern| repeated(pattern, MAX_NESTING - 3));
        let longest = CHAINS.map(|pattern| repeated(pattern, MAX_HEIGHT - 1));
        for text in deepest.iter().chain(&longest) {
            let expr = expression(text);
            assert!(expr.references().is_empty());
            assert!(evaluate_constant(&expr).is_ok(), "{text}");
        }
        check(&format!("\"{}\"", repeated(("%{if true}", "%{endif}"), MAX_NESTING)), "\"1\"");
        clean(&("b {\n".repeat(MAX_NESTING) + &"}\n".repeat(MAX_NESTING)));
    });
}

#[test]
fn what_is_past_a_limit_is_one_fault() {
    on_loams_stack(|| {
        let faults = |pattern| summaries(&format!("a = {}\n", repeated(pattern, 10_000)));
        for pattern in NESTINGS.into_iter().chain([("f(", ")"), ("", "[*]")]) {
            assert_eq!(faults(pattern), ["Nested too deeply"], "{pattern:?}");
        }
        for pattern in CHAINS.into_iter().chain([("", "[i]")]) {
            assert_eq!(faults(pattern), ["Expression too long"], "{pattern:?}");
        }
        let directives = repeated(("%{if true}", "%{endif}"), 10_000);
        assert_eq!(summaries(&format!("a = \"{directives}\"")), ["Nested too deeply"]);
        let blocks = "b {\n".repeat(10_000) + &"}\n".repeat(10_000);
        assert_eq!(summaries(&blocks), ["Nested too deeply"]);
    });
}

#[test]
fn reading_stops_after_many_faults() {
    assert_eq!(summaries(&"a b\n".repeat(10_000)).len(), MAX_FAULTS);
}

#[test]
fn time_grows_in_step_with_size() {
    let time = |keys: usize| -> Duration {
        let entries: String = (0..keys).map(|key| format!("  k{key} = \"v\"\n")).collect();
        let text = format!("a = {{\n{entries}}}\n");
        let once = |_| {
            let start = Instant::now();
            clean(&text);
            start.elapsed()
        };
        (0..2).map(once).min().unwrap()
    };
    // Twenty times the keys would take 400 times as long if the cost were quadratic.
    let (small, large) = (time(5_000), time(100_000));
    assert!(large < small * 150, "{small:?}, then {large:?}");
}
