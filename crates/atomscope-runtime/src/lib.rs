//! Devices, memory and streams.

pub mod report;
