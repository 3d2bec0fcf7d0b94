//! The C entry points, one module for each vendor API, over the layer that they share.

mod acl;
mod common;
mod cuda_hip;
mod host_code;
mod launcher;
mod opencl;
mod python;
mod stand_in;
