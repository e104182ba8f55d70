// Copies and memsets. Each is a box of rows and slices, of which a plain copy has one of each.
#include "copies.h"
#include "races/races.h"

namespace {

// Where a copy's direction says that one of its sides is.
enum class Said { HOST, DEVICE, NOTHING };

bool is_empty(cudaExtent box) { return !box.width || !box.height || !box.depth; }

template <class Visit> void for_each_row(cudaExtent box, Visit visit) {
    for (size_t z = 0; z < box.depth; z++)
        for (size_t y = 0; y < box.height; y++) visit(y, z);
}

Side side_of(cudaPitchedPtr memory, cudaPos at = {}) {
    size_t slice = memory.pitch * memory.ysize;
    return {(char *)memory.ptr + at.x + at.y * memory.pitch + at.z * slice, memory.pitch, slice};
}

// Why a copy of `reach` bytes does not fit.
std::string explain_size(const Allocation &owner, long double reach) {
    for (int element : {2, 4, 8, 12, 16})
        if (reach == 1.0L * element * owner.size && !owner.is_variable)
            return owner.history() + format("; if %zu counts its elements, multiply it by their sizeof", owner.size);
    return owner.history();
}

// Checks the "source" or the "destination", and gives its allocation, or null for pageable memory.
Allocation *check(Side side, cudaExtent box, Said said, const std::string &role) {
    if (box.height * box.depth > 1 && box.width > side.row_pitch)
        refuse(cudaErrorInvalidPitchValue, "out-of-bounds",
               format("has rows of %zu bytes, but its %s's pitch is %zu", box.width, role.c_str(),
                      side.row_pitch));
    if (!side.start) invalid("host-pointer", "has a null pointer as its " + role);
    Allocation *owner = owner_of(side.start);
    if (!owner && is_hidden(side.start))
        invalid("out-of-bounds", "has a " + role + " that is outside every device allocation");
    if (!owner && said == Said::DEVICE)
        invalid("host-pointer", "needs device memory as its " + role + ", but got a host pointer",
                "the destination comes first; a __device__ variable needs cudaMemcpyToSymbol or "
                "cudaMemcpyFromSymbol");
    if (!owner) return nullptr;
    refuse_device_heap(owner, "has as its " + role);
    if (owner->is_freed) invalid("use-after-free", "has freed memory as its " + role, owner->history());
    size_t offset = (Address)side.start - owner->start;
    long double reach =
        (box.depth - 1.0L) * side.slice_pitch + (box.height - 1.0L) * side.row_pitch + box.width;
    if (reach > owner->size - offset && owner->space != Space::REGISTERED)
        invalid("out-of-bounds",
                format("%s %.0Lf bytes%s, but %s has %zu", role == "source" ? "reads" : "writes", reach,
                       offset ? format(" from byte %zu", offset).c_str() : "", owner->name().c_str(),
                       owner->size),
                explain_size(*owner, reach));
    return owner;
}

// CUDA cannot see this mistake, so the call succeeds. What is outside the array is left out of the copy.
size_t width_within(Side side, size_t width, bool is_written) {
    if (width <= side.room || owner_of(side.start)) return width;
    std::string message = format("%s %zu bytes, but the host's array has room for %zu",
                                 is_written ? "writes" : "reads", width, side.room);
    if (is_written) blame("out-of-bounds", message);
    else warn("out-of-bounds", message);
    return side.room;
}

// Shares a long copy out, as one core cannot use all the memory's speed, nor take page faults as fast.
void move_bytes(char *to, const char *from, size_t size) {
    constexpr size_t PIECE = 2 << 20;
    if (size < 2 * PIECE || (to < from + size && from < to + size)) return (void)memmove(to, from, size);
    to[0] = from[0], to[size - 1] = from[size - 1];  // Too short an array fails on the caller's thread.
    share_out((size + PIECE - 1) / PIECE, [&](Word piece) {
        size_t at = piece * PIECE;
        memcpy(to + at, from + at, std::min(PIECE, size - at));
    });
}

// ---- Order

bool is_on_host(const Allocation *owner) {
    return !owner || owner->space == Space::PINNED || owner->space == Space::REGISTERED;
}

// Whether a copy has finished when its call returns, by the "API synchronization behavior" of CUDA's manual. A plain
// copy from pageable memory may still have its last piece on the way. So many programs ignore this that we do too.
bool is_synchronous(const Allocation *to, const Allocation *from, Form form) {
    if (form == Form::PLAIN) return !(to && to->is_hidden() && from && from->is_hidden());
    return !to || (is_on_host(to) && is_on_host(from));
}

// `is_exposed` is whether the host could touch its memory before it has finished.
void note_transfer(Side to, Side from, cudaExtent box, bool is_exposed) {
    if (!bridge.checks && !(is_exposed && is_sampled())) return;
    Footprint footprint;
    for_each_row(box, [&](size_t y, size_t z) {
        footprint.add(WRITE, to.row(y, z), box.width);
        if (from.start) footprint.add(READ, from.row(y, z), box.width);
    });
    note_work(std::move(footprint));
}

// Remembers how far an allocation has been filled, to explain a read of what is left.
void note_filling(Allocation *owner, Side to, cudaExtent box) {
    if (!bridge.checks || !owner || Address(to.start) != owner->start) return;
    size_t bytes = box.width * box.height * box.depth;
    if (bytes > owner->filled_bytes) owner->filled_bytes = bytes, owner->filled = current_site();
}

}

