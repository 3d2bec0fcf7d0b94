// Parts of the runtime APIs that atomscope lacks. Their handles may be declared, and a call is a compile
// error that says why. Anything else that we lack is an undeclared name.

typedef struct __AS_API(Graph) *__AS_API(Graph_t);
typedef struct __AS_API(GraphExec) *__AS_API(GraphExec_t);
typedef struct __AS_API(GraphNode) *__AS_API(GraphNode_t);
typedef struct __AS_API(MemPool) *__AS_API(MemPool_t);
typedef struct __AS_API(Array) __AS_API(Array), *__AS_API(Array_t);
typedef unsigned long long __AS_API(TextureObject_t), __AS_API(SurfaceObject_t);
enum { __AS_API(StreamCaptureModeGlobal), __AS_API(StreamCaptureModeThreadLocal), __AS_API(StreamCaptureModeRelaxed) };

#ifdef __cplusplus
#define __AS_ANY_ARGUMENTS ...
#else
#define __AS_ANY_ARGUMENTS
#endif
#define __AS_LACKING(what) __attribute__((unavailable("atomscope does not support " what)))
#define __AS_LACKS(what, name) __AS_CALL(name)(__AS_ANY_ARGUMENTS) __AS_LACKING(what);

__AS_LACKS("graphs", GraphCreate)
__AS_LACKS("graphs", GraphInstantiate)
__AS_LACKS("graphs", GraphLaunch)
__AS_LACKS("graphs", StreamBeginCapture)
__AS_LACKS("graphs", StreamEndCapture)
__AS_LACKS("textures", CreateTextureObject)
__AS_LACKS("textures", BindTexture)
__AS_LACKS("surfaces", CreateSurfaceObject)
__AS_LACKS("arrays", MallocArray)
__AS_LACKS("arrays", Malloc3DArray)
__AS_LACKS("memory pools", MemPoolCreate)
__AS_LACKS("memory pools", DeviceGetDefaultMemPool)
__AS_LACKS("memory pools", MallocFromPoolAsync)
__AS_LACKS("sharing between processes", IpcGetMemHandle)
__AS_LACKS("sharing between processes", IpcOpenMemHandle)
__AS_LACKS("launch attributes and clusters", LaunchKernelEx)
__AS_LACKS("launches over several devices", LaunchCooperativeKernelMultiDevice)
