//! CUDA's and HIP's runtime APIs. They differ in little but their prefix, so each function is written
//! once and exported under both names. Layouts and numbers match `include/atomscope/host`.

#[macro_use]
mod entry;

mod api;
mod attributes;
mod cluster;
mod copy;
mod device;
mod device_code;
mod driver;
mod error;
mod event;
mod fat_binary;
mod free;
mod graph;
mod lacking;
mod launch;
mod library_handles;
mod memory;
mod module;
mod nvcc;
mod pool;
mod properties;
mod registration;
mod rtc;
mod stream;
mod waits;

use api::Api;
