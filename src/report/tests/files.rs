use std::collections::HashSet;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value, json};

use super::runs::{self, HOSTILE, changed};
use crate::report::summary::Summary;
use crate::report::{Comparison, charts, hlog, markdown, page, table};
use crate::results::sample::{overloaded, run, spike};
use crate::results::{Distribution, Run, SlowRequest, TopKey};

#[test]
fn a_picture_is_drawn_only_where_it_applies() {
    let extras = |run: Run| {
        let names = charts::all(&Summary::new(&run)).into_iter().map(|picture| picture.name);
        let always = ["summary", "latency", "timeline", "skew"];
        names.filter(|name| !always.contains(name)).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(extras(runs::outage()), "");
    assert_eq!(extras(runs::stampede()), "origin");
    assert_eq!(extras(runs::detectors()), "detection");
    assert_eq!(extras(runs::headroom()), "headroom");
    assert_eq!(extras(runs::sweep(&["l1_cache"], 2)), "sweep staleness");
}

#[test]
fn the_table_fits_a_hundred_columns() {
    for (name, run) in runs::all() {
        let text = table(&run);
        let widest = text.lines().map(console::measure_text_width).max();
        assert!(widest <= Some(100), "{name}:\n{text}");
    }
}

#[test]
fn names_and_keys_stay_text_everywhere() {
    let mut run = changed(runs::stampede(), |_, trial| {
        trial.name += HOSTILE;
        trial.phases[1].name = HOSTILE.into();
        trial.setup.hot_keys = vec![HOSTILE.into()];
        trial.top_keys.push(TopKey { key: HOSTILE.into(), ..TopKey::default() });
        trial.slowest.push(SlowRequest { key: HOSTILE.into(), ..SlowRequest::default() });
    });
    (run.name, run.scenario) = (HOSTILE.into(), json!({"description": "</script><b>"}));
    let summary = Summary::new(&run);

    let html = page::html(&summary, &charts::all(&summary));
    assert_eq!((html.matches("</script>").count(), html.matches("<b>").count()), (1, 0));
    let markdown = markdown::summary(&summary);
    assert!(markdown.contains(r"&lt;/script&gt;&lt;b&gt;\|x") && !markdown.contains('<'));
    assert!(!console::strip_ansi_codes(&table(&run)).contains("|x "), "no escape was acted on");
    assert!(table(&run).contains("|x\u{fffd}[2J"));
}

#[test]
fn each_log_gets_a_name_of_its_own_inside_the_folder() {
    let names = ["../up", "/root", "a/b", "a_b", "A_B", ".", "", &"长".repeat(300)];
    let trials = names.map(|name| spike(name).trial());
    let files: Vec<String> = hlog::files(&run(trials)).into_iter().map(|(name, _)| name).collect();
    assert!(
        files.iter().all(|name| !name.contains('/') && !name.starts_with('.') && name.len() < 255)
    );
    assert_eq!(HashSet::<String>::from_iter(files.iter().map(|f| f.to_lowercase())).len(), 8);
}

#[test]
fn a_log_leaves_warm_ups_out() {
    let trial = overloaded().trial().with(|trial| trial.phases[0].warmup = true);
    let measured: u64 = trial.measured_phases().map(|phase| phase.stats.offered).sum();
    let log = String::from_utf8(hlog::files(&run([trial])).remove(0).1).unwrap();
    let samples = |line: &str| {
        let histogram = line.rsplit(',').next().map(String::from);
        Distribution { histogram, ..Distribution::default() }.histogram().len()
    };
    assert_eq!(log.lines().map(samples).sum::<u64>(), measured);
}

/// The JSON pointer of every number and list in `value`.
fn editable(value: &Value, path: &str, found: &mut Vec<String>) {
    found.extend((value.is_number() || value.is_array()).then(|| path.to_owned()));
    let items = value.as_array().into_iter().flatten().take(2).enumerate();
    items.for_each(|(index, item)| editable(item, &format!("{path}/{index}"), found));
    let fields = value.as_object().into_iter().flatten();
    fields.for_each(|(name, field)| editable(field, &format!("{path}/{name}"), found));
}

#[test]
fn no_edit_to_a_result_panics_the_report() {
    let runs =
        [runs::outage(), runs::stampede(), runs::headroom(), runs::repeated(&[[9.0, 3.0]; 2])];
    let short = |run| changed(run, |_, trial| trial.intervals.truncate(2));
    let valid = runs.map(|run| serde_json::to_value(short(run)).unwrap());
    let edits = prop::collection::vec((any::<prop::sample::Index>(), 0..5usize), 1..60);
    let config = ProptestConfig { cases: 48, rng_seed: RngSeed::Fixed(1), ..Default::default() };
    proptest!(config, |(which in 0..valid.len(), edits in edits)| {
        let mut json = valid[which].clone();
        let mut paths = Vec::new();
        editable(&json, "", &mut paths);
        for (path, choice) in edits {
            let Some(value) = json.pointer_mut(path.get::<String>(&paths)) else { continue };
            match value {
                Value::Array(items) => items.truncate(choice),
                _ if value.is_f64() => *value = json!([0.0, -3.5, 1e-300, 1e15, -1e15][choice]),
                _ => *value = json!([0, 1, 7, 1_000_000, u32::MAX][choice]),
            }
        }
        let run: Run = serde_json::from_value(json).unwrap();
        let summary = Summary::new(&run);
        let pictures = charts::all(&summary);
        prop_assert!(pictures.iter().all(|picture| !picture.svg().contains("NaN")));
        page::html(&summary, &pictures);
        markdown::summary(&summary);
        Comparison::new(&run, &run).table();
        table(&run);
    });
}
