use loam_engine::RemoteStateReader;
use loam_lang::Value;
use loam_model::state::State;

use super::Backends;

/// The lineage of the state that is found, or else what went wrong.
async fn read(backend: &str, config: &str, workspace: &str) -> String {
    let dir = tempfile::tempdir().unwrap();
    for path in ["terraform.tfstate", "other.tfstate", "terraform.tfstate.d/prod/terraform.tfstate"]
    {
        let file = dir.path().join(path);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        std::fs::write(file, State { lineage: path.into(), ..State::empty() }.to_json()).unwrap();
    }
    std::fs::write(dir.path().join("cut.tfstate"), "{").unwrap();
    let backends =
        Backends { working_dir: dir.path().into(), environment: vec![], allow_in_cluster: false };
    match backends.read(backend, &Value::from_json(config).unwrap(), workspace).await {
        Ok(state) => state.map_or("none".into(), |state| state.lineage),
        Err(error) => error,
    }
}

#[tokio::test]
async fn the_local_backend_finds_each_workspace() {
    let other = r#"{"path":"other.tfstate"}"#;
    assert_eq!(read("local", "null", "default").await, "terraform.tfstate");
    assert_eq!(read("local", other, "default").await, "other.tfstate");
    assert_eq!(read("local", other, "prod").await, "terraform.tfstate.d/prod/terraform.tfstate");
    assert_eq!(read("local", other, "absent").await, "none");
}

#[tokio::test]
async fn a_refusal_names_its_cause() {
    for (backend, config, cause) in [
        ("s3", "{}", r#"not from "s3""#),
        ("local", r#"{"pth":"a"}"#, r#"Did you mean "path"?"#),
        ("local", r#"{"path":[]}"#, r#""path" is unsuitable"#),
        ("local", r#"{"path":"cut.tfstate"}"#, "cut short"),
        ("kubernetes", "{}", r#"needs the argument "secret_suffix""#),
        ("kubernetes", r#"{"secret_suffix":"a"}"#, "names no cluster"),
        ("kubernetes", r#"{"secret_suffix":"a","config_context":"b"}"#, r#"no context "b""#),
        ("kubernetes", r#"{"secret_suffix":"a","in_cluster_config":true}"#, "own service account"),
    ] {
        let error = read(backend, config, "default").await;
        assert!(error.contains(cause), "{error}");
    }
}
