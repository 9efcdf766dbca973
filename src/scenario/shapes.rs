//! The JSON Schema of settings that may be written in several shapes.

use std::borrow::Cow;
use std::marker::PhantomData;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde_json::{Value, json};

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

pub(super) type Setup = OneOrList<Command>;

/// For an enum: a choice that has settings may also be written as its name alone.
pub(super) fn allow_bare_words(schema: &mut Schema) {
    if let Some(Value::Array(choices)) = schema.get_mut("oneOf") {
        let bare = choices.iter().filter_map(|choice| {
            Some(json!({"const": choice["required"].get(0)?, "description": choice["description"]}))
        });
        choices.extend(bare.collect::<Vec<_>>());
    }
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
