//! The JSON Schema, under an independent validator.

use serde_json::Value;

use super::*;

fn validate(yaml: &str) -> Result<(), String> {
    let mut schemas = boon::Schemas::new();
    let mut compiler = boon::Compiler::new();
    compiler.add_resource("urn:scenario", json_schema()).unwrap();
    let schema = compiler.compile("urn:scenario", &mut schemas).unwrap();
    let mut document: serde_yaml::Value = serde_yaml::from_str(yaml).unwrap();
    document.apply_merge().unwrap();
    let document = serde_json::to_value(document).unwrap();
    schemas.validate(&document, schema).map_err(|error| format!("{error:#}"))
}

#[test]
fn it_accepts_every_built_in_as_written_and_as_resolved() {
    let own_server = format!(
        "x-a: 1\nredis: {{url: 'rediss://a', prefix: p, tls: {{ca: a}}, address_map: {{'a:1': 'b:1'}}}}\n{KEYS}\n{PHASES}"
    );
    for text in BUILT_INS.iter().map(|built_in| built_in.text).chain([EVERYTHING, &own_server]) {
        for form in [text, &plan(text).scenario.to_json().to_string()] {
            validate(form).unwrap_or_else(|error| panic!("{error}\n{form}"));
        }
    }
}

#[test]
fn it_rejects_what_the_loader_rejects() {
    assert!(validate(KEYS).is_err());
    for fragment in [
        "nmae: a",
        "apps: {instances: many}",
        "apps: {instances: -1}",
        "apps: {timeout: 5}",
        "slo: {success: 90}",
        "slo: {success: 101%}",
        "slo: {p99: null}",
        "redis: {config: {dir: /tmp}}",
        "redis: {url: 'http://a'}",
        "origin: {latency: {min: 1s}}",
        "mitigations: [l1]",
        "mitigations: [rate_limit]",
        "mitigations: [{l1_cache: {admit: some}}]",
        "mitigations: [{detect: {client: {hit: 1}}}]",
        "faults: [{at: 1s}]",
        "faults: [{at: 1s, kill: all, freeze: all}]",
        "faults: [{at: 1s, kill: all, until: 2s}]",
        "faults: [{at: 1s, kill: shard-0}]",
    ] {
        assert!(validate(&format!("{fragment}\n{KEYS}\n{PHASES}")).is_err(), "{fragment}");
        refusal(fragment);
    }
}

#[test]
fn every_setting_has_a_description() {
    let schema = json_schema();
    let definitions = schema["definitions"].as_object().unwrap().values();
    let forms = definitions.flat_map(|definition| [definition, &definition["anyOf"][1]]);
    let settings = forms.chain([&schema]).filter_map(|form| form["properties"].as_object());
    let is_bare = |(name, setting): &(&String, &Value)| {
        !setting["description"].is_string() && !["min", "max"].contains(&name.as_str())
    };
    let bare: Vec<_> = settings.flatten().filter(is_bare).collect();
    assert!(bare.is_empty(), "{bare:?}");
}
