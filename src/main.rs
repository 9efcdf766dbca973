use std::panic;
use std::process::{self, ExitCode};

use hotshard::Cli;

fn main() -> ExitCode {
    // tokio would catch a panic in a task, and the run would go on with wrong numbers.
    let explain = panic::take_hook();
    panic::set_hook(Box::new(move |panic| {
        explain(panic);
        process::abort();
    }));
    Cli::from_args().execute().into()
}