namespace gpu2cpu {

// ---- The work

cudaMemcpy3DParms parameters_of(Side to, Side from, cudaExtent box, cudaMemcpyKind kind) {
    auto pitched = [&](Side side) {
        size_t rows = side.slice_pitch && side.row_pitch ? side.slice_pitch / side.row_pitch : box.height;
        return cudaPitchedPtr{(void *)side.start, side.row_pitch, box.width, rows};
    };
    return {nullptr, {}, pitched(from), nullptr, {}, pitched(to), box, kind};
}

void copy(Side to, Side from, cudaExtent box, cudaMemcpyKind kind, cudaStream_t stream, Form form) {
    if (unsigned(kind) > cudaMemcpyDefault)
        refuse(cudaErrorInvalidMemcpyDirection, "launch", "has no valid direction");
    if (is_empty(box)) return;
    auto said = [&](cudaMemcpyKind across) {
        if (kind == cudaMemcpyDefault) return Said::NOTHING;
        return kind == across || kind == cudaMemcpyDeviceToDevice ? Said::DEVICE : Said::HOST;
    };
    Said target = said(cudaMemcpyHostToDevice), origin = said(cudaMemcpyDeviceToHost);
    if (target != origin && is_hidden(to.start) == (target == Said::HOST) &&
        is_hidden(from.start) == (origin == Said::HOST) && to.start && from.start &&
        !owner_of(target == Said::DEVICE ? to.start : from.start))
        invalid("host-pointer",
                target == Said::DEVICE ? "says host to device, but its pointers go from device to host"
                                       : "says device to host, but its pointers go from host to device",
                "the destination comes first; swap the pointers, or change the direction");
    Allocation *destination = check(to, box, target, "destination"), *source = check(from, box, origin, "source");
    if ((target == Said::HOST && is_hidden(to.start)) || (origin == Said::HOST && is_hidden(from.start)))
        warn("device-pointer", "has a device pointer where its direction says host",
             "CUDA leaves the result undefined");
    size_t width = std::min(width_within(to, box.width, true), width_within(from, box.width, false));
    bool is_waited_for = is_synchronous(destination, source, form);
    bool is_exposed = !is_waited_for && (!destination->is_hidden() || (source && !source->is_hidden()));
    note_filling(destination, to, box);
    auto work = [=] {
        Gaps gaps;
        is_copying = true;
        for_each_row(box, [&](size_t y, size_t z) {
            move_bytes(to.row(y, z), from.row(y, z), width);
            note_copied(to.row(y, z), from.row(y, z), width, gaps);
        });
        is_copying = false;
        report_gaps(gaps, from.start, width * box.height * box.depth);
        note_transfer(to, from, {width, box.height, box.depth}, is_exposed);
    };
    cudaGraphNodeParams how = {cudaGraphNodeTypeMemcpy};
    how.memcpy.copyParams = parameters_of(to, from, box, kind);
    submit(stream, work, &how);
    if (is_waited_for) host_waits_for_stream(stream);
}

static void warn_of_value(const std::string &value, int byte) {
    if (!is_first_time_at_site()) return;
    warn(nullptr, format("sets every byte to 0x%02x, and not every element to %s", byte & 0xff, value.c_str()),
         "to fill an array with such a value, launch a kernel or copy it from the host");
}

// A byte that is written four times, as in 0x3f3f3f3f, gives each int the value that it seems to.
static bool is_byte(int value) { return (value >= -128 && value <= 255) || unsigned(value) == (value & 0xffu) * 0x01010101u; }

static void fill_row(char *row, size_t bytes, unsigned value, unsigned element_bytes) {
    if (element_bytes == 1 || !value) memset(row, value, bytes);
    else if (element_bytes == 2) std::fill_n((uint16_t *)row, bytes / 2, value);
    else std::fill_n((uint32_t *)row, bytes / 4, value);
}

// A plain memset waits only if the host can see the memory. Only a graph's node has elements of several bytes.
static void fill(Side to, int byte, cudaExtent box, cudaStream_t stream, Form form, unsigned element_bytes = 1) {
    bool is_too_wide = element_bytes == 1 && !is_byte(byte);
    if (is_empty(box) && is_too_wide && is_first_time_at_site())
        warn(nullptr, format("sets nothing, as its size is 0 and its value is %d", byte),
             "are the two swapped? The value comes before the size");
    if (is_empty(box)) return;
    Allocation *destination = check(to, box, Said::DEVICE, "destination");
    if (is_too_wide) warn_of_value(std::to_string(byte), byte);
    bool is_waited_for = form == Form::PLAIN && !destination->is_hidden();
    bool is_exposed = form == Form::ASYNC && !destination->is_hidden();
    note_filling(destination, to, box);
    auto work = [=] {
        for_each_row(box, [&](size_t y, size_t z) {
            fill_row(to.row(y, z), box.width, byte, element_bytes);
            note_written(to.row(y, z), box.width);
        });
        note_transfer(to, {}, box, is_exposed);
    };
    cudaGraphNodeParams how = {cudaGraphNodeTypeMemset};
    how.memset = {(void *)to.start, to.row_pitch, unsigned(byte), element_bytes, box.width / element_bytes,
                  box.height * box.depth};
    submit(stream, work, &how);
    if (is_waited_for) host_waits_for_stream(stream);
}

void fill_elements(const cudaMemsetParams &how, cudaStream_t stream) {
    unsigned size = how.elementSize;
    if (size != 1 && size != 2 && size != 4)
        invalid("launch", format("has an elementSize of %u, which must be 1, 2 or 4", size));
    fill({how.dst, how.pitch}, how.value, {how.width * size, how.height, 1}, stream, Form::ASYNC, size);
}

// A copy that blocks also waits for the kernels before it, whose output then appears.
cudaError_t blocking(cudaError_t result) {
    query([] { flush_device_output(); });
    return result;
}

Side side_in(cudaArray_const_t handle, cudaPos at, cudaExtent box) {
    const cudaArray &array = arrays[const_cast<cudaArray_t>(handle)];
    auto check_axis = [](size_t start, size_t count, size_t size, const char *unit) {
        if (start > size || count > size - start)
            invalid("out-of-bounds", format("reaches %zu %s of an array that has %zu", start + count, unit, size),
                    "cudaMemcpy3D counts an array's width in elements, and the other copies count it in bytes");
    };
    check_axis(at.x, box.width, array.row_bytes(), "bytes in each row");
    check_axis(at.y, box.height, array.rows(), "rows");
    check_axis(at.z, box.depth, array.slices(), "slices");
    return side_of({(void *)array.start, array.row_bytes(), 0, array.rows()}, at);
}

// If either side is an array, the width counts its elements, and so does that side's position.
void copy_box(const cudaMemcpy3DParms &how, cudaStream_t stream, Form form) {
    cudaExtent box = how.extent;
    if (cudaArray_t array = how.dstArray ? how.dstArray : how.srcArray) box.width *= arrays[array].element_bytes();
    auto side = [&](cudaArray_t array, cudaPitchedPtr memory, cudaPos at) {
        if (!array) return side_of(memory, at);
        if (memory.ptr) invalid("launch", "was given both an array and a pointer for one side");
        if (arrays[array].element_bytes() * how.extent.width != box.width)
            invalid("launch", "copies between arrays whose elements differ in size");
        return side_in(array, {at.x * array->element_bytes(), at.y, at.z}, box);
    };
    Side to = side(how.dstArray, how.dstPtr, how.dstPos), from = side(how.srcArray, how.srcPtr, how.srcPos);
    copy(to, from, box, how.kind, stream, form);
}

static cudaError_t copy_peer_box(const cudaMemcpy3DPeerParms *how, cudaStream_t stream, Form form) {
    return api([&] {
        check_device(out(how).dstDevice);
        check_device(how->srcDevice);
        cudaMemcpy3DParms within = {how->srcArray, how->srcPos, how->srcPtr, how->dstArray,
                                    how->dstPos,   how->dstPtr, how->extent, cudaMemcpyDeviceToDevice};
        copy_box(within, stream, form);
    });
}

static cudaError_t copy_peer(void *to, int to_device, const void *from, int from_device, size_t bytes, cudaStream_t stream,
                      Form form) {
    return api([&] {
        check_device(to_device);
        check_device(from_device);
        copy({to}, {from}, {bytes, 1, 1}, cudaMemcpyDeviceToDevice, stream, form);
    });
}

}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
    return api([&] { copy({to}, {from}, {bytes, 1, 1}, kind, stream, Form::ASYNC); });
}

