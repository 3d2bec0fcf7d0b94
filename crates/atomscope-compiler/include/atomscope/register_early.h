// clang registers a file's kernels and variables after the file's static objects are built, but nvcc's
// programs may use them in a constructor. So register early too. Only assembly can name clang's
// function, which is local to the object and absent when there is nothing to register.
#pragma once

#ifndef __ATOMSCOPE_DEVICE__
asm(".weakref __atomscope_module_constructor, __hip_module_ctor\n"
    ".pushsection .data.rel.ro, \"aw\"\n"
    ".balign 8\n"
    "__atomscope_register: .quad __atomscope_module_constructor\n"
    ".popsection");
extern "C" __attribute__((visibility("hidden"))) void (*const __atomscope_register)();
__attribute__((constructor(101))) static void __atomscope_register_early() {
    if (__atomscope_register) __atomscope_register();
}
#endif
