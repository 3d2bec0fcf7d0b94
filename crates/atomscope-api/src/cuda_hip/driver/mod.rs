//! CUDA's driver API. Layouts and numbers are NVIDIA's. `stand_in/driver.txt` says which entry point serves each of
//! NVIDIA's symbols, and many are served by the runtime API's.

mod contexts;
mod copies;
mod errors;
mod export_table;
mod forwarded;
mod jit_options;
mod launches;
mod linker;
mod logs;
mod lookup;
mod modules;
mod pointers;
mod refused;
mod tensor_map;

pub use contexts::note_runtime_call;
pub use errors::nearest_code;

/// Whether an entry point belongs to this API.
pub fn owns(name: &str) -> bool {
    name.starts_with("cu") && !name.starts_with("cuda")
}