// The copies of a batch may be done in any order. Their attributes are hints.
cudaError_t cudaMemcpyBatchAsync(void *const *to, const void *const *from, const size_t *bytes, size_t count,
                                 cudaMemcpyAttributes *, size_t *, size_t, cudaStream_t stream) {
    cudaError_t error = api([&] {
        if (!to || !from || !bytes || !count) invalid(nullptr, "needs at least one copy");
        if (!stream || stream == cudaStreamLegacy) invalid("launch", "cannot use the legacy default stream");
    });
    for (size_t i = 0; i < count && !error; i++)
        error = cudaMemcpyAsync(to[i], from[i], bytes[i], cudaMemcpyDefault, stream);
    return error;
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
    return api([&] { copy({to, to_pitch}, {from, from_pitch}, {width, height, 1}, kind, stream, Form::ASYNC); });
}

cudaError_t cudaMemcpy3DAsync(const cudaMemcpy3DParms *how, cudaStream_t stream) {
    return api([&] { copy_box(out(how), stream, Form::ASYNC); });
}

cudaError_t cudaMemcpyPeerAsync(void *to, int to_device, const void *from, int from_device, size_t bytes,
                                cudaStream_t stream) {
    return copy_peer(to, to_device, from, from_device, bytes, stream, Form::ASYNC);
}

