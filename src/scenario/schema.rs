//! The JSON Schema for editors, derived from the settings' types.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

use super::Scenario;
use super::mitigations::MECHANISMS;
use super::root::drop_unset;
use super::units::NUMBER;

/// In draft 7, which every YAML editor reads.
pub fn json_schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(match_the_loader));
    settings.into_generator().into_root_schema_for::<Scenario>().to_value()
}

/// Numbers may be written as `1_000` or `20k`, and an unset value is left out and never null.
fn match_the_loader(schema: &mut Schema) {
    if let Some(Value::Array(types)) = schema.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &types[..] {
            let only = only.clone();
            schema.insert("type".into(), only);
        }
    }
    if let Some(Value::Array(choices)) = schema.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
    }
    if let Some(number) = schema.get("type").filter(|&name| name == "integer" || name == "number") {
        schema.insert("type".into(), json!([number, "string"]));
        schema.insert("pattern".into(), format!("^{NUMBER}$").into());
        schema.insert("minimum".into(), 0.into());
        schema.remove("format");
    }
    if let Some(default) = schema.remove("default") {
        let mut kept = json!({"default": default});
        drop_unset(&mut kept);
        if let Some(default) = kept.get("default").filter(|&default| default != "") {
            schema.insert("default".into(), default.clone());
        }
    }
}

/// A list, or its one entry alone.
pub(super) struct OneOrList<T>(PhantomData<T>);

impl<T: JsonSchema> JsonSchema for OneOrList<T> {
    fn schema_name() -> Cow<'static, str> {
        format!("{}List", T::schema_name()).into()
    }

    fn json_schema(generator: &mut SchemaGenerator) -> Schema {
        let one = generator.subschema_for::<T>();
        json_schema!({"anyOf": [one, {"type": "array", "items": one}]})
    }
}

/// A command and its arguments.
pub(super) struct Command;

pub(super) type Setup = OneOrList<Command>;

impl JsonSchema for Command {
    fn schema_name() -> Cow<'static, str> {
        "Command".into()
    }

    fn json_schema(_: &mut SchemaGenerator) -> Schema {
        json_schema!({
            "type": "array",
            "minItems": 2,
            "items": [{"type": "string"}, {"const": "$key"}],
            "additionalItems": {"type": ["string", "number", "boolean"]},
        })
    }
}

/// For an enum: a choice that has settings may also be written as its name alone.
pub(super) fn allow_bare_words(schema: &mut Schema) {
    if let Some(Value::Array(choices)) = schema.get_mut("oneOf") {
        let bare = choices.iter().filter_map(|choice| {
            Some(json!({"const": choice["required"].get(0)?, "description": choice["description"]}))
        });
        choices.extend(bare.collect::<Vec<_>>());
    }
}

/// For an entry of `mitigations`: a mechanism may be a bare word, or a name with no value.
pub(super) fn allow_bare_mechanisms(schema: &mut Schema) {
    let mut entry = schema.clone().to_value();
    let words = MECHANISMS.into_iter().filter(|&name| name != "rate_limit");
    for name in words.clone() {
        let settings = &mut entry["properties"][name];
        let description = settings["description"].clone();
        *settings = json!({"description": description, "anyOf": [settings, {"enum": [null, {}]}]});
    }
    let words: Vec<_> = ["none"].into_iter().chain(words).collect();
    *schema = json_schema!({"anyOf": [{"enum": words}, entry]});
}

/// For a struct that flattens an enum: draft 7 can refuse unknown names only at the top.
pub(super) fn close_each_choice(schema: &mut Schema) {
    let Some(Value::Array(choices)) = schema.remove("oneOf") else { return };
    let mut exactly_one = Vec::new();
    for choice in choices {
        let name = choice["required"][0].as_str().unwrap_or_default();
        let mut settings = choice["properties"][name].clone();
        settings["description"] = choice["description"].clone();
        schema.ensure_object()["properties"][name] = settings;
        exactly_one.push(json!({"required": [name]}));
    }
    schema.insert("oneOf".into(), exactly_one.into());
    schema.insert("additionalProperties".into(), false.into());
}

/// Whether any part of a scenario has a setting of this name.
pub(super) fn is_setting(name: &str) -> bool {
    fn has(schema: &Value, name: &str) -> bool {
        match schema {
            Value::Object(keywords) => {
                schema["properties"].get(name).is_some() || keywords.values().any(|v| has(v, name))
            }
            Value::Array(choices) => choices.iter().any(|choice| has(choice, name)),
            _ => false,
        }
    }
    static SCHEMA: std::sync::LazyLock<Value> = std::sync::LazyLock::new(json_schema);
    has(&SCHEMA, name)
}
