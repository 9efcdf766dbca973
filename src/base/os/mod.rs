//! All that differs by platform. Linux comes first; other Unix systems get a fallback.

mod cpu;
mod files;
mod guard;
mod interrupt;
mod memory;
mod process;
mod scratch;

pub use cpu::{cores, cpu_of, process_cpu, thread_cpu};
pub use files::{raise_open_file_limit, replace_file};
pub use interrupt::Interrupt;
pub use memory::available_memory;
pub use process::Process;
pub use scratch::Scratch;
