// CUDA arrays, and the copies to and from them.
#include "textures.h"

int gpu2cpu::channels_in(const cudaChannelFormatDesc &given) {
    int bits = given.x, count = 1 + !!given.y + !!given.z + !!given.w;
    cudaChannelFormatDesc regular = channels(count, bits, given.f);
    bool is_regular = given.y == regular.y && given.z == regular.z && given.w == regular.w;
    bool has_size = bits == 16 || bits == 32 || (bits == 8 && given.f != cudaChannelFormatKindFloat);
    if (!is_regular || !has_size || count == 3 || unsigned(given.f) > cudaChannelFormatKindFloat)
        refuse(cudaErrorInvalidChannelDescriptor, "launch",
               format("was given channels of %d, %d, %d and %d bits", given.x, given.y, given.z, given.w),
               "a texture has 1, 2 or 4 channels of one size: 8, 16 or 32 bits; for a double, use an int2");
    return count;
}

namespace {

void check_extent(cudaExtent extent, unsigned flags) {
    auto [width, height, depth] = extent;
    bool is_layered = flags & cudaArrayLayered,
         is_volume = depth && !(flags & (cudaArrayLayered | cudaArrayCubemap));
    size_t longest = is_volume ? LONGEST_TEXTURE_3D : LONGEST_TEXTURE_1D;
    if (!width || (is_volume && !height) || (is_layered && !depth))
        invalid("launch",
                format("was given an extent of %zu x %zu x %zu, with a 0 too early", width, height, depth));
    if (std::max({width, height, depth}) > longest)
        invalid("limit", format("was given an extent of %zu x %zu x %zu, but the most is %zu along an axis",
                                width, height, depth, longest));
    if (flags & cudaArrayCubemap && (width != height || depth % 6 || !depth || (depth > 6 && !is_layered)))
        invalid("launch", "needs square faces for a cubemap, and a depth of 6 for each of its layers");
}

cudaArray_t new_array(const cudaChannelFormatDesc &format, cudaExtent extent, unsigned flags) {
    channels_in(format);
    check_extent(extent, flags);
    cudaArray array = {format, extent, flags};
    Allocation &memory = allocate(array.row_bytes() * array.rows() * array.slices(), Space::DEVICE);
    memory.is_array = true;
    array.start = memory.start;
    return arrays.make(array);
}

void free_array(cudaArray_t array) {
    wait_for_device();
    release(*owner_of((void *)arrays[array].start));
    arrays.destroy(array);
}

// An older kind of copy takes a count of bytes, which may run on into later rows.
Side line_in(cudaArray_const_t array, size_t x, size_t y) {
    return {side_in(array, {x, y, 0}, {0, 1, 1}).start};
}

// A copy's two sides are found under the API's lock, as either may be refused.
template <class Sides>
cudaError_t copy_rows(size_t width, size_t height, cudaMemcpyKind kind, cudaStream_t stream, Form form,
                      Sides sides) {
    cudaError_t result = api([&] {
        cudaExtent box = {width, height, 1};
        auto [to, from] = sides(box);
        copy(to, from, box, kind, stream, form);
    });
    return form == Form::PLAIN ? blocking(result) : result;
}

}

cudaChannelFormatDesc cudaCreateChannelDesc(int x, int y, int z, int w, cudaChannelFormatKind kind) {
    return {x, y, z, w, kind};
}

cudaError_t cudaMalloc3DArray(cudaArray_t *array, const cudaChannelFormatDesc *format, cudaExtent extent,
                              unsigned flags) {
    return api([&] { out(array) = new_array(out(format), extent, flags); });
}

cudaError_t cudaMallocArray(cudaArray_t *array, const cudaChannelFormatDesc *format, size_t width,
                            size_t height, unsigned flags) {
    return cudaMalloc3DArray(array, format, {width, height, 0}, flags);
}

cudaError_t cudaFreeArray(cudaArray_t array) {
    return api([&] {
        if (array && arrays[array].is_level) invalid(nullptr, "cannot free one level of a mipmapped array");
        if (array) free_array(array);
    });
}

cudaError_t cudaArrayGetInfo(cudaChannelFormatDesc *format, cudaExtent *extent, unsigned *flags,
                             cudaArray_t array) {
    return api([&] {
        arrays.check(array);
        if (format) *format = array->format;
        if (extent) *extent = array->extent;
        if (flags) *flags = array->flags;
    });
}

