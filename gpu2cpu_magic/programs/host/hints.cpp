// Hints about where managed memory should be. A CPU has one memory, so they are only remembered, page by page.
#include <unistd.h>

#include "runtime.h"

namespace {

// What a hint sets. The first two are the number of a device, and the others are 0 or 1.
enum Subject { PREFERRED, PREFETCHED, READ_MOSTLY, DEVICE_ACCESSES, HOST_ACCESSES };

int unset_value(Subject subject) { return subject <= PREFETCHED ? cudaInvalidDeviceId : 0; }

int device_at(cudaMemLocation where) {
    if (where.type == cudaMemLocationTypeInvalid) return cudaInvalidDeviceId;
    if (where.type != cudaMemLocationTypeDevice) return cudaCpuDeviceId;
    check_device(where.id);
    return where.id;
}

cudaMemLocationType type_of(int device) {
    if (device == cudaInvalidDeviceId) return cudaMemLocationTypeInvalid;
    return device == cudaCpuDeviceId ? cudaMemLocationTypeHost : cudaMemLocationTypeDevice;
}

// The whole pages that hold some managed memory.
class Pages {
  public:
    Pages(const void *pointer, size_t bytes) : owner(live_owner_of(pointer)) {
        if (!owner || owner->space != Space::MANAGED) invalid(nullptr, "needs memory from cudaMallocManaged");
        if (bytes > owner->start + owner->size - (Address)pointer)
            invalid(nullptr, format("reaches past the %zu bytes of ", owner->size) + owner->name());
        size_t page = getpagesize();
        first = (Address)pointer / page * page;
        end = round_up((Address)pointer + bytes, page);
    }

    void set(Subject subject, int value) {
        auto is_replaced = [&](Hint &old) { return old.subject == subject && first <= old.first && old.end <= end; };
        auto &hints = owner->hints;
        hints.erase(std::remove_if(hints.begin(), hints.end(), is_replaced), hints.end());
        if (hints.size() == MOST_HINTS) hints.erase(hints.begin());
        hints.push_back({first, end, subject, value});
    }

    // The value that all the pages have. If they differ, it is as if none had been set.
    int get(Subject subject) const {
        int value = value_at(first, subject);
        for (const Hint &hint : owner->hints)
            for (Address edge : {hint.first, hint.end})
                if (first < edge && edge < end && value_at(edge, subject) != value) return unset_value(subject);
        return value;
    }

  private:
    static constexpr size_t MOST_HINTS = 1024;  // For one allocation. Older ones are forgotten.
    Allocation *owner;
    Address first, end;

    int value_at(Address address, Subject subject) const {
        int value = unset_value(subject);
        for (const Hint &hint : owner->hints)
            if (hint.subject == subject && hint.first <= address && address < hint.end) value = hint.value;
        return value;
    }
};

// The first of an attribute's numbers, which for most is the only one.
int attribute_of(const Pages &pages, cudaMemRangeAttribute attribute) {
    switch (attribute) {
        case cudaMemRangeAttributeReadMostly: return pages.get(READ_MOSTLY);
        case cudaMemRangeAttributePreferredLocation:
        case cudaMemRangeAttributePreferredLocationId: return pages.get(PREFERRED);
        case cudaMemRangeAttributePreferredLocationType: return type_of(pages.get(PREFERRED));
        case cudaMemRangeAttributeLastPrefetchLocation:
        case cudaMemRangeAttributeLastPrefetchLocationId: return pages.get(PREFETCHED);
        case cudaMemRangeAttributeLastPrefetchLocationType: return type_of(pages.get(PREFETCHED));
        default: invalid(nullptr, "does not know that attribute");
    }
}

}

cudaError_t cudaMemPrefetchAsync(const void *pointer, size_t bytes, cudaMemLocation where, unsigned,
                                 cudaStream_t stream) {
    return api([&] {
        enqueue(stream);
        int device = device_at(where);
        Pages(pointer, bytes).set(PREFETCHED, device);
    });
}

cudaError_t cudaMemAdvise(const void *pointer, size_t bytes, cudaMemoryAdvise advice, cudaMemLocation where) {
    return api([&] {
        if (advice == cudaMemAdviseSetReadMostly || advice == cudaMemAdviseUnsetReadMostly)
            return Pages(pointer, bytes).set(READ_MOSTLY, advice == cudaMemAdviseSetReadMostly);
        if (advice == cudaMemAdviseUnsetPreferredLocation) return Pages(pointer, bytes).set(PREFERRED, cudaInvalidDeviceId);
        int device = device_at(where);
        Pages pages(pointer, bytes);
        if (advice == cudaMemAdviseSetPreferredLocation) pages.set(PREFERRED, device);
        else pages.set(device == cudaCpuDeviceId ? HOST_ACCESSES : DEVICE_ACCESSES, advice == cudaMemAdviseSetAccessedBy);
    });
}

cudaError_t cudaStreamAttachMemAsync(cudaStream_t stream, void *pointer, size_t bytes, unsigned) {
    return api([&] {
        enqueue(stream);
        Pages checked(pointer, bytes);
    });
}

cudaError_t cudaMemRangeGetAttribute(void *data, size_t data_bytes, cudaMemRangeAttribute attribute,
                                     const void *pointer, size_t bytes) {
    return api([&] {
        Pages pages(pointer, bytes);
        bool is_list = attribute == cudaMemRangeAttributeAccessedBy;
        size_t count = data_bytes / sizeof(int), filled = 0;
        if (!count || data_bytes % sizeof(int) || (count > 1 && !is_list))
            invalid(nullptr, format("cannot put that attribute in %zu bytes", data_bytes));
        int *numbers = &out((int *)data);
        if (!is_list) return void(*numbers = attribute_of(pages, attribute));
        std::fill_n(numbers, count, cudaInvalidDeviceId);
        if (pages.get(DEVICE_ACCESSES)) numbers[filled++] = 0;
        if (pages.get(HOST_ACCESSES) && filled < count) numbers[filled] = cudaCpuDeviceId;
    });
}

cudaError_t cudaMemRangeGetAttributes(void **data, size_t *data_bytes, cudaMemRangeAttribute *attributes, size_t count,
                                      const void *pointer, size_t bytes) {
    cudaError_t error = api([&] { out(data), out(data_bytes), out(attributes); });
    for (size_t i = 0; i < count && !error; i++)
        error = cudaMemRangeGetAttribute(data[i], data_bytes[i], attributes[i], pointer, bytes);
    return error;
}
