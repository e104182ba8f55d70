// Texture and surface objects, by the programming guide's appendix "Texture Fetching".
//
// An object's handle is the address of a read-only *descriptor*, which `runtime/textures.py` describes. Its
// words are read by `peek`, which is pure. So they leave loops, and a branch on one is the same for all
// lanes. The pass `specialise_textures` removes most of those branches.

typedef unsigned long long cudaTextureObject_t;
typedef unsigned long long cudaSurfaceObject_t;
enum cudaSurfaceBoundaryMode { cudaBoundaryModeZero, cudaBoundaryModeClamp, cudaBoundaryModeTrap };

#define MARK 0x7e87d35c00000000ull
#define FOR_FETCHING 1
#define FOR_SAMPLING 2
#define FOR_SURFACE 4

// The positions of the descriptor's words. Each level of a mipmap has five, from TEXELS on.
#define USES 0
#define CHANNELS 1
#define CHANNEL_BYTES 2
#define KIND 3
#define READS_NORMALISED 4
#define HAS_NORMALISED_COORDINATES 5
#define IS_FILTERED 6
#define ADDRESS_MODES 7
#define BORDER_COLOUR 10
#define BLENDS_LEVELS 14
#define LEVEL_BIAS 15
#define LOWEST_LEVEL 16
#define HIGHEST_LEVEL 17
#define TEXELS 18
#define WORDS_IN_LEVEL 5

// The values of cudaChannelFormatKind and cudaTextureAddressMode.
#define SIGNED 0
#define REAL 2
#define WRAP 0
#define MIRROR 2
#define BORDER 3

// The bits of up to four channels, each as a 32-bit integer or float.
struct __texel {
    unsigned x, y, z, w;
};

// One axis of an image. `before` and `after` are the indices that stand for those outside it, or -1 for the
// border.
struct __texel_axis {
    int size, mode, before, after;
};

// One level of a texture.
struct __texel_image {
    const unsigned char *texels;
    int pitch, channels, channel_bytes, kind;
    bool reads_normalised, has_normalised_coordinates, is_filtered, has_border;
    __texel_axis x, y, z;
    __texel border;
};

// ---- The descriptor

__device__ unsigned long long __tex_word(unsigned long long object, int position) {
    return __ir_peek((const unsigned long long *)object + position);
}

__device__ float __tex_float(unsigned long long object, int position) {
    return __ir_bitcast_f32((unsigned)__tex_word(object, position));
}

__device__ void __tex_check(unsigned long long object, int use) {
    unsigned long long uses = __tex_word(object, USES) ^ MARK;
    if (uses < 8 && uses & use) return;
    if (uses >= 8)
        __ir_trap("this is no texture or surface object: it was never created, or has been destroyed");
    if (use == FOR_SURFACE) __ir_trap("this needs a surface object, but was given a texture object");
    if (uses == FOR_SURFACE) __ir_trap("this needs a texture object, but was given a surface object");
    if (use == FOR_FETCHING)
        __ir_trap("tex1Dfetch needs a texture of linear memory; for an array, use tex1D");
    __ir_trap("a texture of linear memory can be read only by tex1Dfetch");
}

__device__ __texel_axis __tex_axis(unsigned long long object, int level_start, int axis) {
    int size = __tex_word(object, level_start + 1 + axis);
    int mode = __tex_word(object, ADDRESS_MODES + axis);
    int before = mode == BORDER ? -1 : mode == WRAP ? size - 1 : 0;
    int after = mode == BORDER ? -1 : mode == WRAP ? 0 : size - 1;
    return {size, mode, before, after};
}

