//! `make bench`: the real binary beside its peers. Name sections to run only those:
//! `cargo bench -- headline inputs http paths commands connections`.

mod bare;
mod commands;
mod connections;
mod http;
mod load;
mod measure;
mod paths;
mod peers;
#[path = "../../tests/support/mod.rs"]
mod support;
mod tools;

use std::env;

const SECTIONS: [(&str, fn()); 6] = [
    ("headline", peers::headline),
    ("inputs", peers::inputs),
    ("http", http::all),
    ("paths", paths::all),
    ("commands", commands::all),
    ("connections", connections::all),
];

fn main() {
    let words: Vec<String> = env::args().skip(1).filter(|word| word != "--bench").collect();
    if let [verb, port, pipeline] = &words[..]
        && verb == bare::VERB
    {
        bare::run(port.parse().unwrap(), pipeline.parse().unwrap());
    }
    tools::introduce();
    for (name, section) in SECTIONS {
        if words.is_empty() || words.iter().any(|word| word == name) {
            section();
        }
    }
}