cudaError_t cudaMemcpy3DPeerAsync(const cudaMemcpy3DPeerParms *how, cudaStream_t stream) {
    return copy_peer_box(how, stream, Form::ASYNC);
}

cudaError_t cudaMemcpy3DPeer(const cudaMemcpy3DPeerParms *how) { return copy_peer_box(how, 0, Form::PLAIN); }

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
    return gpu2cpu_measured_copy(to, from, bytes, kind, SIZE_MAX, SIZE_MAX);
}

cudaError_t gpu2cpu_measured_copy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind, size_t to_room,
                                  size_t from_room) {
    return blocking(api([&] { copy({to, 0, 0, to_room}, {from, 0, 0, from_room}, {bytes, 1, 1}, kind, 0, Form::PLAIN); }));
}

// The numbers would be gone by the time that a graph ran, so they are never captured.
cudaError_t gpu2cpu_generated(void *to, const void *numbers, size_t bytes, cudaStream_t stream) {
    return api([&] {
        if (is_capturing(stream)) copy({to}, {numbers}, {bytes, 1, 1}, cudaMemcpyHostToDevice, 0, Form::PLAIN);
        else copy({to}, {numbers}, {bytes, 1, 1}, cudaMemcpyHostToDevice, stream, Form::ASYNC);
    });
}

cudaError_t cudaMemcpy2D(void *to, size_t to_pitch, const void *from, size_t from_pitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
    return blocking(api([&] { copy({to, to_pitch}, {from, from_pitch}, {width, height, 1}, kind, 0, Form::PLAIN); }));
}

cudaError_t cudaMemcpy3D(const cudaMemcpy3DParms *how) {
    return blocking(api([&] { copy_box(out(how), 0, Form::PLAIN); }));
}

cudaError_t cudaMemcpyPeer(void *to, int to_device, const void *from, int from_device, size_t bytes) {
    return copy_peer(to, to_device, from, from_device, bytes, 0, Form::PLAIN);
}

