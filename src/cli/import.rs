//! `hotshard import`

use std::fs::File;
use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::exit::{note, print};
use super::{Exit, Stop};
use crate::import::{Input, import};

const STDIN: &str = "-";

#[derive(Debug, clap::Args)]
pub struct Args {
    /// MONITOR logs (one per node), lists of keys or Twitter cache traces; `-` is stdin
    #[arg(value_name = "FILE", default_value = STDIN)]
    files: Vec<PathBuf>,
    /// Replay the file's own key sequence as a `trace`, instead of fitting curves to it
    #[arg(long)]
    replay: bool,
}

pub fn execute(args: &Args) -> Result<Exit, Stop> {
    let replay = args.replay.then(|| trace_path(&args.files)).transpose()?;
    let inputs = args.files.iter().map(|path| open(path)).collect::<Result<_, _>>()?;
    let imported = import(inputs, replay.as_deref()).map_err(Stop::refused)?;
    for text in &imported.notes {
        note(format_args!("note: {text}"));
    }
    print(imported.scenario)?;
    Ok(Exit::Done)
}

fn open(path: &Path) -> Result<Input, Stop> {
    if path != STDIN {
        let file = File::open(path).map_err(|error| unusable(path, &error))?;
        Ok(Input { label: path.display().to_string(), reader: Box::new(file) })
    } else if io::stdin().is_terminal() {
        Err(Stop::refused("name a file to import, or pipe one in"))
    } else {
        Ok(Input { label: "stdin".to_owned(), reader: Box::new(io::stdin()) })
    }
}

/// In full, since the scenario may be saved anywhere.
fn trace_path(files: &[PathBuf]) -> Result<String, Stop> {
    match files {
        [path] if path != STDIN => match path.canonicalize() {
            Ok(full) => Ok(full.display().to_string()),
            Err(error) => Err(unusable(path, &error)),
        },
        _ => Err(Stop::refused("--replay takes one file, which the scenario will name")),
    }
}

fn unusable(path: &Path, error: &io::Error) -> Stop {
    Stop::refused(format_args!("{}: {error}", path.display()))
}
