// A library that takes the place of one of NVIDIA's. Each function asks the runtime library which of its entry points
// serves it, and jumps there. The runtime library is loaded at the first call, so a process that makes none pays nothing.
//
// The command's `build.rs` defines VERSION and LIBRARY, and writes `symbols.inc` from a table beside this file.

#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { COULD_NOT_DO_THE_JOB = 125 };

// `src/stand_in/mod.rs` is the other end.
typedef void *Bind(void *stub, unsigned version);

// By this, the NVIDIA back end knows that it has not found a driver.
const char __atomscope_stand_in = 1;

static Bind *load_runtime(void) {
    // A process has one runtime, whoever asks for it first.
    void *runtime = dlopen(LIBRARY, RTLD_NOW | RTLD_NOLOAD);
    Dl_info own;
    if (!runtime && dladdr((void *)load_runtime, &own)) {
        char path[4200];
        int directory = (int)(strrchr(own.dli_fname, '/') - own.dli_fname);
        snprintf(path, sizeof path, "%.*s/../%s", directory, own.dli_fname, LIBRARY);
        runtime = dlopen(path, RTLD_NOW);
    }
    Bind *bind = runtime ? (Bind *)dlsym(runtime, "__atomscope_bind") : 0;
    if (!bind) {
        dprintf(2, "atomscope: cannot load the runtime library: %s\n", dlerror());
        _exit(COULD_NOT_DO_THE_JOB);
    }
    return bind;
}

__attribute__((used, visibility("hidden"))) void *entry_point_of(void *stub) {
    static Bind *_Atomic bind;
    if (!bind) bind = load_runtime();
    return bind(stub, VERSION);
}

// The stub is in r11. The arguments go through untouched: no function has more than two that are floats. The jump
// leaves no frame of this library on the stack.
__asm__(".pushsection .text\n"
        "dispatch: .cfi_startproc\n"
        "sub $88, %rsp; .cfi_adjust_cfa_offset 88\n"
        "mov %rdi, 0(%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); mov %rcx, 24(%rsp)\n"
        "mov %r8, 32(%rsp); mov %r9, 40(%rsp); movups %xmm0, 48(%rsp); movups %xmm1, 64(%rsp)\n"
        "mov %r11, %rdi; call entry_point_of\n"
        "mov 0(%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 24(%rsp), %rcx\n"
        "mov 32(%rsp), %r8; mov 40(%rsp), %r9; movups 48(%rsp), %xmm0; movups 64(%rsp), %xmm1\n"
        "add $88, %rsp; .cfi_adjust_cfa_offset -88\n"
        "jmp *%rax; .cfi_endproc\n"
        ".popsection");

// A stub is a word that belongs to the runtime library, and then the symbol's name.
#define SYMBOL(name)                                                                        \
    __asm__(".pushsection .data; .balign 8; 1: .quad 0; .asciz \"" #name "\"; .popsection\n" \
            ".pushsection .text; .globl " #name "; .type " #name ", @function\n"            \
            #name ": lea 1b(%rip), %r11; jmp dispatch; .popsection");
#include "symbols.inc"
