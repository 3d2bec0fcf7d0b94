// Sharing with graphics APIs.
#define __AS_PART "sharing with graphics APIs"

typedef struct __AS_API(GraphicsResource) __AS_API(GraphicsResource), *__AS_API(GraphicsResource_t);
enum {
    __AS_API(GraphicsMapFlagsNone) = 0, __AS_API(GraphicsMapFlagsReadOnly), __AS_API(GraphicsMapFlagsWriteDiscard),
    __AS_API(GraphicsRegisterFlagsNone) = 0, __AS_API(GraphicsRegisterFlagsReadOnly),
    __AS_API(GraphicsRegisterFlagsWriteDiscard), __AS_API(GraphicsRegisterFlagsSurfaceLoadStore) = 4
};

__AS_LACKS(GraphicsGLRegisterBuffer) __AS_LACKS(GraphicsGLRegisterImage) __AS_LACKS(GraphicsUnregisterResource)
__AS_LACKS(GraphicsMapResources) __AS_LACKS(GraphicsUnmapResources) __AS_LACKS(GraphicsResourceSetMapFlags)
__AS_LACKS(GraphicsResourceGetMappedPointer) __AS_LACKS(GraphicsSubResourceGetMappedArray)

#undef __AS_PART
