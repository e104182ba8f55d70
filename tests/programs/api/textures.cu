// The host's side of textures. `tests/library/test_textures.py` has addressing and filtering.
__global__ void in_volume(float *out, cudaTextureObject_t t) { *out = tex3D<float>(t, 1.5f, 1.5f, 1.0f); }
__global__ void in_layer(float *out, cudaTextureObject_t t) { *out = tex1DLayered<float>(t, 2.5f, 3); }
__global__ void in_plane(float *out, cudaTextureObject_t t) { *out = tex2D<float>(t, 2.5f, 1.5f); }
__global__ void at_level(float *out, cudaTextureObject_t t, float level) { *out = tex2DLod<float>(t, 0.5f, 0.5f, level); }
__global__ void by_steps(float *out, cudaTextureObject_t t) { *out = tex2DGrad<float>(t, 0.5f, 0.5f, {0.5f, 0}, {0, 0.1f}); }
__global__ void paint(cudaSurfaceObject_t s, float value) { surf2Dwrite(value, s, 4 * threadIdx.x, threadIdx.y); }

cudaChannelFormatDesc floats = cudaCreateChannelDesc<float>();
float numbers[24], *out;

cudaResourceDesc resource_of(cudaArray_t array) {
    cudaResourceDesc resource = {cudaResourceTypeArray};
    resource.res.array.array = array;
    return resource;
}

cudaTextureObject_t filtered(cudaResourceDesc resource, cudaTextureDesc how = {}) {
    cudaTextureObject_t texture = 0;
    how.filterMode = cudaFilterModeLinear;
    cudaCreateTextureObject(&texture, &resource, &how, nullptr);
    return texture;
}

cudaError_t fill(cudaArray_t array, cudaExtent extent) {
    cudaMemcpy3DParms copy = {};
    copy.srcPtr = make_cudaPitchedPtr(numbers, extent.width * sizeof(float), extent.width, extent.height);
    copy.dstArray = array, copy.extent = extent, copy.kind = cudaMemcpyHostToDevice;
    return cudaMemcpy3D(&copy);
}

void arrays() {
    cudaArray_t volume, layers, plane, other;
    OK(cudaMalloc3DArray(&volume, &floats, make_cudaExtent(4, 3, 2)));
    OK(fill(volume, {4, 3, 2}));
    in_volume<<<1, 1>>>(out, filtered(resource_of(volume)));
    CHECK(fetch(out) == (5 + 17) / 2);
    GIVES(cudaErrorInvalidValue, fill(volume, {16, 3, 2}));
    OK(cudaMalloc3DArray(&layers, &floats, make_cudaExtent(4, 0, 6), cudaArrayLayered));
    OK(fill(layers, {4, 1, 6}));
    in_layer<<<1, 1>>>(out, filtered(resource_of(layers)));
    CHECK(fetch(out) == 14);

    float back[4] = {};
    cudaMallocArray(&plane, &floats, 6, 4), cudaMallocArray(&other, &floats, 2, 2);
    OK(cudaMemcpyToArray(plane, 0, 0, numbers, sizeof numbers, cudaMemcpyHostToDevice));
    OK(cudaMemcpy2DArrayToArray(other, 0, 0, plane, 4, 2, 8, 2));
    OK(cudaMemcpy2DFromArray(back, 8, other, 0, 0, 8, 2, cudaMemcpyDeviceToHost));
    CHECK(back[0] == 13 && back[1] == 14 && back[2] == 19 && back[3] == 20);
    GIVES(cudaErrorInvalidValue, cudaMemcpy2DToArray(other, 4, 0, numbers, 8, 8, 2, cudaMemcpyHostToDevice));
    OK(cudaFreeArray(other));
    GIVES(cudaErrorInvalidResourceHandle, cudaMemcpyToArray(other, 0, 0, numbers, 4, cudaMemcpyHostToDevice));
    GIVES(cudaErrorInvalidValue, cudaMalloc3DArray(&other, &floats, make_cudaExtent(4, 3, 6), cudaArrayCubemap));
    cudaChannelFormatDesc three = cudaCreateChannelDesc<float3>(), pairs = cudaCreateChannelDesc<ushort2>();
    GIVES(cudaErrorInvalidChannelDescriptor, cudaMallocArray(&other, &three, 4));
    CHECK(pairs.x == 16 && pairs.y == 16 && pairs.z == 0 && pairs.f == cudaChannelFormatKindUnsigned);
}

void pitched_memory() {
    cudaResourceDesc resource = {cudaResourceTypePitch2D};
    auto &rows = resource.res.pitch2D;
    rows = {nullptr, floats, 6, 4};
    cudaMallocPitch(&rows.devPtr, &rows.pitchInBytes, 24, 4);
    cudaMemcpy2D(rows.devPtr, rows.pitchInBytes, numbers, 24, 24, 4, cudaMemcpyHostToDevice);
    cudaTextureObject_t texture = filtered(resource);
    in_plane<<<1, 1>>>(out, texture);
    CHECK(fetch(out) == 8);

    cudaTextureDesc how;
    CHECK(cudaGetTextureObjectTextureDesc(&how, texture) == cudaSuccess && how.filterMode == cudaFilterModeLinear);
    OK(cudaDestroyTextureObject(texture));
    GIVES(cudaErrorInvalidValue, cudaDestroyTextureObject(texture));
    rows.desc = cudaCreateChannelDesc<int>();
    GIVES(cudaErrorInvalidFilterSetting, cudaCreateTextureObject(&texture, &resource, &how, nullptr));
    rows.desc = floats, how.readMode = cudaReadModeNormalizedFloat;
    GIVES(cudaErrorInvalidNormSetting, cudaCreateTextureObject(&texture, &resource, &how, nullptr));
    rows.pitchInBytes = 24, how = {};
    GIVES(cudaErrorInvalidValue, cudaCreateTextureObject(&texture, &resource, &how, nullptr));
}

void mipmaps() {
    cudaResourceDesc resource = {cudaResourceTypeMipmappedArray};
    cudaArray_t array;
    OK(cudaMallocMipmappedArray(&resource.res.mipmap.mipmap, &floats, make_cudaExtent(4, 4, 0), 9));
    for (int level = 0; level < 3; level++) {
        cudaSurfaceObject_t surface;
        cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, level);
        cudaResourceDesc one = resource_of(array);
        cudaCreateSurfaceObject(&surface, &one);
        paint<<<1, dim3(4 >> level, 4 >> level)>>>(surface, 100 * level);
    }
    GIVES(cudaErrorInvalidValue, cudaGetMipmappedArrayLevel(&array, resource.res.mipmap.mipmap, 3));
    cudaTextureDesc how = {};
    how.normalizedCoords = 1, how.maxMipmapLevelClamp = 8;
    cudaTextureObject_t nearest = filtered(resource, how);
    how.mipmapFilterMode = cudaFilterModeLinear;
    cudaTextureObject_t blended = filtered(resource, how);
    auto at = [](cudaTextureObject_t texture, float level) {
        at_level<<<1, 1>>>(out, texture, level);
        return fetch(out);
    };
    CHECK(at(nearest, 0.75f) == 100 && at(blended, 1.25f) == 125 && at(blended, 7) == 200 && at(blended, -1) == 0);
    by_steps<<<1, 1>>>(out, blended);
    CHECK(fetch(out) == 100);
    OK(cudaFreeMipmappedArray(resource.res.mipmap.mipmap));
}

int main() {
    for (int i = 0; i < 24; i++) numbers[i] = i;
    cudaMalloc(&out, sizeof(float));
    arrays(), pitched_memory(), mipmaps();
}
