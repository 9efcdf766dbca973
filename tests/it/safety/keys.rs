//! The user's keys stay as they are, and hotshard's own do not outstay it.

use rustix::process::Signal;

use super::IDLE;
use crate::support::{Server, run, start, trials, wait_until};

#[test]
fn the_keys_of_every_entry_and_swept_value_are_checked_before_the_first_write() {
    let server = Server::standalone();
    server.ask::<()>("SET app:k:500 mine");
    let url = server.url_with_acl("~* +get +set +unlink +exists +info");
    let yaml = format!("{IDLE}\nredis: {{prefix: 'app:'}}");
    let entry = format!("{yaml}\nmitigations: [none, {{name: more, set: {{keys.count: 1000}}}}]");
    run(&entry, &["--url", &url]).assert_stopped(2, "already has keys");
    run(&yaml, &["--url", &url, "--sweep", "keys.count=100,1000"])
        .assert_stopped(2, "already has keys");
    let endless = ["--url", &url, "--set", "keys.count=1e9", "--set", "keys.preload=0"];
    run(&yaml, &endless).assert_stopped(2, "Let the user run SCAN");
    assert_eq!((server.calls("set"), server.ask::<String>("GET app:k:500")), (1, "mine".into()));
}

#[test]
fn a_record_of_sales_that_is_made_anew_gets_an_expiry() {
    let server = Server::standalone();
    let yaml = "keys: {pattern: k, kind: stock, units: 1M, writes: 100%}
phases: {duration: 1m, rate: 100}\nmitigations: {purchase: local_quota}";
    let running = start(yaml, &["--url", &server.url()]);
    wait_until(|| server.calls("incrby") > 10);
    let key = server.keys().into_iter().find(|key| key.ends_with(":sales")).unwrap();
    server.ask::<()>(&format!("DEL {key}"));
    wait_until(|| server.ask::<i64>(&format!("TTL {key}")) > 0);
    running.signal(Signal::INT);
    assert_eq!((running.finish().code, server.keys().len()), (Some(130), 0));
}

#[test]
fn a_counter_that_is_made_anew_gets_an_expiry_even_if_the_write_timed_out() {
    let late = "apps: {timeout: 50ms}\nfaults: {at: 0, delay: {node: all, by: 200ms}}";
    for more in ["", late] {
        let server = Server::standalone();
        let yaml =
            "keys: {pattern: k, kind: counter, writes: 100%}\nphases: {duration: 1m, rate: 100}";
        let running = start(&format!("{yaml}\n{more}"), &["--url", &server.url()]);
        wait_until(|| server.calls("incr") > 10);
        let key = server.keys().remove(0);
        server.ask::<()>(&format!("DEL {key}"));
        wait_until(|| server.ask::<i64>(&format!("TTL {key}")) > 0);
        running.signal(Signal::INT);
        assert_eq!((running.finish().code, server.keys().len()), (Some(130), 0));
    }
}

#[test]
fn expire_all_removes_the_keys_that_were_loaded_or_filled_and_no_others() {
    let server = Server::standalone();
    let yaml =
        "keys: {pattern: 'k:$id', count: 100M, zipf: 0, preload: 0.0001%}\norigin: {latency: 1ms}
phases: [{duration: 500ms, rate: 100}, {duration: 1m, rate: 0}]\nfaults: {at: 3s, expire: all}";
    let running = start(yaml, &["--url", &server.url()]);
    wait_until(|| server.ask::<u64>("DBSIZE") > 110);
    wait_until(|| server.ask::<u64>("DBSIZE") == 0);
    assert!(server.calls("unlink") <= server.calls("set") + 1);
    running.signal(Signal::INT);
    running.finish();
}

#[test]
fn extreme_settings_that_are_accepted_do_not_abort_the_run() {
    let slow = ["{at: 0, slow_origin: 10000}"; 6].join(", ");
    let yaml = format!(
        "{IDLE}\nmitigations:
  - {{name: total, rate_limit: {{total: 1e-20, burst: 1}}}}
  - {{name: burst, rate_limit: {{per_key: 1e-300, burst: 4000000000}}}}
  - {{name: slow, set: {{origin: {{timeout: 50ms}}, keys.preload: 0, faults: [{slow}]}}}}"
    );
    let [total, _, slow] = trials(&yaml, &[]);
    assert!(total.total.ok <= 8 && total.total.shed > 0 && slow.total.timed_out > 0);
}
