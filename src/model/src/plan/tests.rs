use loam_lang::{Marks, Path, Type};

use super::*;
use crate::schema::{Attribute, Block};

const STATE: &str = r#"{"version":4,"serial":3,"lineage":"l","resources":[{"mode":"managed",
    "type":"t","name":"a","provider":"provider[\"n/t\"]","instances":[{"attributes":{"x":0.1}}]}]}"#;

/// Has something in every field.
fn sample() -> Plan {
    let address: InstanceAddr = r#"module.m["é"].t.a[0]"#.parse().unwrap();
    let source: ProviderSource = "n/t".parse().unwrap();
    let secret = Value::unknown(Type::set(Type::String)).not_null().marked(Marks::SENSITIVE);
    let change = ResourceChange {
        address: address.current(),
        moved_from: Some("t.a".parse().unwrap()),
        import_id: None,
        provider: r#"provider["n/t"].b["k"]"#.parse().unwrap(),
        action: Action::CreateThenDelete,
        reason: Some(ActionReason::ReplaceBecauseCannotUpdate),
        before: Value::from_json(r#"{"x":[12345678901234567890.1,null]}"#).unwrap(),
        after: Value::object([("x", secret.clone())]),
        replace_paths: vec![Path::attribute("x")],
        private: vec![0, 255],
    };
    let attributes = [("x".into(), Attribute::optional(Type::Dynamic))].into();
    let block = Arc::new(Block { attributes, ..Block::default() });
    let mut schemas = Schemas::default();
    schemas.insert(
        &source,
        Mode::Managed,
        &"t".into(),
        Schema { block, ..Schema::default() }.into(),
    );
    let output = OutputChange { action: Action::Update, before: Value::bool(true), after: secret };
    let check =
        CheckResult { kind: CheckKind::Check, status: CheckStatus::Fail, instances: [].into() };
    let module =
        ModuleFiles { dir: ".".into(), files: [("a.tf".into(), "# é\r\n".into())].into() };
    Plan {
        timestamp: "2030-01-02T03:04:05Z".parse().unwrap(),
        module_outputs: BTreeMap::new(),
        workspace: "w".into(),
        options: PlanOptions { targets: vec!["module.m".parse().unwrap()], ..Default::default() },
        prior_state: State::from_json(STATE.as_bytes()).unwrap(),
        changes: vec![change.clone()],
        drift: vec![change],
        outputs: [("o".into(), output)].into(),
        checks: [("check.c".into(), check)].into(),
        graph: ExecutionGraph {
            operations: vec![
                Operation::Apply(address.clone()),
                Operation::Remove(address.current()),
            ],
            edges: vec![(0, 1)],
        },
        variables: [("v".into(), Value::number(1))].into(),
        ephemeral_variables: ["e".into()].into(),
        configuration: ConfigurationSnapshot {
            modules: [(ModulePath::default(), module)].into(),
            provider_settings: ProviderSettings {
                arguments: [("t".into(), Value::object([("k", Value::string("v"))]))].into(),
                stored: [ProviderSource::implied("t")].into(),
            },
        },
        schemas,
        providers: [(
            source,
            PinnedProvider { version: "1.2.3".parse().unwrap(), hash: "h1:".into() },
        )]
        .into(),
        files: [("f".into(), PlanFile { content: vec![0, 1], executable: true })].into(),
    }
}

fn check_refused(bytes: &[u8], cause: &str) {
    let PlanFileError(message) = Plan::from_bytes(bytes).unwrap_err();
    assert!(message.contains(cause), "{message}");
}

#[test]
fn a_plan_reads_back_as_it_was_saved() {
    assert_eq!(Plan::from_bytes(&sample().to_bytes()).unwrap(), sample());
}

#[test]
fn no_truncation_or_changed_byte_gives_another_plan() {
    let (plan, bytes) = (sample(), sample().to_bytes());
    for position in 0..bytes.len() {
        assert!(Plan::from_bytes(&bytes[..position]).is_err(), "cut at {position}");
        let mut changed = bytes.clone();
        changed[position] ^= 0x10;
        // Some bytes of gzip's header, such as the time, mean nothing.
        assert!(Plan::from_bytes(&changed).ok().is_none_or(|read| read == plan), "byte {position}");
    }
    check_refused(&bytes[..bytes.len() / 2], "damaged");
}

#[test]
fn other_files_are_refused_by_name() {
    check_refused(b"", "not a saved plan");
    check_refused(STATE.as_bytes(), "not a saved plan");
    check_refused(b"PK\x03\x04", "OpenTofu's");
    check_refused(b"loam plan 99\n", "another version");
}

#[test]
fn a_plan_is_based_on_one_version_of_one_state() {
    let plan = sample();
    let state = plan.prior_state.clone();
    assert!(plan.is_based_on(Some(&state)));
    assert!(!plan.is_based_on(Some(&State { serial: 4, ..state.clone() })));
    assert!(!plan.is_based_on(Some(&State { lineage: "other".into(), ..state.clone() })));
    assert!(!plan.is_based_on(None));

    let first = Plan { prior_state: State::empty(), ..plan };
    assert!(first.is_based_on(None) && first.is_based_on(Some(&State::empty())));
    assert!(!first.is_based_on(Some(&state)));
}
