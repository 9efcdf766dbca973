//! The JSON Schema for editors, derived from the settings' types.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};

use super::Scenario;
use super::resolved::drop_unset;
use crate::base::units::NUMBER;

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
