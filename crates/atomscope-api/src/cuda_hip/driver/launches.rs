//! Launches, and the questions about how many blocks fit.

use atomscope_runtime::Address;

use crate::common::handles::Handle;
use crate::cuda_hip::attributes::{Attribute, Attributes};
use crate::cuda_hip::cluster::Question;
use crate::cuda_hip::entry::Out;
use crate::cuda_hip::error::{Code, Result};
use crate::cuda_hip::launch::{self, Configuration, Dim3, ExtendedConfiguration, Function};
use crate::cuda_hip::module::{DRIVER_END, launch_either_way};

/// `CUlaunchConfig`
#[repr(C)]
struct LaunchConfig {
    grid: Dim3,
    block: Dim3,
    shared_bytes: u32,
    stream: Handle,
    attributes: *const Attribute,
    attribute_count: u32,
}

fn extended(config: Option<&LaunchConfig>) -> Result<ExtendedConfiguration> {
    let &LaunchConfig { grid, block, shared_bytes, stream, attributes, attribute_count } =
        config.ok_or(Code::InvalidValue)?;
    let shape = Configuration::new(grid.0, block.0, shared_bytes, stream);
    Ok(ExtendedConfiguration { shape, attributes, count: attribute_count })
}

/// Gives the dynamic shared memory that a block of so many threads needs.
type SharedBytes = extern "C" fn(i32) -> usize;

entry_points! {
    cuLaunchKernel(
        function: Address, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, arguments: *const *const u8, extra: *const usize
    ) => |_| {
        let shape = Configuration::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared_bytes, stream);
        // SAFETY: the API's rule is that `arguments` or `extra` matches the kernel.
        unsafe { launch_either_way(function, shape, arguments, (extra, DRIVER_END), &Attributes::default()) }
    };
    cuLaunchCooperativeKernel(
        function: Address, grid_x: u32, grid_y: u32, grid_z: u32, block_x: u32, block_y: u32, block_z: u32,
        shared_bytes: u32, stream: Handle, arguments: *const *const u8
    ) => |_| {
        let shape = Configuration::new([grid_x, grid_y, grid_z], [block_x, block_y, block_z], shared_bytes, stream);
        // SAFETY: the API's rule is that `arguments` matches the kernel.
        unsafe { launch::launch(function, shape, arguments, &Attributes::cooperative()) }
    };
    cuLaunchKernelEx(
        config: Option<&LaunchConfig>, function: Address, arguments: *const *const u8, extra: *const usize
    ) => |_| {
        let ExtendedConfiguration { shape, attributes, count } = extended(config)?;
        // SAFETY: the API's rules are that there are so many attributes, and that the arguments match the kernel.
        unsafe { launch_either_way(function, shape, arguments, (extra, DRIVER_END), &Attributes::of_launch(attributes, count)?) }
    };
    // PyCUDA calls this before each `cuLaunchKernel`. Only `cuLaunch` and `cuLaunchGrid`, which we refuse, would use the shape.
    cuFuncSetBlockShape(function: Address, _x: i32, _y: i32, _z: i32) => |_| Function::find(function).map(drop);

    cuOccupancyMaxPotentialBlockSize(
        grid_size: Out<u32>, block_size: Out<u32>, function: Address, by_size: Option<SharedBytes>, bytes: usize,
        limit: i32
    ) => |_| {
        let shared_bytes = |size| by_size.map_or(bytes, |by_size| by_size(size));
        let (grid, block) = Function::find(function)?.best_shape(shared_bytes, limit)?;
        grid_size.set(grid).and(block_size.set(block))
    };
    cuOccupancyMaxActiveClusters(out: Out<u32>, function: Address, config: Option<&LaunchConfig>) => |_| {
        // SAFETY: the API's rule is that there are so many attributes.
        out.set(unsafe { Question::new(function, Some(&extended(config)?))? }.active_clusters()?)
    };
    cuOccupancyMaxPotentialClusterSize(out: Out<u32>, function: Address, config: Option<&LaunchConfig>) => |_| {
        // SAFETY: the API's rule is that there are so many attributes.
        out.set(unsafe { Question::new(function, Some(&extended(config)?))? }.largest_cluster()?)
    };
}
