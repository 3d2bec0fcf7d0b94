// One runtime API, under the names that the including header has chosen.

#include <atomscope/host/types.inc>
#include <atomscope/host/functions.inc>
#include <atomscope/host/lacking.inc>

#undef __AS_API
#undef __AS_MAKE_API
#undef __AS_ATTRIBUTE
#undef __AS_ATTRIBUTES
#undef __AS_PROPERTIES
#undef __AS_POINTER_ATTRIBUTES