__device__ __texel_image __tex_image(unsigned long long object, int use, int level = 0) {
    int start = TEXELS + WORDS_IN_LEVEL * level;
    __texel_image image;
    image.texels = (const unsigned char *)__tex_word(object, start);
    image.pitch = __tex_word(object, start + 4);
    image.channels = __tex_word(object, CHANNELS);
    image.channel_bytes = __tex_word(object, CHANNEL_BYTES);
    image.kind = __tex_word(object, KIND);
    image.reads_normalised = __tex_word(object, READS_NORMALISED);
    image.has_normalised_coordinates = __tex_word(object, HAS_NORMALISED_COORDINATES);
    image.is_filtered = __tex_word(object, IS_FILTERED);
    image.x = __tex_axis(object, start, 0);
    image.y = __tex_axis(object, start, 1);
    image.z = __tex_axis(object, start, 2);
    image.has_border =
        use == FOR_FETCHING | image.x.mode == BORDER | image.y.mode == BORDER | image.z.mode == BORDER;
    image.border.x = __tex_word(object, BORDER_COLOUR);
    image.border.y = __tex_word(object, BORDER_COLOUR + 1);
    image.border.z = __tex_word(object, BORDER_COLOUR + 2);
    image.border.w = __tex_word(object, BORDER_COLOUR + 3);
    __tex_check(object, use);
    return image;
}

// ---- Reading one texel

// A channel that the texture lacks is 0.
__device__ unsigned __tex_channel(const __texel_image &image, int texel, int channel) {
    if (channel > 0 && channel >= image.channels) return 0;
    int index = texel * image.channels + channel;
    if (image.channel_bytes == 4) return ((const unsigned *)image.texels)[index];
    unsigned bits =
        image.channel_bytes == 1 ? image.texels[index] : ((const unsigned short *)image.texels)[index];
    if (image.kind == REAL) return __ir_bitcast_u32(__half2float(__ushort_as_half(bits)));
    int spare_bits = 32 - 8 * image.channel_bytes;
    int number = image.kind == SIGNED ? (int)(bits << spare_bits) >> spare_bits : (int)bits;
    if (!image.reads_normalised) return number;
    float largest = (int)(0xffffffffu >> (spare_bits + (image.kind == SIGNED)));
    return __ir_bitcast_u32(__ir_max(number / largest, -1.0f));
}

// An index of -1 along x, y or z gives the border's colour.
template <int COUNT> __device__ __texel __tex_read(const __texel_image &image, int x, int y, int z) {
    bool is_border = image.has_border & (x | y | z) < 0;
    int index = is_border ? 0 : (z * image.y.size + y) * image.pitch + x;
    __texel found = {__tex_channel(image, index, 0), 0, 0, 0};
    if constexpr (COUNT > 1) found.y = __tex_channel(image, index, 1);
    if constexpr (COUNT > 2)
        found.z = __tex_channel(image, index, 2), found.w = __tex_channel(image, index, 3);
    __texel border = image.border;
    return {is_border ? border.x : found.x, is_border ? border.y : found.y, is_border ? border.z : found.z,
            is_border ? border.w : found.w};
}

// ---- Addressing

// A coordinate in units of texels, and no further outside the image than can matter.
__device__ float __tex_scaled(float at, __texel_axis axis, bool is_normalised) {
    if (is_normalised) {
        if (axis.mode == WRAP) at -= __ir_floor(at);
        if (axis.mode == MIRROR) at = __ir_abs(at - 2 * __ir_rint(0.5f * at));
        at *= axis.size;
    }
    return __ir_min(__ir_max(at, -1.0f), axis.size + 1.0f);
}

__device__ int __tex_addressed(int index, __texel_axis axis) {
    return index < 0 ? axis.before : index >= axis.size ? axis.after : index;
}

__device__ int __tex_nearest(float at, __texel_axis axis) {
    return __tex_addressed((int)__ir_floor(at), axis);
}
__device__ int __tex_clamped(int index, int size) { return __ir_min(__ir_max(index, 0), size - 1); }

// The two texels whose centres are on either side of a coordinate, and the weight of the second.
struct __texel_pair {
    int low, high;
    float weight;
};

