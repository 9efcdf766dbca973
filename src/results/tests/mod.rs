mod judge;
mod merge;
mod store;
