// Textures, surfaces and arrays.
#define __AS_PART "textures, surfaces and arrays"

typedef struct __AS_API(Array) __AS_API(Array), *__AS_API(Array_t);
typedef const struct __AS_API(Array) *__AS_API(Array_const_t);
__AS_OPAQUE(MipmappedArray)
typedef unsigned long long __AS_API(TextureObject_t), __AS_API(SurfaceObject_t);

enum {
    __AS_API(ArrayDefault) = 0, __AS_API(ArrayLayered) = 1, __AS_API(ArraySurfaceLoadStore) = 2,
    __AS_API(ArrayCubemap) = 4, __AS_API(ArrayTextureGather) = 8
};
typedef enum __AS_API(ChannelFormatKind) {
    __AS_API(ChannelFormatKindSigned), __AS_API(ChannelFormatKindUnsigned), __AS_API(ChannelFormatKindFloat),
    __AS_API(ChannelFormatKindNone)
} __AS_API(ChannelFormatKind);
typedef enum __AS_API(ResourceType) {
    __AS_API(ResourceTypeArray), __AS_API(ResourceTypeMipmappedArray), __AS_API(ResourceTypeLinear),
    __AS_API(ResourceTypePitch2D)
} __AS_API(ResourceType);
typedef enum __AS_API(TextureAddressMode) {
    __AS_API(AddressModeWrap), __AS_API(AddressModeClamp), __AS_API(AddressModeMirror), __AS_API(AddressModeBorder)
} __AS_API(TextureAddressMode);
typedef enum __AS_API(TextureFilterMode) {
    __AS_API(FilterModePoint), __AS_API(FilterModeLinear)
} __AS_API(TextureFilterMode);
typedef enum __AS_API(TextureReadMode) {
    __AS_API(ReadModeElementType), __AS_API(ReadModeNormalizedFloat)
} __AS_API(TextureReadMode);
typedef enum __AS_API(SurfaceBoundaryMode) {
    __AS_API(BoundaryModeZero), __AS_API(BoundaryModeClamp), __AS_API(BoundaryModeTrap)
} __AS_API(SurfaceBoundaryMode);

typedef struct __AS_API(ChannelFormatDesc) {
    int x, y, z, w;
    __AS_API(ChannelFormatKind) f;
} __AS_API(ChannelFormatDesc);

typedef struct __AS_API(ResourceDesc) {
    __AS_API(ResourceType) resType;
    union {
        struct { __AS_API(Array_t) array; } array;
        struct { __AS_API(MipmappedArray_t) mipmap; } mipmap;
        struct { void *devPtr; __AS_API(ChannelFormatDesc) desc; size_t sizeInBytes; } linear;
        struct { void *devPtr; __AS_API(ChannelFormatDesc) desc; size_t width, height, pitchInBytes; } pitch2D;
    } res;
} __AS_API(ResourceDesc);

typedef struct __AS_API(TextureDesc) {
    __AS_API(TextureAddressMode) addressMode[3];
    __AS_API(TextureFilterMode) filterMode;
    __AS_API(TextureReadMode) readMode;
    int sRGB;
    float borderColor[4];
    int normalizedCoords;
    unsigned maxAnisotropy;
    __AS_API(TextureFilterMode) mipmapFilterMode;
    float mipmapLevelBias, minMipmapLevelClamp, maxMipmapLevelClamp;
    int disableTrilinearOptimization, seamlessCubemap;
} __AS_API(TextureDesc);

__AS_INLINE __AS_API(ChannelFormatDesc)
    __AS_API(CreateChannelDesc)(int x, int y, int z, int w, __AS_API(ChannelFormatKind) kind) {
    __AS_API(ChannelFormatDesc) format = {x, y, z, w, kind};
    return format;
}
#ifdef __cplusplus
template <class Texel> __AS_INLINE __AS_API(ChannelFormatDesc) __AS_API(CreateChannelDesc)() {
    return __atomscope::refused<__AS_API(ChannelFormatDesc)>("a channel format (" __AS_PART ")");
}
#endif

__AS_LACKS(CreateTextureObject) __AS_LACKS(DestroyTextureObject)
__AS_LACKS(CreateSurfaceObject) __AS_LACKS(DestroySurfaceObject)
__AS_LACKS(BindTexture) __AS_LACKS(BindTexture2D) __AS_LACKS(BindTextureToArray) __AS_LACKS(UnbindTexture)
__AS_LACKS(MallocArray) __AS_LACKS(Malloc3DArray) __AS_LACKS(FreeArray) __AS_LACKS(ArrayGetInfo)
__AS_LACKS(GetChannelDesc) __AS_LACKS(MallocMipmappedArray) __AS_LACKS(FreeMipmappedArray)
__AS_LACKS(GetMipmappedArrayLevel) __AS_LACKS(MemcpyToArray) __AS_LACKS(MemcpyFromArray)
__AS_LACKS(Memcpy2DToArray) __AS_LACKS(Memcpy2DFromArray)
__AS_LACKS(Memcpy2DToArrayAsync) __AS_LACKS(Memcpy2DFromArrayAsync)

#undef __AS_PART

#if defined(__AS_KERNELS) && !defined(__AS_TEXEL_ACCESS)
// A texel comes back as the result, or through the first argument.
#define __AS_TEXEL_ACCESS(name)                                                                 \
    template <class Texel = float, class... Arguments> __AS_DEVICE Texel name(Arguments &&...) { \
        return __atomscope::refused<Texel>(__AS_NAMED(name, "textures and surfaces"));          \
    }
#define __AS_TEXTURE(shape) \
    __AS_TEXEL_ACCESS(tex##shape) __AS_TEXEL_ACCESS(tex##shape##Lod) __AS_TEXEL_ACCESS(tex##shape##Grad) \
    __AS_TEXEL_ACCESS(surf##shape##read) __AS_TEXEL_ACCESS(surf##shape##write)
__AS_TEXTURE(1D) __AS_TEXTURE(2D) __AS_TEXTURE(3D) __AS_TEXTURE(Cubemap)
__AS_TEXTURE(1DLayered) __AS_TEXTURE(2DLayered) __AS_TEXTURE(CubemapLayered)
__AS_TEXEL_ACCESS(tex1Dfetch) __AS_TEXEL_ACCESS(tex2Dgather)
#endif
