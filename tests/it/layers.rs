//! Imports go one way.

use std::fs;
use std::path::{Path, PathBuf};

fn sources(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn a_module_uses_only_those_listed_above_it() {
    let rows =
        include_str!("../../src/lib.rs").lines().filter_map(|line| line.strip_prefix("//! | [`"));
    let modules: Vec<_> = rows.map(|row| row.split('`').next().unwrap()).collect();
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    assert_eq!(modules.len() + ["lib.rs", "main.rs"].len(), fs::read_dir(&src).unwrap().count());
    for (index, module) in modules.iter().enumerate() {
        for path in sources(&src.join(module)) {
            let text = fs::read_to_string(&path).unwrap();
            let (code, _unit_tests) =
                text.split_once("#[cfg(test)]\nmod tests").unwrap_or((&text, ""));
            for import in code.split("crate::").skip(1) {
                let end = if import.starts_with('{') {
                    import.find('}')
                } else {
                    import.find([':', ';'])
                };
                let mut named =
                    import[..end.unwrap()].split(|letter: char| !letter.is_alphabetic());
                assert!(
                    !named.any(|name| modules[index + 1..].contains(&name)),
                    "{}",
                    path.display()
                );
            }
        }
    }
}
