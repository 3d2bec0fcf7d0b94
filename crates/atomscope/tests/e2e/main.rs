//! End-to-end tests of the command. They are one executable, to save link time.

mod harness;

mod cases;
