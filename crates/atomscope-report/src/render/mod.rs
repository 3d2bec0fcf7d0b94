//! A [`Report`](crate::Report) in each format.

pub mod json;
pub mod sarif;
pub mod text;