// The hardware holds the coordinate in fixed point, with 8 bits after the point.
__device__ __texel_pair __tex_around(float at, __texel_axis axis) {
    int fixed = (int)__ir_rint((at - 0.5f) * 256);
    return {__tex_addressed(fixed >> 8, axis), __tex_addressed((fixed >> 8) + 1, axis),
            (fixed & 255) * (1.0f / 256)};
}

// ---- Filtering

__device__ unsigned __tex_blend(unsigned sum, float weight, unsigned channel) {
    return __ir_bitcast_u32(__ir_fma(weight, __ir_bitcast_f32(channel), __ir_bitcast_f32(sum)));
}

__device__ __texel __tex_blend(__texel sum, float weight, __texel texel) {
    return {__tex_blend(sum.x, weight, texel.x), __tex_blend(sum.y, weight, texel.y),
            __tex_blend(sum.z, weight, texel.z), __tex_blend(sum.w, weight, texel.w)};
}

// Layers lie along the first axis that has no coordinate. Only floats can be filtered.
template <int COUNT, int AXES, bool MAY_FILTER>
__device__ __texel __tex_sample(const __texel_image &image, float x, float y, float z, int layer) {
    bool is_normalised = image.has_normalised_coordinates;
    x = __tex_scaled(x, image.x, is_normalised);
    if constexpr (AXES > 1) y = __tex_scaled(y, image.y, is_normalised);
    if constexpr (AXES > 2) z = __tex_scaled(z, image.z, is_normalised);
    int row = AXES == 1 ? __tex_clamped(layer, image.y.size) : 0;
    int slice = AXES == 2 ? __tex_clamped(layer, image.z.size) : 0;
    if constexpr (MAY_FILTER) {
        if (image.is_filtered) {
            __texel_pair i = __tex_around(x, image.x), j = {row, row, 0}, k = {slice, slice, 0};
            if constexpr (AXES > 1) j = __tex_around(y, image.y);
            if constexpr (AXES > 2) k = __tex_around(z, image.z);
            __texel sum = {0, 0, 0, 0};
#pragma unroll 1
            for (int corner = 0; corner < 1 << AXES; corner++) {
                float weight = corner & 1 ? i.weight : 1 - i.weight;
                if constexpr (AXES > 1) weight *= corner & 2 ? j.weight : 1 - j.weight;
                if constexpr (AXES > 2) weight *= corner & 4 ? k.weight : 1 - k.weight;
                __texel texel = __tex_read<COUNT>(image, corner & 1 ? i.high : i.low,
                                                  corner & 2 ? j.high : j.low, corner & 4 ? k.high : k.low);
                sum = __tex_blend(sum, weight, texel);
            }
            return sum;
        }
    }
    if constexpr (AXES > 1) row = __tex_nearest(y, image.y);
    if constexpr (AXES > 2) slice = __tex_nearest(z, image.z);
    return __tex_read<COUNT>(image, __tex_nearest(x, image.x), row, slice);
}

// ---- The types that a fetch can give

template <class T> __device__ auto __tex_first(T value) {
    if constexpr (__is_class(T)) return value.x;
    else return value;
}

#define NUMBER_IN(T) decltype(__tex_first(T()))
#define COUNT_IN(T) (int)(sizeof(T) / sizeof(NUMBER_IN(T)))
#define IS_REAL(T) __is_same(NUMBER_IN(T), float)

template <class Number> __device__ Number __tex_number(unsigned bits) {
    if constexpr (__is_same(Number, float)) return __ir_bitcast_f32(bits);
    else return (Number)bits;
}

template <class T> __device__ T __tex_result(__texel texel) {
    typedef NUMBER_IN(T) Number;
    static_assert(sizeof(Number) <= 4 && COUNT_IN(T) != 3,
                  "a texture has 1, 2 or 4 channels, of at most 32 bits");
    if constexpr (!__is_class(T)) {
        return __tex_number<T>(texel.x);
    } else {
        T value;
        value.x = __tex_number<Number>(texel.x);
        if constexpr (COUNT_IN(T) > 1) value.y = __tex_number<Number>(texel.y);
        if constexpr (COUNT_IN(T) > 2)
            value.z = __tex_number<Number>(texel.z), value.w = __tex_number<Number>(texel.w);
        return value;
    }
}

