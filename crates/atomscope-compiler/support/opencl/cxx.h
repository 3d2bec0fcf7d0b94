// Included before C++ for OpenCL source. The built-in functions that clang declares on demand lack
// atomic_xchg on a generic float, and declaring that one would hide the name's other overloads.
#define __AS_XCHG(T, space) T __attribute__((overloadable)) atomic_xchg(volatile space T *, T);
#define __AS_XCHGS(space) __AS_XCHG(int, space) __AS_XCHG(uint, space) __AS_XCHG(float, space)
__AS_XCHGS(__global) __AS_XCHGS(__local) __AS_XCHGS(__generic)
#undef __AS_XCHG
#undef __AS_XCHGS
