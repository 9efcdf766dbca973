//! What every other module builds on, and that knows nothing of scenarios.

pub mod figures;
pub mod hash;
mod lists;
pub mod os;
pub mod runtime;
mod secret;
mod server_url;
pub mod spelling;
pub mod text;
pub mod units;

pub use lists::{add_each, distinct, grouped};
pub use secret::{Secret, hide_passwords};
pub use server_url::{Address, Login, SentinelUrl, ServerUrl};
