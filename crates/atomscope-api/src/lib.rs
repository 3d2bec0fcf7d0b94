//! The C entry points, one module for each vendor API.

mod cuda_hip;
