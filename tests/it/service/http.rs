//! What is sent to a service, and what its answers count as.

use std::collections::BTreeMap;
use std::fs;
use std::thread::sleep;
use std::time::Duration;

use hotshard::results::Verdict::{Fail, Inconclusive, Pass};
use hotshard::results::{Unauditable, Warning};

use super::{SALE, serve};
use crate::support::web::Web;
use crate::support::{assert_within, free_port, run, start_with, write_certificates};

fn answering(status: u16) -> Web {
    Web::new(move |_| (status, String::new()))
}

#[test]
fn a_service_gets_the_very_requests_of_the_modelled_trial_and_decides_the_run() {
    let web = answering(500);
    let ran =
        run(SALE, &["--service", &format!("web={}/api/", web.url(None)), "--set=keys.zipf=1"]);
    let [model, real] = ran.trials();
    assert_eq!((model.verdict, real.verdict, ran.code), (Some(Pass), Some(Fail), Some(1)));
    assert!(ran.text().starts_with("scenario: web misses the goal"), "{}", ran.text());
    assert_eq!((web.seen().len(), real.errors["HTTP 500"]), (200, 200));
    for key in &model.top_keys {
        let path = key.key.replace("k:", "/api/k/");
        let asked = web.seen().iter().filter(|it| it.path == path && it.method == "GET").count();
        assert_eq!(asked as u64, key.requests, "{path}");
    }
}

#[test]
fn each_status_has_its_outcome() {
    let web = Web::new(|request| match request.id().parse::<usize>().unwrap() {
        id @ ..=6 => ([200, 204, 404, 429, 302, 0][id - 1], String::new()),
        _ => unreachable!(),
    });
    let [trial] = serve(&web.url(None), &["keys.count=6"], &[]).trials();
    let asked = |id: &str| web.seen().iter().filter(|it| it.id() == id).count() as u64;
    let total = &trial.total;
    assert_eq!(total.ok, asked("1") + asked("2") + asked("3"));
    assert_eq!((total.misses, total.shed, total.stale), (asked("3"), asked("4"), None));
    let errors = [("HTTP 302".into(), asked("5")), ("connection lost".into(), asked("6"))];
    assert_eq!(trial.errors, BTreeMap::from(errors));
}

#[test]
fn slow_answers_hold_no_arrival_back_and_time_out_at_the_callers_patience() {
    let web = Web::new(|_| {
        sleep(Duration::from_secs(6));
        (200, String::new())
    });
    let [trial] = serve(&web.url(None), &["apps.http_timeout=2s", "phases.rate=100"], &[]).trials();
    assert_eq!((trial.total.timed_out, web.seen().len()), (100, 100));
    assert_within(trial.total.latency_ms.p50.unwrap(), 2000.0..=4000.0);
}

#[test]
fn a_service_that_finds_nothing_or_writes_elsewhere_has_shown_nothing() {
    let [trial] = serve(&answering(404).url(None), &[], &[]).trials();
    assert_eq!(trial.verdict, Some(Inconclusive));
    assert!(trial.warnings.contains(&Warning::FoundNothing { share: 0.0 }));

    let web = answering(201);
    let changes =
        ["keys.writes=100%", "keys.http={write: PUT /k/$id}", "keys.value='{\"id\": $id}'"];
    let [trial] = serve(&web.url(None), &changes, &[]).trials();
    let unaudited = Warning::Unaudited { writes: 200, why: Unauditable::OtherKeys };
    assert_eq!(Vec::from_iter(trial.doubts()), [&unaudited]);
    for request in web.seen() {
        assert_eq!(
            (&*request.method, &*request.headers["content-type"]),
            ("PUT", "application/json")
        );
        assert_eq!(request.body, format!("{{\"id\": {}}}", request.id()));
    }
}

#[test]
fn an_id_stays_one_part_of_the_path() {
    let web = answering(200);
    serve(&web.url(None), &["phases.hot={key: 'k:a/b c?d', share: 100%}"], &[]).result();
    assert_eq!(web.seen()[0].path, "/k/a%2Fb%20c%3Fd");
}

#[test]
fn a_header_reaches_a_service_over_tls_and_nothing_else() {
    let (web, dir) = (answering(200), tempfile::tempdir().unwrap());
    write_certificates(dir.path());
    let service = format!("web={}", web.url(Some(dir.path())));
    let flags =
        ["--service", &service, "--header", "Authorization: s3cret", "--header=X-Key:s3cret"];
    run(SALE, &flags).assert_stopped(3, "SSL_CERT_FILE");

    let trusting =
        |it| start_with("run", SALE, |command| command.args(flags).env("SSL_CERT_FILE", it));
    let ran = trusting(dir.path().join("ca.pem")).finish();
    assert_eq!(ran.trials::<2>()[1].total.ok, 200);
    assert!(web.seen().iter().all(|it| it.headers["authorization"] == it.headers["x-key"]));
    let files = fs::read_dir(ran.out()).unwrap().map(|it| fs::read(it.unwrap().path()).unwrap());
    for text in files.chain([ran.stdout.clone().into(), ran.stderr.clone().into()]) {
        assert!(!String::from_utf8_lossy(&text).contains("s3cret"));
    }
}

#[test]
fn what_cannot_work_is_refused_before_any_load() {
    let closed = format!("http://127.0.0.1:{}", free_port("127.0.0.1"));
    serve(&closed, &[], &[]).assert_stopped(3, "cannot reach the service");
    for (service, change, words) in [
        ("http://shop.invalid", "seed=1", "pass --yes"),
        ("http://me:s3cret@localhost", "seed=1", "--header"),
        ("ftp://localhost", "seed=1", "starts with http://"),
        ("true", "keys.http=null", "needs the request that reads"),
        ("true", "keys.http=http://elsewhere/", "with no host"),
        ("true", "mitigations=[{name: web}]", "another trial is named"),
        (&closed, "faults={at: 0, kill: all}", "cannot reach this service"),
        (&closed, "faults={at: 0, restart_apps: 50%}", "only what it has started"),
        (&closed, "redis.limits.ops=100", "do not cross the limited link"),
    ] {
        let ran = serve(service, &[change], &[]);
        ran.assert_stopped(2, words);
        assert!(!ran.stderr.contains("s3cret"));
    }
    let ran = serve("true", &[], &["--header", "s3cret"]);
    assert!(ran.code == Some(2) && !ran.stderr.contains("s3cret"), "{}", ran.stderr);
    run(&format!("{SALE}mitigations: [{{service: 'true'}}]"), &[])
        .assert_stopped(2, "unknown setting");
}
