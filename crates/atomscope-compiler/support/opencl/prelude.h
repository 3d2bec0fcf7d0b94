// Included before every program. It uses only reserved names, since a build's options may define any other.
#pragma clang system_header

#include <atomscope/model.h>

#ifdef __cplusplus
extern "C" {
#endif
// As in markers.h, but the tag takes an integer, which serves every address space.
unsigned long __atomscope_scoped(unsigned long, int, int);
int __atomscope_scope(int, int);
void __atomscope_fence(int, int, int);
#ifdef __cplusplus
}
#endif

#define __AS_TAGGED(family, cell, scope) \
    ((__typeof__(&*(cell)))__atomscope_scoped((unsigned long)(cell), __atomscope_scope(family, scope), -1))
#include <atomscope/scoped_builtins.h>

#ifdef __cplusplus
// The built-in functions that clang declares on demand lack atomic_xchg on a generic float, and
// declaring that one would hide the name's other overloads.
#define __AS_XCHG(T, space) T __attribute__((overloadable)) atomic_xchg(volatile space T *, T);
#define __AS_XCHGS(space) __AS_XCHG(int, space) __AS_XCHG(uint, space) __AS_XCHG(float, space)
__AS_XCHGS(__global) __AS_XCHGS(__local) __AS_XCHGS(__generic)
#undef __AS_XCHG
#undef __AS_XCHGS
#endif
