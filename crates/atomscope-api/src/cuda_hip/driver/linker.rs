//! The driver's linker. Its "cubin" is the PTX of all its inputs, which the front end links when that is loaded.

use std::sync::Arc;

use atomscope_runtime::Address;

use super::jit_options::JitOptions;
use crate::common::handles::{Handle, Table};
use crate::cuda_hip::device_code::DeviceCode;
use crate::cuda_hip::entry::{List, Out, Text};
use crate::cuda_hip::error::{Code, Error, Result};

/// The last number in `CUjitInputType` that can hold PTX.
const FAT_BINARY: u32 = 2;

#[derive(Clone, Default)]
struct Link {
    text: Vec<u8>,
    /// What the program has been shown, which lasts as long as the link.
    outputs: Vec<Arc<[u8]>>,
}

static LINKS: Table<Link> = Table::new();

fn add(link: Handle, kind: u32, bytes: &[u8]) -> Result {
    if kind > FAT_BINARY {
        return Err(Error::Refused(
            "linking an object, a library or NVVM IR with `cuLinkAdd` is not supported".into(),
        ));
    }
    let text = DeviceCode::of(bytes)?.ptx()?;
    Ok(LINKS.update(link, |link| link.text.extend(text))?)
}

entry_points! {
    cuLinkCreate(count: u32, keys: List<u32>, values: Out<usize>, out: Out<Handle>) =>
        |_| JitOptions { count, keys, values }.answer().and_then(|()| out.fill(|| Ok(LINKS.insert(Link::default()))));
    cuLinkAddData(
        link: Handle, kind: u32, data: List<u8>, bytes: usize, _name: Text, count: u32, keys: List<u32>,
        values: Out<usize>
    ) => |_| JitOptions { count, keys, values }.answer().and_then(|()| add(link, kind, data.first(bytes)?));
    cuLinkAddFile(link: Handle, kind: u32, path: Text, count: u32, keys: List<u32>, values: Out<usize>) => |_| {
        JitOptions { count, keys, values }.answer()?;
        add(link, kind, &std::fs::read(path.bytes().ok_or(Code::InvalidValue)?).or(Err(Code::FileNotFound))?)
    };
    cuLinkComplete(link: Handle, image: Out<Address>, bytes: Out<usize>) => |_| LINKS.update(link, |link| {
        let output: Arc<[u8]> = [&link.text, &b"\0"[..]].concat().into();
        link.outputs.push(output.clone());
        bytes.offer(output.len());
        image.set(output.as_ptr().expose_provenance())
    })?;
    cuLinkDestroy(link: Handle) => |_| Ok(LINKS.remove(link)?);
}
