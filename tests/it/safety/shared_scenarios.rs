//! A scenario or a result from someone else reads no file, gets no password and sets no terminal.

use std::fs::{self, File};
use std::os::unix::fs::symlink;
use std::process::Command;

use tempfile::TempDir;

use super::IDLE;
use crate::support::{Server, hotshard, run, start_with, stored_result};

fn output(command: &mut Command) -> (Option<i32>, String) {
    let output = command.output().unwrap();
    (output.status.code(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

#[test]
fn the_environments_password_goes_to_a_server_that_only_the_file_names_only_with_consent() {
    let server = Server::standalone();
    let (address, password) = (server.address(), server.password());
    let url = format!("redis://{address}");
    let with_env = |redis: &str, flags: &[&str]| {
        let yaml = format!("{IDLE}\nredis: {redis}");
        start_with("run", &yaml, |command| command.args(flags).env("REDISCLI_AUTH", &password))
            .finish()
    };
    let (named, mapped) =
        (format!("{{url: '{url}'}}"), format!("{{address_map: {{'h:1': '{address}'}}}}"));
    let connections = server.stat("total_connections_received");
    with_env(&named, &[]).assert_stopped(2, "password in REDISCLI_AUTH");
    with_env(&named.replace("//", "//word@"), &[]).assert_stopped(2, "password in REDISCLI_AUTH");
    with_env(&mapped, &["--url", &url]).assert_stopped(2, "password in REDISCLI_AUTH");
    let away = format!("{IDLE}\nredis: {}", mapped.replace("127.0.0.1", "0.0.0.0"));
    run(&away, &["--url", &server.url()]).assert_stopped(2, "password from the command line");
    assert_eq!(server.stat("total_connections_received"), connections + 1);

    with_env(&named, &["--yes"]).trials::<1>();
    with_env("{url: 'redis://127.0.0.1:1'}", &["--url", &url]).trials::<1>();
    with_env(&format!("{{url: '{}'}}", server.url()), &[]).trials::<1>();
}

#[test]
fn a_path_in_the_file_stays_in_its_folder_and_a_flag_may_name_any() {
    let top = TempDir::new().unwrap();
    let (secret, folder) = (top.path().join(".env"), top.path().join("shared"));
    fs::create_dir_all(folder.join("logs")).unwrap();
    fs::write(&secret, "TOKEN=hunter2\n").unwrap();
    fs::write(folder.join("logs/keys.txt"), "a\nb\n").unwrap();
    symlink(&secret, folder.join("link")).unwrap();
    symlink(top.path(), folder.join("up")).unwrap();
    let check = |yaml: String, flags: &[&str]| {
        fs::write(folder.join("s.yaml"), format!("{yaml}\nphases: {{duration: 1s, rate: 1}}"))
            .unwrap();
        output(hotshard(top.path()).args(["check", "shared/s.yaml"]).args(flags))
    };
    for path in ["../.env", secret.to_str().unwrap(), "link", "up/.env", "logs/../../.env"] {
        for yaml in [
            format!("keys: {{trace: '{path}'}}"),
            format!("keys: {{}}\nmitigations: {{name: x, set: {{keys.trace: '{path}'}}}}"),
            format!("keys: {{}}\nredis: {{url: 'rediss://localhost', tls: {{ca: '{path}'}}}}"),
        ] {
            let (code, text) = check(yaml, &[]);
            assert!(code == Some(2) && text.contains("outside the scenario's folder"), "{text}");
            assert!(!text.contains("hunter2"));
        }
    }
    assert_eq!(check("keys: {trace: up/shared/logs/keys.txt}".into(), &[]).0, Some(0));
    assert!(
        check("keys: {trace: link}".into(), &["--set", "keys.trace=.env"]).1.contains("hunter2")
    );
}

#[test]
fn import_replay_gives_a_file_that_runs_wherever_the_log_is() {
    let [logs, work, saved] = [(); 3].map(|()| TempDir::new().unwrap());
    let log = logs.path().join("keys.txt");
    fs::write(&log, "a\nb\na\n".repeat(100)).unwrap();
    let import = || {
        let mut command = hotshard(work.path());
        command.args(["import", "--replay"]).arg(&log);
        command
    };
    fs::write(work.path().join("r.yaml"), import().output().unwrap().stdout).unwrap();
    for folder in [&logs, &saved, &saved] {
        let file = File::create(folder.path().join("r.yaml")).unwrap();
        assert!(import().stdout(file).output().unwrap().status.success());
    }
    fs::write(logs.path().join("keys.txt"), "c\nd\n".repeat(100)).unwrap();
    assert!(output(&mut import()).1.contains("another file has that name"));
    fs::rename(&log, logs.path().join("gone")).unwrap();
    for folder in [&work, &saved] {
        let (code, text) =
            output(hotshard(logs.path()).arg("check").arg(folder.path().join("r.yaml")));
        assert!(code == Some(0) && text.contains("a 67%"), "{text}");
    }
}

#[test]
fn a_password_is_hidden_however_its_parameter_is_spelled() {
    let server = Server::standalone();
    let url = format!("redis://{}?%70ass={}", server.address(), server.password());
    let ran = run(IDLE, &["--url", &url, "--json"]);
    assert!(!ran.trials::<1>().is_empty() && !ran.stdout.contains(&server.password()));
}

#[test]
fn control_characters_never_reach_the_terminal() {
    let dir = TempDir::new().unwrap();
    let text = r"\e]0;x\a\u009b2J";
    let load = "phases: {duration: 100ms, rate: 100}";
    let mut result = stored_result();
    result.trials[0].name = "\x1b]0;x\x07\u{9b}2J".into();
    result.save(&dir.path().join("stored")).unwrap();
    let mut commands = vec![
        "report stored",
        "report stored --only x",
        "compare stored stored",
        "merge stored --out m",
    ];
    for (name, yaml) in [
        (
            "keys",
            format!(
                "description: \"{text}\"\nkeys: {{name: k, pattern: \"{text}$id\", count: 5}}\n{load}"
            ),
        ),
        ("trace", format!("keys: {{trace: \"{text}\"}}\n{load}")),
        ("socket", format!("redis: {{url: 'unix:///%1b]0;x%07'}}\nkeys: {{}}\n{load}")),
    ] {
        fs::write(dir.path().join(name), yaml).unwrap();
    }
    commands.extend(["check keys", "run keys", "run keys --json", "check trace", "run socket"]);
    for words in commands {
        let (_, text) = output(hotshard(dir.path()).args(words.split(' ')));
        assert!(
            !text.is_empty() && !text.contains(|c: char| c.is_control() && c != '\n'),
            "{words}: {text:?}"
        );
    }
}