cudaError_t cudaGetChannelDesc(cudaChannelFormatDesc *format, cudaArray_const_t array) {
    return api([&] { out(format) = arrays[const_cast<cudaArray_t>(array)].format; });
}

// ---- Mipmaps. Each level is half as long as the last along every axis, but has all the layers.

cudaError_t cudaMallocMipmappedArray(cudaMipmappedArray_t *mipmap, const cudaChannelFormatDesc *format,
                                     cudaExtent extent, unsigned levels, unsigned flags) {
    return api([&] {
        bool has_layers = flags & (cudaArrayLayered | cudaArrayCubemap);
        auto halve = [](size_t &length) { length = length > 1 ? length / 2 : length; };
        cudaMipmappedArray made;
        while (true) {
            made.levels.emplace_back(new_array(out(format), extent, flags))->is_level = true;
            size_t longest = std::max({extent.width, extent.height, has_layers ? 0 : extent.depth});
            if (made.levels.size() >= levels || longest == 1) break;
            halve(extent.width), halve(extent.height);
            if (!has_layers) halve(extent.depth);
        }
        out(mipmap) = mipmaps.make(made);
    });
}

cudaError_t cudaGetMipmappedArrayLevel(cudaArray_t *array, cudaMipmappedArray_const_t mipmap,
                                       unsigned level) {
    return api([&] {
        auto &levels = mipmaps[const_cast<cudaMipmappedArray_t>(mipmap)].levels;
        if (level >= levels.size())
            invalid("out-of-bounds", format("asks for level %u of %zu", level, levels.size()));
        out(array) = levels[level];
    });
}

cudaError_t cudaFreeMipmappedArray(cudaMipmappedArray_t mipmap) {
    return api([&] {
        if (!mipmap) return;
        for (cudaArray_t level : mipmaps[mipmap].levels) free_array(level);
        mipmaps.destroy(mipmap);
    });
}

// ---- Copies

#define SIDES(to, from) [&](cudaExtent box) { return std::pair<Side, Side>(to, from); }
#define WITH_ASYNC(name, width, height, to, from, ...)                               \
    cudaError_t name(__VA_ARGS__, cudaMemcpyKind kind) {                             \
        return copy_rows(width, height, kind, 0, Form::PLAIN, SIDES(to, from));      \
    }                                                                                \
    cudaError_t name##Async(__VA_ARGS__, cudaMemcpyKind kind, cudaStream_t stream) { \
        return copy_rows(width, height, kind, stream, Form::ASYNC, SIDES(to, from)); \
    }

WITH_ASYNC(cudaMemcpy2DToArray, width, height, side_in(to, {x, y, 0}, box), (Side{from, pitch}),
           cudaArray_t to, size_t x, size_t y, const void *from, size_t pitch, size_t width, size_t height)
WITH_ASYNC(cudaMemcpy2DFromArray, width, height, (Side{to, pitch}), side_in(from, {x, y, 0}, box), void *to,
           size_t pitch, cudaArray_const_t from, size_t x, size_t y, size_t width, size_t height)
WITH_ASYNC(cudaMemcpyToArray, bytes, 1, line_in(to, x, y), Side{from}, cudaArray_t to, size_t x, size_t y,
           const void *from, size_t bytes)
WITH_ASYNC(cudaMemcpyFromArray, bytes, 1, Side{to}, line_in(from, x, y), void *to, cudaArray_const_t from,
           size_t x, size_t y, size_t bytes)

cudaError_t cudaMemcpy2DArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                     size_t from_x, size_t from_y, size_t width, size_t height,
                                     cudaMemcpyKind kind) {
    auto sides = SIDES(side_in(to, {to_x, to_y, 0}, box), side_in(from, {from_x, from_y, 0}, box));
    return copy_rows(width, height, kind, 0, Form::PLAIN, sides);
}

cudaError_t cudaMemcpyArrayToArray(cudaArray_t to, size_t to_x, size_t to_y, cudaArray_const_t from,
                                   size_t from_x, size_t from_y, size_t bytes, cudaMemcpyKind kind) {
    auto sides = SIDES(line_in(to, to_x, to_y), line_in(from, from_x, from_y));
    return copy_rows(bytes, 1, kind, 0, Form::PLAIN, sides);
}
