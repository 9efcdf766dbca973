use std::time::Duration;

use proptest::prelude::*;

use super::*;

fn keys_of(words: &str) -> (Vec<String>, bool) {
    let line = format!("1.000000 [0 127.0.0.1:1] \"{}\"", words.replace(' ', "\" \""));
    let mut parser = MonitorParser::default();
    let line = parser.parse(line.as_bytes()).unwrap();
    (line.keys().map(|key| String::from_utf8_lossy(key).into()).collect(), line.writes)
}

fn keys_in(log: &[u8]) -> Vec<String> {
    let mut log = Log::open(log).unwrap();
    let mut keys = Vec::new();
    while let Some(request) = log.next_request().unwrap() {
        keys.push(String::from_utf8_lossy(request.key).into());
    }
    keys
}

#[test]
fn a_monitor_line_gives_its_time_source_and_command() {
    for source in ["127.0.0.1:50490", "[::1]:42494", "unix:/run/a]b.sock", "lua"] {
        let text = format!("+1798886632.004077 [3 {source}] \"get\" \"a] \\\"b\"\r\n");
        let mut parser = MonitorParser::default();
        let line = parser.parse(text.as_bytes()).unwrap();
        assert_eq!(line.time, Duration::from_micros(1_798_886_632_004_077));
        assert_eq!((line.database, line.source, line.command), (3, source.as_bytes(), &b"GET"[..]));
        assert_eq!(line.keys().collect::<Vec<_>>(), [b"a] \"b"]);
        assert_eq!(line.is_from_script(), source == "lua");
    }
}

#[test]
fn each_command_gives_its_keys_and_nothing_else() {
    for (words, keys, writes) in [
        ("HGET a field", &["a"][..], false),
        ("MGET a b c", &["a", "b", "c"], false),
        ("MSET a 1 b 2", &["a", "b"], true),
        ("BLPOP a b 5", &["a", "b"], true),
        ("BITOP AND a b", &["a", "b"], true),
        ("EVALSHA 0f3a 2 a b argument", &["a", "b"], true),
        ("EVAL script 0 argument", &[], true),
        ("EVAL script 999999999999 a", &["a"], true),
        ("EVAL", &[], true),
        ("XREAD COUNT 1 streams a b 0 0", &["a", "b"], false),
        ("AUTH secret", &[], false),
        ("GET", &[], false),
    ] {
        assert_eq!(
            keys_of(words),
            (keys.iter().map(|&key| key.into()).collect(), writes),
            "{words}"
        );
    }
}

#[test]
fn what_is_not_a_whole_monitor_line_is_refused() {
    for line in [
        "OK",
        "",
        "1.000000 [0 lua]",
        "1.5 [0 lua] \"GET\"",
        "1.000000 [0 lua] \"GET\" \"a",
        "1.000000 [0 lua] \"\\q\"",
    ] {
        assert!(MonitorParser::default().parse(line.as_bytes()).is_none(), "{line}");
    }
}

#[test]
fn a_key_is_counted_once_for_a_script_and_its_calls() {
    let log = b"1.000000 [0 unix:/s] \"EVAL\" \"...\" \"1\" \"stock\"\n1.000001 [0 lua] \"DECR\" \"stock\"\n";
    assert_eq!(keys_in(log), ["stock"]);
}

#[test]
fn lines_longer_than_a_chunk_are_read_and_endless_ones_skipped() {
    let set = |key: &str, size| {
        format!("1.000000 [0 unix:/s] \"SET\" \"{key}\" \"{}\"\n", "v".repeat(size))
    };
    let log = [set("big", 1 << 20), set("endless", 17 << 20), set("small", 1)].concat();
    assert_eq!(keys_in(log.as_bytes()), ["big", "small"]);
}

/// As Redis's `sdscatrepr` writes it.
fn escaped(bytes: &[u8]) -> String {
    let escape = |&byte: &u8| match byte {
        0x07 => "\\a".to_owned(),
        0x08 => "\\b".to_owned(),
        b'\'' => "'".to_owned(),
        _ => byte.escape_ascii().to_string(),
    };
    bytes.iter().map(escape).collect()
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn any_bytes_survive_as_a_key(key: Vec<u8>) {
        let text = format!("1.000000 [0 lua] \"GET\" \"{}\"", escaped(&key));
        let mut parser = MonitorParser::default();
        prop_assert_eq!(parser.parse(text.as_bytes()).unwrap().keys().collect::<Vec<_>>(), [&key]);
    }
}
