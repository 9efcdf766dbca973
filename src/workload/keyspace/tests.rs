use super::*;
use crate::scenario::{Overrides, Plan, Source, TrialPlan};

/// The first trial of a scenario, and its keys on three shards.
pub fn planned(yaml: &str) -> (TrialPlan, Keyspace) {
    let source = Source::from_text("test", yaml);
    let trial = Plan::new(&source, &Overrides::default()).unwrap().trials.remove(0);
    let keyspace = Keyspace::new(&trial.scenario, &trial.mitigation, "run:", &EvenShards(3));
    (trial, keyspace)
}

const SHOP: &str = "
keys:
  - {name: items, pattern: 'item:$id:v', count: 100, preload: 10%, size: {min: 10B, max: 20B}}
  - {name: carts, pattern: '{cart:$id}:lines', count: 5}
  - {name: banner, pattern: 横幅}
phases:
  - duration: 1s
    rate: 10
    hot: [{key: 'item:50:v', share: 10%, size: 1KiB}, {key: 'item:new:v', share: 10%}]
mitigations: [{scattering: {copies: 4}}]";

#[test]
fn every_name_leads_back_to_its_key_and_has_its_slot() {
    let (_, keyspace) = planned(SHOP);
    for key in (0..3).flat_map(|group| keyspace.keys(group)) {
        for redis_key in keyspace.layout(key).redis_keys(key) {
            assert_eq!(keyspace.recognise(&keyspace.name(redis_key)), Some(key));
        }
        for redis_key in keyspace.layout(key).redis_keys(key).chain([key.at(Part::Lock)]) {
            assert_eq!(keyspace.slot(redis_key), Slot::of(&keyspace.name(redis_key)));
        }
    }
    for stranger in ["item:7:v", "run:item:007:v", "run:item:101:v", "run:item:-1:v"] {
        assert_eq!(keyspace.recognise(stranger.as_bytes()), None, "{stranger}");
    }
}

#[test]
fn a_hot_key_is_the_same_key_when_it_is_drawn_by_its_id() {
    let (_, keyspace) = planned(SHOP);
    assert_eq!(keyspace.hot_key("item:50:v"), Some(keyspace.key(0, 50)));
    assert_eq!(keyspace.keys(0).count(), 101);
    assert_eq!(keyspace.label(keyspace.key(2, 1)), "横幅");
}

#[test]
fn the_preload_is_the_hot_keys_and_the_most_popular() {
    let (_, keyspace) = planned(SHOP);
    let preloaded: Vec<_> = keyspace.preloaded(0).collect();
    assert_eq!(preloaded.len(), 12);
    assert!(keyspace.keys(0).all(|key| keyspace.is_preloaded(key) == preloaded.contains(&key)));
}

#[test]
fn sizes_cover_their_range_and_a_hot_key_has_its_own() {
    let (_, keyspace) = planned(SHOP);
    let sizes: std::collections::BTreeSet<_> =
        keyspace.keys(0).map(|key| keyspace.size(key)).collect();
    assert_eq!(sizes, (10..=20).chain([1024]).collect());
}

#[test]
fn the_most_popular_key_is_hot_where_none_is_named() {
    let (_, keyspace) =
        planned("{keys: {pattern: 'k:$id', count: 9}, phases: [{duration: 1s, rate: 1}]}");
    assert_eq!(keyspace.hot_keys().map(|key| keyspace.label(key)).collect::<Vec<_>>(), ["k:1"]);
}
