//! Every fault, on real servers: as the servers show it, and as a run reports it.

mod at_the_server;
mod under_load;
