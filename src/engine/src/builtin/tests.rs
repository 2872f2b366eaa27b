use loam_lang::SourceFile;
use loam_lang::eval::evaluate_constant;
use loam_lang::syntax::parse_expression;
use loam_model::state::State;

use super::*;

const STATE: &str = r#"{
  "version": 4, "serial": 1, "lineage": "l",
  "outputs": {"a": {"value": "stored", "type": "string"}},
  "resources": [{
    "mode": "managed", "type": "null_resource", "name": "a",
    "provider": "provider[\"registry.opentofu.org/hashicorp/null\"]",
    "instances": [{"schema_version": 0, "attributes": {"id": "7", "triggers": {"k": "v"}}}]
  }]
}"#;

/// Has the backend `memory`, with a state in the default workspace.
struct Reader;

#[async_trait]
impl RemoteStateReader for Reader {
    fn validate(&self, backend: &str, _config: &Value) -> Result<(), String> {
        if backend == "memory" { Ok(()) } else { Err("no such backend".into()) }
    }

    async fn read(&self, _: &str, _: &Value, workspace: &str) -> Result<Option<State>, String> {
        Ok((workspace == "default").then(|| State::from_json(STATE.as_bytes()).unwrap()))
    }
}

fn value(text: &str) -> Value {
    evaluate_constant(&parse_expression(&SourceFile::new("test", text)).unwrap()).unwrap()
}

/// An object of the schema's shape with these attributes set.
fn object(schema: &Block, text: &str) -> Value {
    let set = |object, (name, it): (&Str, &Value)| with_attribute(&object, name, it.clone());
    value(text).as_mapping().unwrap().iter().fold(schema.empty_value(), set)
}

#[track_caller]
fn check_plan(prior: &Value, config: &str, unknown: &[&str], replaces: bool) -> Value {
    let config = object(&data::schema(), config);
    let planned =
        data::plan(prior, &crate::contract::proposed_object(&data::schema(), prior, &config));
    let entries = planned.object.value.as_mapping().unwrap().iter();
    let found: Vec<_> = entries.filter(|it| !it.1.is_known()).map(|it| &**it.0).collect();
    assert_eq!((&found[..], !planned.requires_replace.is_empty()), (unknown, replaces));
    data::apply(&planned.object.value)
}

#[track_caller]
fn check_call(name: &str, argument: Value, expected: Result<Value, &str>) {
    let result = functions::call(name, &[argument]).map_err(|error| error.message);
    assert_eq!(result, expected.map_err(String::from));
}

#[test]
fn input_updates_and_triggers_replace() {
    let absent = Value::null(data::schema().ty());
    check_plan(&absent, "{}", &["id"], false);
    let created = check_plan(&absent, "{ input = [1] }", &["id", "output"], false);
    assert_eq!(attribute(&created, "output"), value("[1]"));
    assert_eq!(check_plan(&created, "{ input = [1] }", &[], false), created);
    let updated = check_plan(&created, "{ input = 2 }", &["output"], false);
    assert_eq!((updated.get("id"), attribute(&updated, "output")), (created.get("id"), value("2")));
    let replaced = check_plan(&created, "{ triggers_replace = 1 }", &["id"], true);
    assert_ne!(replaced.get("id"), created.get("id"));
    assert!(data::apply(&data::plan(&created, &absent).object.value).is_null());
}

#[test]
fn results_cannot_be_configured() {
    let problems = data::validate(&object(&data::schema(), "{ input = 1, output = 1 }"));
    let attributes: Vec<_> = problems.into_iter().map(|problem| problem.attribute).collect();
    assert_eq!(attributes, [Some(Path::attribute("output"))]);
}

#[test]
fn a_moved_or_imported_object_needs_no_change() {
    let state = State::from_json(STATE.as_bytes()).unwrap();
    let stored = state.objects.values().next().unwrap();
    let moved = data::moved_from("null_resource", stored).unwrap().value;
    let kept = check_plan(&moved, r#"{ triggers_replace = { k = "v" } }"#, &[], false);
    assert_eq!(kept.get("id"), Some(&Value::string("7")));
    assert_eq!(data::moved_from("random_id", stored).unwrap_err().summary, "Unsupported move");
    assert_eq!(
        check_plan(&data::imported("x"), "{}", &[], false).get("id"),
        Some(&Value::string("x"))
    );
}

#[tokio::test]
async fn remote_outputs_override_defaults() {
    let provider = builtin_provider(Arc::new(Reader)).start().await.unwrap();
    let read = async |text| {
        let config = object(&remote_state::schema(), text);
        let reply = provider.read_data("terraform_remote_state", &config, None).await;
        let outputs = reply.value.map(|result| attribute(&result, "outputs").to_json().unwrap());
        outputs.unwrap_or_else(|| reply.problems[0].summary.clone())
    };
    let with_defaults = r#"{ backend = "memory", defaults = { a = 1, b = 2 } }"#;
    assert_eq!(read(with_defaults).await, r#"{"a":"stored","b":2}"#);
    assert_eq!(
        read(r#"{ backend = "memory", workspace = "w" }"#).await,
        "Unable to find remote state"
    );
    assert_eq!(read(r#"{ backend = "memory", defaults = 1 }"#).await, "Invalid default values");
    assert_eq!(read(r#"{ backend = "other" }"#).await, "Invalid backend configuration");
}

#[test]
fn an_expression_is_laid_out_as_opentofu_does() {
    let expected = r#"{
  "1" = 2
  a = [{
    x  = 1
    yy = [{}]
    }, {
    z = "é"
  }]
  n  = [[1], []]
  nn = -1000000000000000000000000000000
  o  = null
}"#;
    check_call("encode_expr", value(expected), Ok(Value::string(expected)));
}

#[test]
fn tfvars_read_back() {
    let text = Value::string("a = {\n  b = \"$${c}\\n\"\n}\nd   = true\neee = 1.5\n");
    let entries = value(r#"{ a = { b = "$${c}\n" }, d = true, eee = 1.5 }"#);
    check_call("encode_tfvars", entries.clone(), Ok(text.clone()));
    check_call("decode_tfvars", text, Ok(entries));
}

#[test]
fn what_is_not_tfvars_is_refused() {
    check_call("encode_tfvars", value("[]"), Err("the input must be an object"));
    let bad_name = Err("each attribute's name must be a valid variable name");
    check_call("encode_tfvars", value(r#"{ "a b" = 1 }"#), bad_name);
    check_call("decode_tfvars", Value::string("\na {}"), Err("line 2 of the text opens a block"));
    assert!(functions::call("decode_tfvars", &[Value::string("a = var.b")]).is_err());
}