template <class T, int AXES>
__device__ T __tex_fetch(cudaTextureObject_t texture, float x, float y, float z, int layer) {
    __texel_image image = __tex_image(texture, FOR_SAMPLING);
    return __tex_result<T>(__tex_sample<COUNT_IN(T), AXES, IS_REAL(T)>(image, x, y, z, layer));
}

// ---- Mipmaps

template <class T, int AXES>
__device__ T __tex_fetch_level(cudaTextureObject_t texture, float x, float y, float z, int layer,
                               float level) {
    level = __ir_max(level + __tex_float(texture, LEVEL_BIAS), __tex_float(texture, LOWEST_LEVEL));
    int fixed = (int)__ir_rint(256 * __ir_min(level, __tex_float(texture, HIGHEST_LEVEL)));
    bool blends = IS_REAL(T) && __tex_word(texture, BLENDS_LEVELS) && fixed & 255;
    int first = (blends ? fixed : fixed + 128) >> 8;
    float weight = (fixed & 255) * (1.0f / 256);
    __texel sum = {0, 0, 0, 0};
    for (int next = 0; next <= blends; next++) {
        __texel_image image = __tex_image(texture, FOR_SAMPLING, first + next);
        __texel texel = __tex_sample<COUNT_IN(T), AXES, IS_REAL(T)>(image, x, y, z, layer);
        sum = blends ? __tex_blend(sum, next ? weight : 1 - weight, texel) : texel;
    }
    return __tex_result<T>(sum);
}

// The level at which the longer of two steps is one texel long.
__device__ float __tex_level(cudaTextureObject_t texture, float3 step, float3 other_step) {
    __texel_image image = __tex_image(texture, FOR_SAMPLING);
    float length = norm3df(step.x * image.x.size, step.y * image.y.size, step.z * image.z.size);
    float other_length =
        norm3df(other_step.x * image.x.size, other_step.y * image.y.size, other_step.z * image.z.size);
    return log2f(__ir_max(length, other_length));
}

// ---- Cubemaps. A direction chooses one of six layers, and a place in it.

struct __texel_on_cube {
    float s, t;
    int face;
};

__device__ __texel_on_cube __tex_on_cube(cudaTextureObject_t texture, float x, float y, float z) {
    float along_x = __ir_abs(x), along_y = __ir_abs(y), along_z = __ir_abs(z);
    __texel_on_cube at = {z < 0 ? -x : x, -y, 4 + (z < 0)};
    if (along_y > along_z) at = {x, y < 0 ? -z : z, 2 + (y < 0)};
    if (along_x > along_y && along_x > along_z) at = {x < 0 ? z : -z, -y, x < 0};
    float major = __ir_max(along_x, __ir_max(along_y, along_z));
    bool is_normalised = __tex_word(texture, HAS_NORMALISED_COORDINATES);
    float half_side = is_normalised ? 0.5f : 0.5f * (int)__tex_word(texture, TEXELS + 1);
    return {(at.s / major + 1) * half_side, (at.t / major + 1) * half_side, at.face};
}

// ---- The texture functions. Each also has a form that stores its result through a pointer.

#define TEXTURE(name, ...)                                                          \
    template <class T> __device__ T name(cudaTextureObject_t texture, __VA_ARGS__); \
    template <class T, class... Rest>                                               \
    __device__ void name(T *result, cudaTextureObject_t texture, Rest... rest) {    \
        *result = name<T>(texture, rest...);                                        \
    }                                                                               \
    template <class T> __device__ T name(cudaTextureObject_t texture, __VA_ARGS__)

