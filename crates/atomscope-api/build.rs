fn main() {
    // Programs find an already loaded runtime by this name, so that a process holds only one.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libatomscope.so");
    // One entry point's call of another must not go to a library of NVIDIA's, or to a stand-in, that has the same name.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-Bsymbolic-functions");
}
