//! The commands that need no server: `list`, `new`, `schema`, `completions` and `import`.

use std::fs::{self, File};
use std::process::{Command, Output};

use hotshard::internals::{BUILT_INS, Overrides, Plan, Source};

fn hotshard(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hotshard"));
    command.args(arguments);
    command
}

#[track_caller]
fn printed(command: &mut Command) -> String {
    let Output { status, stdout, stderr } = command.output().unwrap();
    assert!(status.success(), "{}", String::from_utf8_lossy(&stderr));
    String::from_utf8(stdout).unwrap()
}

#[track_caller]
fn refusal(arguments: &[&str]) -> String {
    let Output { status, stdout, stderr } = hotshard(arguments).output().unwrap();
    assert_eq!((status.code(), stdout.len()), (Some(2), 0));
    String::from_utf8(stderr).unwrap()
}

#[test]
fn list_describes_each_built_in_on_a_line() {
    let list = printed(&mut hotshard(&["list"]));
    let names: Vec<_> = list.lines().map(|line| line.split_once("  ").unwrap().0).collect();
    assert_eq!(names, BUILT_INS.iter().map(|built_in| built_in.name).collect::<Vec<_>>());
}

#[test]
fn new_prints_a_built_in_with_its_comments() {
    assert_eq!(printed(&mut hotshard(&["new"])), include_str!("../../scenarios/flash-sale.yaml"));
    assert_eq!(
        printed(&mut hotshard(&["new", "minimal"])),
        include_str!("../../scenarios/minimal.yaml")
    );
    assert!(refusal(&["new", "minmal"]).contains("did you mean `minimal`?"));
}

#[test]
fn schema_prints_json() {
    let schema: serde_json::Value =
        serde_json::from_str(&printed(&mut hotshard(&["schema"]))).unwrap();
    assert_eq!(schema["required"], serde_json::json!(["keys", "phases"]));
}

#[test]
fn bash_completes_a_command_with_the_script() {
    let script = printed(&mut hotshard(&["completions", "bash"]));
    let ask =
        "COMP_WORDS=(hotshard imp); COMP_CWORD=1; _hotshard hotshard imp hotshard; echo $COMPREPLY";
    assert_eq!(printed(Command::new("bash").args(["-c", &format!("{script}\n{ask}")])), "import\n");
}

#[test]
fn import_reads_a_file_or_stdin_and_can_replay_the_file() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("a \"list\".txt");
    fs::write(&path, "user:1\nuser:2\nuser:1\n".repeat(10)).unwrap();
    let name = path.to_str().unwrap();

    let from_file = printed(&mut hotshard(&["import", name]));
    assert!(from_file.contains("pattern: \"user:$id\""), "{from_file}");
    assert_eq!(printed(hotshard(&["import"]).stdin(File::open(&path).unwrap())), from_file);

    let saved = folder.path().join("replay.yaml");
    let replay = printed(hotshard(&["import", "--replay", name]).current_dir(&folder));
    fs::write(&saved, replay).unwrap();
    let replay = Source::open(saved.to_str().unwrap()).unwrap();
    let scenario = Plan::new(&replay, &Overrides::default()).unwrap().scenario;
    assert_eq!(scenario.keys[0].trace.as_ref().unwrap().hits, [20, 10]);

    assert!(refusal(&["import", "--replay"]).contains("takes one file"));
    assert!(refusal(&["import", &format!("{name}.gone")]).contains("No such file"));
}

#[test]
fn check_prints_a_clients_settings_once_for_the_trials_that_share_them() {
    let dir = tempfile::TempDir::new().unwrap();
    let flags = ["check", "flash-sale", "--only=none,l1_cache", "--set=apps.client=jedis"];
    let output = crate::support::hotshard(dir.path()).args(flags).output().unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert_eq!(text.matches("Apps in").count(), 1, "{text}");
    assert!(text.contains("Apps in none, l1_cache:\n  client                  jedis"), "{text}");
    assert!(text.contains("retry.attempts          5"), "{text}");
}
