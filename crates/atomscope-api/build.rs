fn main() {
    // Programs find an already loaded runtime by this name, so that a process holds only one.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-soname,libatomscope.so");
}
