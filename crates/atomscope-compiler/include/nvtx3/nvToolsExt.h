// NVIDIA's annotations for profilers. With none attached, they do nothing.
#ifndef NVTX_VERSION
#define NVTX_VERSION 3

#include <atomscope/qualifiers.h>
#include <stdint.h>

#define NVTX_NO_PUSH_POP_TRACKING (-2)
#define NVTX_EVENT_ATTRIB_STRUCT_SIZE ((uint16_t)sizeof(nvtxEventAttributes_t))
enum { NVTX_COLOR_UNKNOWN, NVTX_COLOR_ARGB };
enum { NVTX_MESSAGE_UNKNOWN, NVTX_MESSAGE_TYPE_ASCII };

typedef uint64_t nvtxRangeId_t;
typedef struct nvtxEventAttributes_t {
    uint16_t version, size;
    uint32_t category;
    int32_t colorType;
    uint32_t color;
    int32_t payloadType;
    union { uint64_t ullValue; int64_t llValue; double dValue; } payload;
    int32_t messageType;
    union { const char *ascii; } message;
} nvtxEventAttributes_t;

__AS_INLINE void nvtxMarkA(const char *text) {}
__AS_INLINE void nvtxMarkEx(const nvtxEventAttributes_t *event) {}
__AS_INLINE int nvtxRangePushA(const char *text) { return NVTX_NO_PUSH_POP_TRACKING; }
__AS_INLINE int nvtxRangePushEx(const nvtxEventAttributes_t *event) { return NVTX_NO_PUSH_POP_TRACKING; }
__AS_INLINE int nvtxRangePop(void) { return NVTX_NO_PUSH_POP_TRACKING; }
__AS_INLINE nvtxRangeId_t nvtxRangeStartA(const char *text) { return 0; }
__AS_INLINE nvtxRangeId_t nvtxRangeStartEx(const nvtxEventAttributes_t *event) { return 0; }
__AS_INLINE void nvtxRangeEnd(nvtxRangeId_t range) {}
__AS_INLINE void nvtxNameOsThreadA(uint32_t thread, const char *name) {}
#define nvtxMark nvtxMarkA
#define nvtxRangePush nvtxRangePushA
#define nvtxRangeStart nvtxRangeStartA
#define nvtxNameOsThread nvtxNameOsThreadA

#endif
