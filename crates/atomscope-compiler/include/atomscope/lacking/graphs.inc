// Graphs and stream capture.
#define __AS_PART "graphs"

__AS_OPAQUE(Graph) __AS_OPAQUE(GraphExec) __AS_OPAQUE(GraphNode)

typedef enum __AS_API(StreamCaptureMode) {
    __AS_API(StreamCaptureModeGlobal), __AS_API(StreamCaptureModeThreadLocal), __AS_API(StreamCaptureModeRelaxed)
} __AS_API(StreamCaptureMode);
typedef enum __AS_API(StreamCaptureStatus) {
    __AS_API(StreamCaptureStatusNone), __AS_API(StreamCaptureStatusActive), __AS_API(StreamCaptureStatusInvalidated)
} __AS_API(StreamCaptureStatus);
typedef enum __AS_API(GraphNodeType) {
    __AS_API(GraphNodeTypeKernel), __AS_API(GraphNodeTypeMemcpy), __AS_API(GraphNodeTypeMemset),
    __AS_API(GraphNodeTypeHost), __AS_API(GraphNodeTypeGraph), __AS_API(GraphNodeTypeEmpty)
} __AS_API(GraphNodeType);
typedef enum __AS_API(GraphExecUpdateResult) {
    __AS_API(GraphExecUpdateSuccess), __AS_API(GraphExecUpdateError)
} __AS_API(GraphExecUpdateResult);
static const __AS_API(Error_t) __AS_API(ErrorGraphExecUpdateFailure) = (__AS_API(Error_t))910;

typedef struct __AS_API(GraphExecUpdateResultInfo) {
    __AS_API(GraphExecUpdateResult) result;
    __AS_API(GraphNode_t) errorNode, errorFromNode;
} __AS_API(GraphExecUpdateResultInfo);
typedef struct __AS_API(KernelNodeParams) {
    void *func;
    dim3 gridDim, blockDim;
    unsigned sharedMemBytes;
    void **kernelParams, **extra;
} __AS_API(KernelNodeParams);
typedef struct __AS_API(MemsetParams) {
    void *dst;
    size_t pitch;
    unsigned value, elementSize;
    size_t width, height;
} __AS_API(MemsetParams);
typedef struct __AS_API(HostNodeParams) { __AS_API(HostFn_t) fn; void *userData; } __AS_API(HostNodeParams);
typedef struct __AS_API(MemAllocNodeParams) {
    __AS_API(MemPoolProps) poolProps;
    const __AS_API(MemAccessDesc) *accessDescs;
    size_t accessDescCount, bytesize;
    void *dptr;
} __AS_API(MemAllocNodeParams);

// No capture can have begun.
__AS_INLINE __AS_CALL(StreamIsCapturing)(__AS_STREAM, __AS_API(StreamCaptureStatus) *status) {
    unsigned flags;
    *status = __AS_API(StreamCaptureStatusNone);
    return __AS_API(StreamGetFlags)(stream, &flags);
}

__AS_LACKS(StreamBeginCapture) __AS_LACKS(StreamEndCapture) __AS_LACKS(StreamGetCaptureInfo)
__AS_LACKS(ThreadExchangeStreamCaptureMode)
__AS_LACKS(GraphCreate) __AS_LACKS(GraphClone) __AS_LACKS(GraphDestroy) __AS_LACKS(GraphDebugDotPrint)
__AS_LACKS(GraphInstantiate) __AS_LACKS(GraphInstantiateWithFlags) __AS_LACKS(GraphUpload) __AS_LACKS(GraphLaunch)
__AS_LACKS(GraphExecUpdate) __AS_LACKS(GraphExecDestroy) __AS_LACKS(GraphExecKernelNodeSetParams)
__AS_LACKS(GraphAddKernelNode) __AS_LACKS(GraphAddMemcpyNode) __AS_LACKS(GraphAddMemcpyNode1D)
__AS_LACKS(GraphAddMemsetNode) __AS_LACKS(GraphAddHostNode) __AS_LACKS(GraphAddEmptyNode)
__AS_LACKS(GraphAddChildGraphNode) __AS_LACKS(GraphAddDependencies)
__AS_LACKS(GraphAddMemAllocNode) __AS_LACKS(GraphAddMemFreeNode) __AS_LACKS(DeviceGraphMemTrim)
__AS_LACKS(GraphGetNodes) __AS_LACKS(GraphNodeGetType)
__AS_LACKS(GraphKernelNodeGetParams) __AS_LACKS(GraphKernelNodeSetParams)

#undef __AS_PART
