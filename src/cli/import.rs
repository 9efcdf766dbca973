//! `hotshard import`

use std::fs::{self, File};
use std::io::{self, BufReader, IsTerminal, Read};
use std::path::{Path, PathBuf};

use super::CliError;
use super::output::{note, print};
use crate::capture::import::{Input, import};

const STDIN: &str = "-";

#[derive(clap::Args)]
pub struct Args {
    /// MONITOR logs (one per node), lists of keys or Twitter cache traces; `-` is stdin
    #[arg(value_name = "FILE", default_value = STDIN)]
    files: Vec<PathBuf>,
    /// Replay the file's own key sequence as a `trace`, instead of fitting curves to it
    #[arg(long)]
    replay: bool,
}

pub fn execute(args: &Args) -> Result<(), CliError> {
    let trace = args.replay.then(|| TraceFile::place(&args.files)).transpose()?;
    let replay = trace.as_ref().map(|trace| trace.name.to_string_lossy());
    let inputs = args.files.iter().map(|path| open(path)).collect::<Result<_, _>>()?;
    let imported = import(inputs, replay.as_deref()).map_err(CliError::refused)?;
    trace.iter().try_for_each(TraceFile::copy)?;
    for text in &imported.notes {
        note(format_args!("note: {text}"));
    }
    print(imported.scenario)
}

fn open(path: &Path) -> Result<Input, CliError> {
    if path != STDIN {
        let file = File::open(path).map_err(|error| unusable(path, &error))?;
        Ok(Input { label: path.display().to_string(), reader: Box::new(file) })
    } else if io::stdin().is_terminal() {
        Err(CliError::refused("name a file to import, or pipe one in"))
    } else {
        Ok(Input { label: "stdin".to_owned(), reader: Box::new(io::stdin()) })
    }
}

/// How a scenario that goes to stdout names its trace.
struct TraceFile {
    name: PathBuf,
    /// A scenario reads only files in its own folder, so a log from elsewhere is copied there.
    copy: Option<(PathBuf, PathBuf)>,
}

impl TraceFile {
    /// The scenario's folder is that of the file which stdout goes to, or else the working one.
    fn place(files: &[PathBuf]) -> Result<Self, CliError> {
        let log = match files {
            [path] if path != STDIN => {
                path.canonicalize().map_err(|error| unusable(path, &error))?
            }
            _ => {
                return Err(CliError::refused(
                    "--replay takes one file, which the scenario will name",
                ));
            }
        };
        let saved_as = fs::canonicalize("/dev/stdout").ok().filter(|path| path.is_file());
        let folder = match saved_as.as_deref().and_then(Path::parent) {
            Some(folder) => folder.to_owned(),
            None => fs::canonicalize(".").map_err(|error| unusable(Path::new("."), &error))?,
        };
        Ok(match log.strip_prefix(&folder) {
            Ok(inside) if saved_as.is_some() => Self { name: inside.into(), copy: None },
            Ok(_) => Self { name: log, copy: None },
            Err(_) => {
                let name = PathBuf::from(log.file_name().unwrap_or_default());
                Self { copy: Some((log, folder.join(&name))), name }
            }
        })
    }

    /// A file that is there already is kept, and must be the same.
    fn copy(&self) -> Result<(), CliError> {
        let Some((log, copy)) = &self.copy else { return Ok(()) };
        let is_copied = || match File::create_new(copy) {
            Err(error) if error.kind() == io::ErrorKind::AlreadyExists => is_same(log, copy),
            made => made.and_then(|_| fs::copy(log, copy)).map(|_| true),
        };
        let log = log.display();
        let copy = copy.display();
        let why = match is_copied() {
            Ok(true) => {
                note(format_args!(
                    "note: the scenario replays {copy}, a copy of the log, since it reads only its own folder"
                ));
                return Ok(());
            }
            Ok(false) => "another file has that name".to_owned(),
            Err(error) => error.to_string(),
        };
        Err(CliError::refused(format!(
            "cannot copy {log} to {copy}: {why}. Save the scenario in the log's folder"
        )))
    }
}

fn is_same(first: &Path, second: &Path) -> io::Result<bool> {
    let bytes =
        |path| File::open(path).map(|file| BufReader::new(file).bytes().map_while(Result::ok));
    Ok(bytes(first)?.eq(bytes(second)?))
}

fn unusable(path: &Path, error: &io::Error) -> CliError {
    CliError::refused(format_args!("{}: {error}", path.display()))
}
