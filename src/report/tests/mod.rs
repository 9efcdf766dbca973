mod files;
mod geometry;
mod headlines;
mod runs;