// Linear memory has no addressing and no filtering. Outside it, every channel is 0.
TEXTURE(tex1Dfetch, int x) {
    __texel_image image = __tex_image(texture, FOR_FETCHING);
    image.border = {0, 0, 0, 0};
    return __tex_result<T>(__tex_read<COUNT_IN(T)>(image, x < image.x.size ? x : -1, 0, 0));
}

TEXTURE(tex1D, float x) { return __tex_fetch<T, 1>(texture, x, 0, 0, 0); }
TEXTURE(tex2D, float x, float y) { return __tex_fetch<T, 2>(texture, x, y, 0, 0); }
TEXTURE(tex3D, float x, float y, float z) { return __tex_fetch<T, 3>(texture, x, y, z, 0); }
TEXTURE(tex1DLayered, float x, int layer) { return __tex_fetch<T, 1>(texture, x, 0, 0, layer); }
TEXTURE(tex2DLayered, float x, float y, int layer) { return __tex_fetch<T, 2>(texture, x, y, 0, layer); }
TEXTURE(texCubemapLayered, float x, float y, float z, int layer) {
    __texel_on_cube at = __tex_on_cube(texture, x, y, z);
    return __tex_fetch<T, 2>(texture, at.s, at.t, 0, 6 * layer + at.face);
}
TEXTURE(texCubemap, float x, float y, float z) { return texCubemapLayered<T>(texture, x, y, z, 0); }

TEXTURE(tex1DLod, float x, float level) { return __tex_fetch_level<T, 1>(texture, x, 0, 0, 0, level); }
TEXTURE(tex2DLod, float x, float y, float level) {
    return __tex_fetch_level<T, 2>(texture, x, y, 0, 0, level);
}
TEXTURE(tex3DLod, float x, float y, float z, float level) {
    return __tex_fetch_level<T, 3>(texture, x, y, z, 0, level);
}
TEXTURE(tex1DLayeredLod, float x, int layer, float level) {
    return __tex_fetch_level<T, 1>(texture, x, 0, 0, layer, level);
}
TEXTURE(tex2DLayeredLod, float x, float y, int layer, float level) {
    return __tex_fetch_level<T, 2>(texture, x, y, 0, layer, level);
}
TEXTURE(texCubemapLayeredLod, float x, float y, float z, int layer, float level) {
    __texel_on_cube at = __tex_on_cube(texture, x, y, z);
    return __tex_fetch_level<T, 2>(texture, at.s, at.t, 0, 6 * layer + at.face, level);
}
TEXTURE(texCubemapLod, float x, float y, float z, float level) {
    return texCubemapLayeredLod<T>(texture, x, y, z, 0, level);
}

TEXTURE(tex1DLayeredGrad, float x, int layer, float dx, float dy) {
    return tex1DLayeredLod<T>(texture, x, layer, __tex_level(texture, {dx, 0, 0}, {dy, 0, 0}));
}
TEXTURE(tex2DLayeredGrad, float x, float y, int layer, float2 dx, float2 dy) {
    return tex2DLayeredLod<T>(texture, x, y, layer, __tex_level(texture, {dx.x, dx.y, 0}, {dy.x, dy.y, 0}));
}
TEXTURE(tex1DGrad, float x, float dx, float dy) { return tex1DLayeredGrad<T>(texture, x, 0, dx, dy); }
TEXTURE(tex2DGrad, float x, float y, float2 dx, float2 dy) {
    return tex2DLayeredGrad<T>(texture, x, y, 0, dx, dy);
}
TEXTURE(tex3DGrad, float x, float y, float z, float4 dx, float4 dy) {
    return tex3DLod<T>(texture, x, y, z, __tex_level(texture, {dx.x, dx.y, dx.z}, {dy.x, dy.y, dy.z}));
}

__device__ unsigned __tex_gathered(const __texel_image &image, int x, int y, int channel) {
    __texel border = image.border;
    if ((x | y) < 0)
        return channel == 0 ? border.x : channel == 1 ? border.y : channel == 2 ? border.z : border.w;
    return __tex_channel(image, y * image.pitch + x, channel & 3);
}

