//! What only a program from NVIDIA's own compiler needs of the runtime API. It reaches us through a stand-in for
//! `libcudart.so`, and `stand_in/runtime.txt` says which entry point serves each symbol.

mod layouts;
mod registration;
