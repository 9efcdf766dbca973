//! A pass means that users were served, and a headline never flatters.

mod answers;
mod bottlenecks;
mod goals;
mod headlines;
mod headroom;
mod mechanisms;
