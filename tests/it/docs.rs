//! The examples in the manual.

use std::fs;
use std::path::Path;
use std::process::Command;

use hotshard::internals::{Overrides, Plan, Source};
use serde_yaml::Value;

use crate::support::PlainServer;

/// What a fragment gets for a required section that it lacks.
const REQUIRED: [(&str, &str); 2] =
    [("keys", "{pattern: $id}"), ("phases", "{duration: 1h, rate: 1000}")];

/// Every block in this language of the README and of docs/, with its file and line.
fn examples(language: &str) -> Vec<(String, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let files = [root, &root.join("docs")].map(|folder| fs::read_dir(folder).unwrap());
    let pages = files.into_iter().flatten().map(|entry| entry.unwrap().path());
    let mut examples = Vec::new();
    for page in pages.filter(|path| path.extension().is_some_and(|it| it == "md")) {
        let text = fs::read_to_string(&page).unwrap();
        let mut lines = text.lines().zip(1..);
        while let Some((fence, number)) =
            lines.find(|(line, _)| line.trim().strip_prefix("```") == Some(language))
        {
            let indent = fence.len() - fence.trim_start().len();
            let block = lines.by_ref().take_while(|(line, _)| line.trim() != "```");
            let block = block.map(|(line, _)| format!("{}\n", line.get(indent..).unwrap_or("")));
            examples.push((format!("{}:{number}", page.display()), block.collect()));
        }
    }
    examples
}

/// A first line such as `# .github/workflows/load.yml` or `# compose.yaml` marks another kind of file.
fn names_another_file(example: &str) -> bool {
    let comment =
        example.lines().next().and_then(|line| line.strip_prefix('#')).unwrap_or_default();
    [".yml", "compose", "workflow", "kubernetes"]
        .iter()
        .any(|it| comment.to_lowercase().contains(it))
}

#[test]
fn every_yaml_example_loads() {
    let examples = examples("yaml");
    assert!(examples.len() >= 10, "the examples were not found");
    for (place, mut example) in examples {
        let parsed: Value =
            serde_yaml::from_str(&example).unwrap_or_else(|e| panic!("{place}: {e}"));
        if names_another_file(&example) {
            continue;
        }
        for (section, value) in REQUIRED.iter().filter(|(name, _)| parsed.get(name).is_none()) {
            example += &format!("{section}: {value}\n");
        }
        if let Err(error) = Plan::new(&Source::from_text("example", example), &Overrides::default())
        {
            panic!("{place}: {error}");
        }
    }
}

#[test]
fn the_reference_names_every_setting() {
    fn settings(schema: &serde_json::Value) -> Vec<&String> {
        let own = schema["properties"].as_object().into_iter().flat_map(|it| it.keys());
        let keywords = schema.as_object().into_iter().flat_map(|it| it.values());
        own.chain(keywords.chain(schema.as_array().into_iter().flatten()).flat_map(settings))
            .collect()
    }
    let reference = include_str!("../../docs/scenario.md");
    let words: Vec<_> =
        reference.split(|c: char| !c.is_alphanumeric() && !"_-".contains(c)).collect();
    let schema = hotshard::internals::json_schema();
    let mut missing = settings(&schema);
    missing.retain(|name| !words.contains(&name.as_str()));
    assert!(missing.is_empty(), "docs/scenario.md lacks {missing:?}");
}

#[test]
fn the_examples_for_your_own_server_run_under_the_least_acl() {
    let (server, port) = PlainServer::with_tls("optional");
    let (dir, page) =
        (server.dir.path(), |(place, _): &(String, String)| place.contains("your-own-redis"));
    for (_, acl) in examples("text").into_iter().filter(page) {
        server.ask::<()>(acl.trim());
    }
    fs::copy(dir.join("cert.pem"), dir.join("client.pem")).unwrap();
    fs::copy(dir.join("key.pem"), dir.join("client.key")).unwrap();
    let here = |text: String| {
        let text = text.replace("staging.example:6380", &format!("localhost:{port}"));
        text.replace("server_name: staging.example", "server_name: localhost")
            .replace("=...", "=secret")
    };
    // The same commands, with less load.
    let mut script = format!(
        "hotshard() {{ '{}' \"$@\" --set keys.count=100 --set phases.duration=100ms --scale 0.001 || case $? in 1 | 4) ;; *) exit 1 ;; esac; }}\n",
        env!("CARGO_BIN_EXE_hotshard")
    );
    for (_, yaml) in examples("yaml").into_iter().filter(page) {
        fs::write(dir.join("s.yaml"), here(yaml) + "keys: {}\nphases: {duration: 1s, rate: 100k}")
            .unwrap();
        script += "hotshard run s.yaml\n";
    }
    script.extend(examples("sh").into_iter().filter(page).map(|(_, commands)| here(commands)));
    let mut shell = Command::new("sh");
    shell.args(["-ec", &script]).current_dir(dir).env_remove("REDISCLI_AUTH");
    let output = shell.env("SSL_CERT_FILE", dir.join("ca.pem")).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    let runs = script.matches("hotshard run").count();
    assert!(runs >= 3 && fs::read_dir(dir.join("reports")).unwrap().count() == runs);
}