// One channel of each of the four texels that filtering would blend.
template <class T> __device__ T tex2Dgather(cudaTextureObject_t texture, float x, float y, int channel = 0) {
    __texel_image image = __tex_image(texture, FOR_SAMPLING);
    __texel_pair i = __tex_around(__tex_scaled(x, image.x, image.has_normalised_coordinates), image.x);
    __texel_pair j = __tex_around(__tex_scaled(y, image.y, image.has_normalised_coordinates), image.y);
    return __tex_result<T>(
        {__tex_gathered(image, i.low, j.high, channel), __tex_gathered(image, i.high, j.high, channel),
         __tex_gathered(image, i.high, j.low, channel), __tex_gathered(image, i.low, j.low, channel)});
}

template <class T>
__device__ void tex2Dgather(T *result, cudaTextureObject_t texture, float x, float y, int channel = 0) {
    *result = tex2Dgather<T>(texture, x, y, channel);
}

// ---- Surfaces. Their x counts bytes.

// Gives false for an access that is to be left out.
template <class T>
__device__ bool __tex_locate(T *&place, cudaSurfaceObject_t surface, int x, int y, int z,
                             cudaSurfaceBoundaryMode mode) {
    __texel_image image = __tex_image(surface, FOR_SURFACE);
    int texel_bytes = image.channels * image.channel_bytes,
        last_x = image.x.size * texel_bytes - (int)sizeof(T);
    if (x & ((int)sizeof(T) - 1))
        __ir_trap("a surface's x counts bytes, and must be a multiple of the value's size");
    bool is_inside = (x | y | z) >= 0 & x <= last_x & y < image.y.size & z < image.z.size;
    if (!is_inside && mode == cudaBoundaryModeTrap)
        __ir_trap("this is outside the surface; its x counts bytes, and cudaBoundaryModeTrap is the default");
    if (mode == cudaBoundaryModeClamp) {
        x = __tex_clamped(x, last_x + 1);
        y = __tex_clamped(y, image.y.size);
        z = __tex_clamped(z, image.z.size);
    }
    long row = (long)z * image.y.size + y;
    place = (T *)(image.texels + row * (image.pitch * texel_bytes) + x);
    return is_inside || mode != cudaBoundaryModeZero;
}

#define MODE cudaSurfaceBoundaryMode mode = cudaBoundaryModeTrap
#define SURFACE(name, y_is, z_is, ...)                                                           \
    template <class T> __device__ T name##read(cudaSurfaceObject_t surface, __VA_ARGS__, MODE) { \
        T *place;                                                                                \
        return __tex_locate(place, surface, x, y_is, z_is, mode) ? *place : T();                 \
    }                                                                                            \
    template <class T>                                                                           \
    __device__ void name##read(T *result, cudaSurfaceObject_t surface, __VA_ARGS__, MODE) {      \
        T *place;                                                                                \
        *result = __tex_locate(place, surface, x, y_is, z_is, mode) ? *place : T();              \
    }                                                                                            \
    template <class T>                                                                           \
    __device__ void name##write(T value, cudaSurfaceObject_t surface, __VA_ARGS__, MODE) {       \
        T *place;                                                                                \
        if (__tex_locate(place, surface, x, y_is, z_is, mode)) *place = value;                   \
    }

SURFACE(surf1D, 0, 0, int x)
SURFACE(surf2D, y, 0, int x, int y)
SURFACE(surf3D, y, z, int x, int y, int z)
SURFACE(surf1DLayered, layer, 0, int x, int layer)
SURFACE(surf2DLayered, y, layer, int x, int y, int layer)
SURFACE(surfCubemap, y, face, int x, int y, int face)
SURFACE(surfCubemapLayered, y, layer_and_face, int x, int y, int layer_and_face)
