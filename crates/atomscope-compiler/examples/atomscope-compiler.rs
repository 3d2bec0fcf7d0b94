//! The helper's executable. To cargo it is an example, because `cargo install --git URL` works only
//! where a single package has a binary.

fn main() -> std::io::Result<()> {
    atomscope_compiler::main()
}
