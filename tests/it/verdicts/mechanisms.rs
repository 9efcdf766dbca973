//! No mechanism gets help, or harm, that it would not get in production.
