// Launches with attributes. Those that only allow an overlap or tune speed change no result; clusters are refused.

typedef enum __AS_API(LaunchAttributeID) {
    __AS_API(LaunchAttributeIgnore) = 0,
    __AS_API(LaunchAttributeCooperative) = 2,
    __AS_API(LaunchAttributeClusterDimension) = 4,
    __AS_API(LaunchAttributeProgrammaticStreamSerialization) = 6,
    __AS_API(LaunchAttributePriority) = 8
} __AS_API(LaunchAttributeID);

typedef union __AS_API(LaunchAttributeValue) {
    char pad[64];
    int cooperative, programmaticStreamSerializationAllowed, priority;
    struct { unsigned x, y, z; } clusterDim;
} __AS_API(LaunchAttributeValue);

typedef struct __AS_API(LaunchAttribute) {
    __AS_API(LaunchAttributeID) id;
    __AS_API(LaunchAttributeValue) val;
} __AS_API(LaunchAttribute);

typedef struct __AS_API(LaunchConfig_t) {
    dim3 gridDim, blockDim;
    size_t dynamicSmemBytes;
    __AS_API(Stream_t) stream;
    __AS_API(LaunchAttribute) *attrs;
    unsigned numAttrs;
} __AS_API(LaunchConfig_t);

__AS_INLINE __AS_CALL(LaunchKernelExC)(const __AS_API(LaunchConfig_t) *launch, const void *kernel, void **arguments) {
    int cooperative = 0;
    const __AS_API(LaunchAttribute) *each;
    for (each = launch->attrs; each != launch->attrs + launch->numAttrs; ++each) {
        if (each->id == __AS_API(LaunchAttributeCooperative)) cooperative = each->val.cooperative;
        if (each->id == __AS_API(LaunchAttributeClusterDimension) &&
            each->val.clusterDim.x * each->val.clusterDim.y * each->val.clusterDim.z != 1)
            __atomscope_unsupported("a launch with clusters");
    }
    if (cooperative)
        return __AS_API(LaunchCooperativeKernel)(kernel, launch->gridDim, launch->blockDim, arguments,
                                                 launch->dynamicSmemBytes, launch->stream);
    return __AS_API(LaunchKernel)(kernel, launch->gridDim, launch->blockDim, arguments, launch->dynamicSmemBytes,
                                  launch->stream);
}

#ifdef __cplusplus
template <class... Parameters, class... Arguments>
__AS_INLINE __AS_CALL(LaunchKernelEx)(const __AS_API(LaunchConfig_t) *launch, void (*kernel)(Parameters...),
                                      Arguments &&...arguments) {
    return [&](Parameters... converted) {
        void *addresses[] = {(void *)__builtin_addressof(converted)..., nullptr};
        return __AS_API(LaunchKernelExC)(launch, (const void *)kernel, addresses);
    }(static_cast<Arguments &&>(arguments)...);
}
#endif

#ifdef __AS_KERNELS
// A kernel never starts before the one ahead of it in its stream has ended.
__AS_DEVICE void __AS_API(GridDependencySynchronize)() {}
__AS_DEVICE void __AS_API(TriggerProgrammaticLaunchCompletion)() {}
#endif
