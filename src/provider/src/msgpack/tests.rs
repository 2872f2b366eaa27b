use loam_lang::value::Refinements;
use loam_lang::{Number, Type, Value};

use super::{decode, encode};

fn ty(json: &str) -> Type {
    serde_json::from_str(json).unwrap()
}

fn number(text: &str) -> Value {
    Value::number(Number::parse(text).unwrap())
}

#[track_caller]
fn check(value: &Value, ty: &Type, bytes: &[u8]) {
    assert_eq!(encode(value, ty).unwrap(), bytes);
    assert_eq!(&decode(bytes, ty).unwrap(), value);
}

#[track_caller]
fn check_refused(bytes: &[u8], type_json: &str, message: &str) {
    assert_eq!(decode(bytes, &ty(type_json)).unwrap_err().to_string(), message);
}

#[test]
fn a_number_takes_the_smallest_form_that_is_exact() {
    check(&number("-1"), &Type::Number, b"\xff");
    check(&number("0.5"), &Type::Number, b"\xcb\x3f\xe0\0\0\0\0\0\0");
    check(&number("0.1"), &Type::Number, b"\xa30.1");
    check(&number("1e20"), &Type::Number, b"\xb5100000000000000000000");
    let infinity = Value::number(Number::from_f64(f64::INFINITY).unwrap());
    check(&infinity, &Type::Number, b"\xcb\x7f\xf0\0\0\0\0\0\0");
}

#[test]
fn a_float_from_a_provider_equals_the_number_that_was_written() {
    let bytes = [&[0xcb][..], &0.1f64.to_be_bytes()].concat();
    assert_eq!(decode(&bytes, &Type::Number).unwrap(), number("0.1"));
}

#[test]
fn a_dynamic_slot_carries_the_type_unless_there_is_none() {
    check(&Value::bool(true), &Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc3");
    check(&Value::null(Type::Bool), &Type::Dynamic, b"\x92\xc4\x06\"bool\"\xc0");
    check(&Value::null(Type::Dynamic), &Type::Dynamic, b"\xc0");
    check(&Value::dynamic(), &Type::Dynamic, b"\xd4\0\0");
}

#[test]
fn an_object_holds_every_attribute_and_unknowns_at_any_depth() {
    let list = Value::list(Type::String, vec![Value::unknown(Type::String)]);
    let value = Value::object([("a", Value::null(Type::Bool)), ("b", list)]);
    check(&value, &value.ty(), b"\x82\xa1a\xc0\xa1b\x91\xd4\0\0");
}

#[test]
fn refinements_travel_both_ways() {
    let check_refined = |ty: Type, refinements, bytes: &[u8]| {
        check(&Value::refined(ty.clone(), refinements), &ty, bytes);
    };
    let none = Refinements::default;
    let prefixed = Refinements { not_null: true, prefix: Some("a-".into()), ..none() };
    check_refined(Type::String, prefixed, b"\xc7\x07\x0c\x82\x01\xc2\x02\xa2a-");
    let bounded = Refinements { min: Some((1.into(), true)), ..none() };
    check_refined(Type::Number, bounded, b"\xc7\x05\x0c\x81\x03\x92\x01\xc3");
    let sized = Refinements { min_length: 1, max_length: Some(3), ..none() };
    check_refined(Type::list(Type::Bool), sized, b"\xc7\x05\x0c\x82\x05\x01\x06\x03");
}

#[test]
fn a_long_prefix_is_cut_to_what_providers_accept() {
    let prefix = Some("€".repeat(2000).into());
    let value = Value::refined(Type::String, Refinements { prefix, ..Refinements::default() });
    assert!((250..270).contains(&encode(&value, &Type::String).unwrap().len()));
}

#[test]
fn data_that_does_not_fit_its_type_is_refused_with_the_path() {
    let object = r#"["object",{"a":["list","bool"]}]"#;
    check_refused(b"\x81\xa1a\x91\x01", object, "a[0]: expected a bool");
    check_refused(b"\x81\xa1b\xc0", object, r#"the schema has no attribute "b""#);
    check_refused(b"\x80", object, r#"the attribute "a" is missing"#);
    check_refused(b"\x81\xa1a\xdd\xff\xff\xff\xff", object, "a[0]: the data ends too soon");
    let mixed = b"\x92\x92\xc4\x06\"bool\"\xc3\x92\xc4\x08\"number\"\x01";
    check_refused(mixed, r#"["list","dynamic"]"#, "the elements of a collection differ in type");
    let endless = b"\x92\xc4\x09\"dynamic\"".repeat(10_000);
    check_refused(&endless, r#""dynamic""#, "values nest more than 256 deep");
}
