//! All that differs by platform. Linux comes first; other Unix systems get a fallback.

mod cpu;
mod files;
mod guard;
mod interrupt;
mod memory;
mod port;
mod process;
mod scratch;
mod tree;

pub use cpu::{cores, cpu_of, process_cpu, thread_cpu};
pub use files::{raise_open_file_limit, replace_file};
pub use interrupt::Interrupt;
pub use memory::available_memory;
pub use port::Port;
pub use process::Process;
pub use scratch::Scratch;
pub use tree::ProcessTree;
