//! `cuGetExportTable`, the undocumented call by which NVIDIA's own runtime and libraries reach the driver. It always
//! fails. Many a Python package has a copy of that runtime, only to ask for a version, and does without the answer.

use std::fs::File;

use atomscope_runtime::{Address, HostStack};
use object::{Object, ReadCache};

use crate::cuda_hip::entry::Out;
use crate::cuda_hip::error::{Code, Error};

fn has_kernels(path: &str) -> bool {
    let has_section = |file| {
        object::File::parse(&ReadCache::new(file))
            .is_ok_and(|elf| elf.section_by_name(".nv_fatbin").is_some())
    };
    File::open(path).is_ok_and(has_section)
}

entry_points! {
    cuGetExportTable(table: Out<Address>) => |_| {
        table.offer(0);
        let mut callers: Vec<_> = HostStack::capture().frames().into_iter().map(|frame| frame.module).collect();
        callers.dedup();
        // Code with kernels could take the failure for a machine with no GPU, and skip them.
        Err(callers.iter().find(|path| has_kernels(path)).map_or(Code::NotSupported.into(), |path| {
            Error::Refused(format!(
                "{path} uses NVIDIA's own CUDA runtime, which needs a GPU. If it is yours, build it with CUDA 12 or 13 \
                 and `nvcc -cudart shared`, or with `atomscope cc`"
            ))
        }))
    };
}
