use loam_lang::Marks;

use super::{PROVIDER, change, check, rendered, schemas, value};
use crate::address::InstanceAddr;
use crate::plan::{Action, Schemas};
use crate::render;
use crate::schema::Block;
use crate::state::State;

#[test]
fn nothing_sensitive_shows_on_either_side_of_any_action() {
    let secrets = [
        r#"{ text = "!hunter2" }"#,
        r#"{ text = "!{\"hunter2\": 1}" }"#,
        r#"{ password = "hunter2" }"#,
        r#"{ list = ["a", "!hunter2"], map = { a = "!hunter2" } }"#,
        r#"{ set = ["hunter2-neighbour", "!hunter2"] }"#,
        r#"{ any = [{ a = "!hunter2\nb" }] }"#,
        r#"{ users = { x = { role = "a", password = "hunter2" } } }"#,
        r#"{ key = [{ label = "a", material = "hunter2" }] }"#,
        r#"{ login = { token = "hunter2" } }"#,
    ];
    let others = ["null", "{}", r#"{ text = "?", any = "?" }"#, r#"{ text = "a\nb", any = 1 }"#];
    for secret in secrets {
        for other in others.iter().chain(&secrets) {
            for (before, after) in [(secret, *other), (other, secret)] {
                let mut imported = change("test.a", Action::Update, before, after);
                imported.import_id = Some("id".into());
                let forgotten = change("test.a", Action::Forget, before, after);
                let shown = rendered(&imported) + &rendered(&forgotten);
                assert!(!shown.contains("hunter2"), "{shown}");
            }
        }
    }
}

#[test]
fn a_value_that_is_sensitive_on_one_side_is_hidden_on_both() {
    check(
        r#"{ text = "!s", list = ["a", "s"] }"#,
        r#"{ text = "s", list = ["!s"] }"#,
        r#"
      ~ list = [
          - "a",
          # Warning: this value becomes sensitive with this change. The value is unchanged.
          ~ (sensitive value),
        ]
      # Warning: this value stops being sensitive with this change. The value is unchanged.
      ~ text = (sensitive value)"#,
    );
}

#[test]
fn the_keys_of_a_sensitive_map_are_hidden() {
    let secret = value("{ hunter2 = 1 }").marked(Marks::SENSITIVE);
    let mut created = change("test.a", Action::Create, "null", "{}");
    created.after = loam_lang::Value::object([("any", secret)]);
    assert!(rendered(&created).contains("+ any = (sensitive value)\n"));
    assert_eq!(render::value(&created.after), "{\n  \"any\" = (sensitive value)\n}");
}

#[test]
fn terraform_data_hides_in_its_output_what_is_sensitive_in_its_input() {
    let resource = "terraform_data.a".parse::<InstanceAddr>().unwrap().resource;
    let object = value(r#"{ input = ["a", "!hunter2"], output = ["a", "hunter2"] }"#);
    let marked = render::sensitive::marked(&resource, &Block::default(), &object);
    assert_eq!(marked.get("output"), object.get("input"));
}

#[test]
fn state_hides_what_it_or_the_schema_calls_sensitive() {
    let json = serde_json::json!({
        "version": 4, "serial": 1, "lineage": "l",
        "outputs": {"o": {"value": "hunter2", "type": "string", "sensitive": true}},
        "resources": [{"mode": "managed", "type": "test", "name": "a", "provider": PROVIDER,
            "instances": [{
                "status": "tainted", "schema_version": 0,
                "attributes": {"id": "1", "text": "hunter2", "password": "hunter2", "list": ["a"]},
                "sensitive_attributes": [[{"type": "get_attr", "value": "text"}]],
            }],
        }],
    });
    let state = State::from_json(json.to_string().as_bytes()).unwrap();
    let expected = r#"# test.a: (tainted)
resource "test" "a" {
    id       = "1"
    list     = [
        "a",
    ]
    password = (sensitive value)
    text     = (sensitive value)
}


Outputs:

o = (sensitive value)
"#;
    assert_eq!(render::state(&state, &schemas(), false), expected);
    assert!(!render::state(&state, &Schemas::default(), false).contains("hunter2"));
}
