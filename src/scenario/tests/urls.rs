//! Redis URLs and addresses.

use crate::base::{Address, Secret, ServerUrl, hide_passwords};

#[test]
fn a_url_gives_its_parts_and_is_shown_without_the_password() {
    for (text, shown, user, password) in [
        ("redis://host", "redis://host:6379", None, None),
        ("rediss://me:p%40ss%2F@host:1/2", "rediss://me:@host:1/2", Some("me"), Some("p@ss/")),
        ("redis://:p@ss@[::1]:7000/", "redis://[::1]:7000", None, Some("p@ss")),
        ("redis://secret@host", "redis://host:6379", None, Some("secret")),
        ("redis://a%3Ab:@host", "redis://a%3Ab:@host:6379", Some("a:b"), None),
        ("redis://h?%70ass=x", "redis://h:6379", None, Some("x")),
        ("redis://h?db=1&pas\tsword=x", "redis://h:6379/1", None, Some("x")),
        ("redis:/\n/:x@h", "redis://h:6379", None, Some("x")),
        (
            "redis+sentinel://:x@a,[::1]:2/m/3",
            "redis+sentinel://a:26379,[::1]:2/m/3",
            None,
            Some("x"),
        ),
        (
            "rediss+sentinel://me:x@[::1]/a%20b",
            "rediss+sentinel://me:@[::1]:26379/a%20b",
            Some("me"),
            Some("x"),
        ),
        ("unix:/s?pass=x@y", "unix:///s", None, Some("x@y")),
        ("unix:///run/a%20b.sock", "unix:///run/a%20b.sock", None, None),
        ("redis+unix:///s?db=3&user=me&pass=x", "unix:///s?db=3&user=me", Some("me"), Some("x")),
    ] {
        let url: ServerUrl = text.parse().unwrap();
        assert_eq!(url.to_string(), shown);
        assert_eq!(
            (url.username.as_deref(), url.password.as_ref().map(Secret::reveal)),
            (user, password)
        );
        assert_eq!(url.reveal().parse(), Ok(ServerUrl { lone_word: false, ..url.clone() }));
        let public = ServerUrl { password: None, lone_word: false, ..url };
        assert_eq!(shown.parse().as_ref(), Ok(&public));
        assert_eq!(hide_passwords(text).parse(), Ok(public));
    }
}

#[test]
fn a_malformed_url_is_refused() {
    for text in [
        "host:6379",
        "redis://",
        "redis://h:99999",
        "redis://h/x",
        "unix://s",
        "rediss://h#insecure",
        "redis://h?x=1",
    ] {
        assert!(text.parse::<ServerUrl>().unwrap_err().contains("write `redis://"), "{text}");
    }
}

#[test]
fn only_this_machine_is_loopback() {
    let is_loopback = |text: &str| text.parse::<Address>().unwrap().is_loopback();
    assert!(
        ["localhost:1", "127.9.9.9:1", "[::1]:1", "::1:1", "[::ffff:127.0.0.1]:1", "/s"]
            .into_iter()
            .all(is_loopback)
    );
    assert!(
        !["192.0.2.1:1", "localhost.example:1", "127.0.0.1.example:1"].into_iter().any(is_loopback)
    );
    assert!(["host", ":1", "host:x", "a b:1"].iter().all(|text| text.parse::<Address>().is_err()));
}
