//! Devices, memory and streams.
