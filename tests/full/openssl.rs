//! Certificates that redis-cli accepts.

use std::path::Path;
use std::process::Command;

use tempfile::TempDir;

use crate::support::{PlainServer, free_port, run_tls};

#[test]
fn certificates_as_openssl_makes_them_are_accepted_or_named_with_a_fix_that_works() {
    let dir = TempDir::new().unwrap();
    let openssl = |dir: &Path, words: &str| {
        let output =
            Command::new("openssl").args(words.split(' ')).current_dir(dir).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    };
    let new_key = "-newkey rsa:2048 -nodes";
    for words in [
        format!("req -x509 {new_key} -keyout ca.key -subj /CN=Authority -out ca.crt"),
        format!("req {new_key} -keyout redis.key -subj /CN=Generic -out redis.csr"),
        "x509 -req -in redis.csr -CA ca.crt -CAkey ca.key -out redis.crt".into(),
        "x509 -req -in redis.csr -signkey redis.key -out own-old.crt".into(),
        "req -x509 -key redis.key -subj /CN=Own -out own.crt".into(),
    ] {
        openssl(dir.path(), &words);
    }
    let port = free_port("127.0.0.1");
    let files = "--tls-ca-cert-file ca.crt --tls-cert-file redis.crt --tls-key-file redis.key";
    let redis =
        PlainServer::start(dir, &format!("--bind 127.0.0.1 --port 0 --tls-port {port} {files}"));
    let (dir, url) = (redis.dir.path(), format!("rediss://localhost:{port}"));
    let trusting = |ca: &str| run_tls(dir, &url, &format!("ca={ca} cert=redis.crt key=redis.key"));

    let refused = trusting("ca.crt");
    refused.assert_stopped(3, "(CN=Generic) has no subjectAltName");
    trusting("redis.crt").trials::<1>();
    for own in ["own.crt", "own-old.crt"] {
        redis.ask::<()>(&format!("CONFIG SET tls-cert-file {own}"));
        trusting(own).trials::<1>();
        trusting("ca.crt").assert_stopped(3, "is self-signed");
    }
    openssl(dir, refused.stderr.split_once("`openssl ").unwrap().1.split('`').next().unwrap());
    redis.ask::<()>("CONFIG SET tls-cert-file redis.crt");
    trusting("ca.crt").trials::<1>();
}
