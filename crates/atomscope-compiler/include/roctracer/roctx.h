// AMD's annotations for profilers. With none attached, they do nothing.
#ifndef ROCTX_H_
#define ROCTX_H_

#include <atomscope/qualifiers.h>
#include <stdint.h>

typedef uint64_t roctx_range_id_t;

__AS_INLINE void roctxMarkA(const char *text) {}
__AS_INLINE int roctxRangePushA(const char *text) { return 0; }
__AS_INLINE int roctxRangePop(void) { return 0; }
__AS_INLINE roctx_range_id_t roctxRangeStartA(const char *text) { return 0; }
__AS_INLINE void roctxRangeStop(roctx_range_id_t range) {}
#define roctxMark roctxMarkA
#define roctxRangePush roctxRangePushA
#define roctxRangeStart roctxRangeStartA

#endif