cudaError_t cudaMemsetAsync(void *to, int byte, size_t bytes, cudaStream_t stream) {
    return api([&] { fill({to}, byte, {bytes, 1, 1}, stream, Form::ASYNC); });
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int byte, size_t width, size_t height,
                              cudaStream_t stream) {
    return api([&] { fill({to, pitch}, byte, {width, height, 1}, stream, Form::ASYNC); });
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int byte, cudaExtent extent, cudaStream_t stream) {
    return api([&] { fill(side_of(to), byte, extent, stream, Form::ASYNC); });
}

cudaError_t cudaMemset(void *to, int byte, size_t bytes) { return cudaMemset2D(to, 0, byte, bytes, 1); }

cudaError_t cudaMemset2D(void *to, size_t pitch, int byte, size_t width, size_t height) {
    return api([&] { fill({to, pitch}, byte, {width, height, 1}, 0, Form::PLAIN); });
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int byte, cudaExtent extent) {
    return api([&] { fill(side_of(to), byte, extent, 0, Form::PLAIN); });
}

int gpu2cpu::byte_of_real(double value, int converted) {
    if (value != 0) query([&] { warn_of_value(format("%g", value), converted); });
    return converted & 0xff;
}

// ---- Symbols. The host's own copy of a device variable, its *shadow*, serves only to name it.

namespace {

struct Symbol {
    const char *key;
    size_t size;
    Address address;
};
auto &symbols = *new std::map<const void *, Symbol>;

Symbol &symbol_at(const void *shadow) {
    auto found = symbols.find(shadow);
    if (found == symbols.end())
        refuse(cudaErrorInvalidSymbol, "host-pointer", "needs a __device__ or __constant__ variable",
               "write the variable's name alone, with no & and no quotes");
    Symbol &symbol = found->second;
    if (!symbol.address) symbol.address = bridge.variable(symbol.key, nullptr);
    return symbol;
}

cudaError_t copy_to_symbol(const void *symbol, const void *from, size_t bytes, size_t offset, cudaMemcpyKind kind,
                           cudaStream_t stream, Form form) {
    return api([&] {
        copy({within_symbol(symbol, offset, kind, cudaMemcpyHostToDevice)}, {from}, {bytes, 1, 1}, kind, stream, form);
    });
}

cudaError_t copy_from_symbol(void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                             cudaStream_t stream, Form form) {
    return api([&] {
        copy({to}, {within_symbol(symbol, offset, kind, cudaMemcpyDeviceToHost)}, {bytes, 1, 1}, kind, stream, form);
    });
}

}

void *gpu2cpu::within_symbol(const void *shadow, size_t offset, cudaMemcpyKind kind, cudaMemcpyKind usual) {
    if (kind != usual && kind != cudaMemcpyDeviceToDevice && kind != cudaMemcpyDefault)
        refuse(cudaErrorInvalidMemcpyDirection, "launch", "has a direction that does not suit it");
    Symbol &symbol = symbol_at(shadow);
    if (offset > symbol.size)
        invalid("out-of-bounds", format("starts at byte %zu of %zu", offset, symbol.size));
    return (void *)(symbol.address + offset);
}

const char *gpu2cpu::variable_shadowed_at(const void *pointer) {
    auto after = symbols.upper_bound(pointer);
    if (after == symbols.begin()) return "";
    auto &[shadow, symbol] = *std::prev(after);
    return Address(pointer) - Address(shadow) < symbol.size ? strchr(symbol.key, ':') + 1 : "";
}

void gpu2cpu::register_variable(const void *shadow, size_t size, const char *key) { symbols[shadow] = {key, size, 0}; }

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_to_symbol(symbol, from, bytes, offset, kind, stream, Form::ASYNC);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
    return copy_from_symbol(to, symbol, bytes, offset, kind, stream, Form::ASYNC);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
    return blocking(copy_to_symbol(symbol, from, bytes, offset, kind, 0, Form::PLAIN));
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
    return blocking(copy_from_symbol(to, symbol, bytes, offset, kind, 0, Form::PLAIN));
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
    return api([&] { out(pointer) = (void *)symbol_at(symbol).address; });
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol) {
    return api([&] { out(bytes) = symbol_at(symbol).size; });
}
