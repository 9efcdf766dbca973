mod judge;
mod merge;
mod monotonic;
mod recovery;
mod store;
