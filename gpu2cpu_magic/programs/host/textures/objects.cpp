// Texture and surface objects. A handle is the address of a descriptor in constant memory: see
// `runtime/textures.py`.
#include "textures.h"

namespace {

using layout::Descriptor;
using layout::Use;

// What an object was made from.
struct Recipe {
    bool is_surface;
    cudaResourceDesc resource;
    cudaTextureDesc how;
};
auto &recipes = *new std::map<Address, Recipe>;

// One level of a texture, in the order of its words in a descriptor.
struct Image {
    Word texels, width, height, depth, pitch;
};

struct Images {
    cudaChannelFormatDesc format;
    std::vector<Image> levels;
};

Word bits_of(float number) {
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

// Layers lie along the first axis that has no coordinate.
Image image_of(cudaArray_t handle) {
    const cudaArray &array = arrays[handle];
    Word width = array.extent.width, rows = array.rows(), slices = array.slices();
    if (!array.extent.height) std::swap(rows, slices);
    return {Word(array.start), width, rows, slices, width};
}

// The guards see to it that a fetch stays inside the allocation.
void check_memory(const void *pointer) {
    const Allocation *owner = owner_of(pointer);
    if (!owner) invalid("host-pointer", "needs device memory as its resource");
    if (owner->is_freed) invalid("use-after-free", "has freed memory as its resource", owner->history());
}

Images images_of(const cudaResourceDesc &resource) {
    auto texel_bytes = [](const cudaChannelFormatDesc &format) { return channels_in(format) * format.x / 8; };
    switch (resource.resType) {
    case cudaResourceTypeArray:
        return {arrays[resource.res.array.array].format, {image_of(resource.res.array.array)}};
    case cudaResourceTypeMipmappedArray: {
        Images images;
        for (cudaArray_t level : mipmaps[resource.res.mipmap.mipmap].levels) {
            images.levels.push_back(image_of(level));
            images.format = level->format;
        }
        return images;
    }
    case cudaResourceTypeLinear: {
        auto [pointer, channels, bytes] = resource.res.linear;
        check_memory(pointer);
        Word width = bytes / texel_bytes(channels);
        return {channels, {{Word(pointer), width, 1, 1, width}}};
    }
    case cudaResourceTypePitch2D: {
        auto [pointer, channels, width, height, pitch] = resource.res.pitch2D;
        check_memory(pointer);
        if (pitch % TEXTURE_PITCH_ALIGNMENT || pitch / texel_bytes(channels) < width)
            invalid("launch", format("was given a pitch of %zu bytes, for rows of %zu texels", pitch, width),
                    "a pitch must hold a row, and be a multiple of 32 bytes, as cudaMallocPitch's is");
        if (std::max(width, height) > LONGEST_TEXTURE_1D)
            invalid("limit", "was given too wide or too high a resource");
        return {channels,
                {{Word(pointer), Word(width), Word(height), 1, Word(pitch / texel_bytes(channels))}}};
    }
    }
    invalid("launch", "was given no valid resType");
}

void describe_sampling(const cudaTextureDesc &how, const Images &images, std::vector<Word> &words) {
    bool is_real = images.format.f == cudaChannelFormatKindFloat, wants_normalised = how.readMode;
    bool reads_normalised = wants_normalised && images.format.x < 32,
         is_sampled = words[Descriptor::USES] & Use::SAMPLING;
    if (wants_normalised && is_real)
        refuse(cudaErrorInvalidNormSetting, "launch", "cannot use cudaReadModeNormalizedFloat on floats",
               "use cudaReadModeElementType");
    if (is_sampled && how.filterMode && !is_real && !reads_normalised)
        refuse(cudaErrorInvalidFilterSetting, "launch", "cannot use cudaFilterModeLinear on integers",
               "integers of 8 or 16 bits can be filtered with cudaReadModeNormalizedFloat");
    if (how.sRGB || (how.seamlessCubemap && how.filterMode))
        refuse(cudaErrorNotSupported, "unsupported",
               "asks for sRGB or a seamless cubemap, which are not supported");
    words[Descriptor::READS_NORMALISED] = reads_normalised;
    words[Descriptor::HAS_NORMALISED_COORDINATES] = how.normalizedCoords != 0;
    words[Descriptor::IS_FILTERED] = how.filterMode != cudaFilterModePoint;
    for (int axis = 0; axis < 3; axis++) {
        bool needs_normalised = how.addressMode[axis] != cudaAddressModeBorder;
        bool is_clamped = needs_normalised && !how.normalizedCoords;
        words[Descriptor::ADDRESS_MODES + axis] = is_clamped ? cudaAddressModeClamp : how.addressMode[axis];
    }
    for (int channel = 0; channel < 4; channel++)
        words[Descriptor::BORDER_COLOUR + channel] = bits_of(how.borderColor[channel]);

    auto among_levels = [&](float level) {
        return level > 0 ? std::min(level, images.levels.size() - 1.0f) : 0;
    };
    words[Descriptor::BLENDS_LEVELS] = how.mipmapFilterMode != cudaFilterModePoint;
    words[Descriptor::LEVEL_BIAS] = bits_of(how.mipmapLevelBias);
    words[Descriptor::LOWEST_LEVEL] = bits_of(among_levels(how.minMipmapLevelClamp));
    words[Descriptor::HIGHEST_LEVEL] = bits_of(among_levels(how.maxMipmapLevelClamp));
}

Address new_object(const Recipe &recipe, int use) {
    Images images = images_of(recipe.resource);
    const Image &largest = images.levels[0];
    int channels = channels_in(images.format);
    long double numbers = 1.0L * largest.pitch * largest.height * largest.depth * channels;
    if (!largest.width || !numbers || numbers > INT_MAX)
        invalid("limit",
                format("was given a resource of %.0Lf numbers, but takes 1 to %d", numbers, INT_MAX));

    std::vector<Word> words(Descriptor::LEVELS);
    words[Descriptor::USES] = layout::DESCRIPTOR_MARK | use;
    words[Descriptor::CHANNELS] = channels;
    words[Descriptor::CHANNEL_BYTES] = images.format.x / 8;
    words[Descriptor::KIND] = images.format.f;
    if (!recipe.is_surface) describe_sampling(recipe.how, images, words);
    for (auto [texels, width, height, depth, pitch] : images.levels)
        words.insert(words.end(), {texels, width, height, depth, pitch});

    Allocation &memory = allocate(words.size() * sizeof(Word), Space::CONSTANT);
    has_descriptors = memory.is_descriptor = true;
    memcpy(readable((void *)memory.start), words.data(), memory.size);
    note_written(readable((void *)memory.start), memory.size);
    recipes[memory.start] = recipe;
    return memory.start;
}

const Recipe &recipe_of(Address object, bool is_surface) {
    auto found = recipes.find(object);
    if (found == recipes.end() || found->second.is_surface != is_surface || !live_owner_of((void *)object))
        invalid(nullptr, format("was given a %s object that was never created, or has been destroyed",
                                is_surface ? "surface" : "texture"));
    return found->second;
}

void destroy_object(Address object, bool is_surface) {
    if (!object) return;
    recipe_of(object, is_surface);
    recipes.erase(object);
    release(*owner_of((void *)object));
}

}

cudaError_t cudaCreateTextureObject(cudaTextureObject_t *texture, const cudaResourceDesc *resource,
                                    const cudaTextureDesc *how, const void *view) {
    return api([&] {
        if (view)
            refuse(cudaErrorNotSupported, "unsupported", "was given a resource view, which is not supported");
        int use = out(resource).resType == cudaResourceTypeLinear ? Use::FETCHING : Use::SAMPLING;
        out(texture) = new_object({false, *resource, out(how)}, use);
    });
}

cudaError_t cudaCreateSurfaceObject(cudaSurfaceObject_t *surface, const cudaResourceDesc *resource) {
    return api([&] {
        if (out(resource).resType != cudaResourceTypeArray)
            invalid("launch", "needs a CUDA array as its resource");
        out(surface) = new_object({true, *resource}, Use::SURFACE);
    });
}

cudaError_t cudaDestroyTextureObject(cudaTextureObject_t texture) {
    return api([&] { destroy_object(texture, false); });
}

cudaError_t cudaDestroySurfaceObject(cudaSurfaceObject_t surface) {
    return api([&] { destroy_object(surface, true); });
}

cudaError_t cudaGetTextureObjectResourceDesc(cudaResourceDesc *resource, cudaTextureObject_t texture) {
    return api([&] { out(resource) = recipe_of(texture, false).resource; });
}

cudaError_t cudaGetTextureObjectTextureDesc(cudaTextureDesc *how, cudaTextureObject_t texture) {
    return api([&] { out(how) = recipe_of(texture, false).how; });
}

cudaError_t cudaGetSurfaceObjectResourceDesc(cudaResourceDesc *resource, cudaSurfaceObject_t surface) {
    return api([&] { out(resource) = recipe_of(surface, true).resource; });
}
