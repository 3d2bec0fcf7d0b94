//! The checker against named litmus tests, and against a plain checker on random programs.

mod advice;
mod dice;
mod excuses;
mod forgetting;
mod generator;
mod last_block;
mod litmus;
mod lockstep;
mod plain;
mod properties;
mod scale;
mod screen;
mod script;
mod stale_reads;
mod trace;
