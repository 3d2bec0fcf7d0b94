//! Whole modules of PTX to an image.

use atomscope_image::Toolchain;
use atomscope_image::protocol::Reply;
use atomscope_image::ptx::Build;

use crate::Error;

pub fn build(_: &Toolchain, build: &Build) -> Result<Reply, Error> {
    Err(Error::Source(format!("{}: error: modules of PTX are not supported\n", build.source.path.display())))
}
