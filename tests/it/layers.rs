//! Imports go one way.

use std::collections::HashMap;
use std::fs;
use std::path::{Path, PathBuf};

fn sources(dir: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn a_module_uses_only_those_listed_above_it() {
    let rows =
        include_str!("../../src/lib.rs").lines().filter_map(|line| line.strip_prefix("//! | `"));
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

/// The modules whose files `path` imports from with `use`, following no re-export.
fn imports(src: &Path, path: &Path) -> Vec<PathBuf> {
    let text = fs::read_to_string(path).unwrap();
    let code = text.split("#[cfg(test)]\nmod tests").next().unwrap();
    let module = module_of(path);
    let uses = code.lines().filter_map(|line| line.strip_prefix("use "));
    let import = |path: &str| {
        let mut at = module.clone();
        for step in path.split("::") {
            match step {
                "crate" => at = src.to_owned(),
                "super" => at = at.parent().unwrap().to_owned(),
                _ if at.join(step).is_dir() || at.join(step).with_extension("rs").exists() => {
                    at.push(step)
                }
                _ => break,
            }
        }
        at
    };
    uses.map(import).filter(|imported| *imported != module).collect()
}

fn module_of(file: &Path) -> PathBuf {
    if file.ends_with("mod.rs") { file.parent().unwrap().into() } else { file.with_extension("") }
}

#[test]
fn no_two_files_of_a_folder_import_each_other() {
    let src = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let graph: HashMap<_, _> =
        sources(&src).iter().map(|file| (module_of(file), imports(&src, file))).collect();
    assert!(graph.values().map(Vec::len).sum::<usize>() > graph.len());
    for (module, imported) in &graph {
        // An import from the parent may be a sibling's re-export, which this cannot tell.
        for sibling in imported.iter().filter(|other| other.parent() == module.parent()) {
            assert!(!graph[sibling].contains(module), "{module:?} and {sibling:?}");
        }
    }
}
