//! The user's real service: its copies, which hotshard starts and stops, and HTTP to them.

mod caller;
mod copies;
mod error;
mod log;
mod pool;
mod site;

pub use caller::Caller;
pub use copies::Copies;
pub use error::Error;
pub use log::Log;
pub use site::{Headers, Site, address_of};
