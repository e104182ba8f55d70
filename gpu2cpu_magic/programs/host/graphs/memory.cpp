// The memory that graphs own: their allocations, and the variables of their conditional nodes.
#include "graphs.h"

namespace {

auto &sizes_by_start = *new std::map<Address, size_t>;  // Of all that graphs have ever allocated.
auto &launched = *new std::set<Address>;                // Those of them that may be in use.
size_t most_in_use;

size_t graph_bytes_in_use() {
    size_t total = 0;
    for (auto start = launched.begin(); start != launched.end();) {
        if (live_owner_of((void *)*start)) total += sizes_by_start[*start++];
        else start = launched.erase(start);
    }
    return total;
}

}

namespace gpu2cpu {

GraphMemory::GraphMemory(size_t size) : size(size) {
    if (!size) invalid("launch", "asks for 0 bytes");
    start = allocate(size, Space::DEVICE).start;
    sizes_by_start[start] = size;
}

// What a launch has left allocated outlives its graph, until the program frees it.
GraphMemory::~GraphMemory() {
    if (!was_launched && allocation()) release(*allocation());
}

Allocation *GraphMemory::allocation() const {
    Allocation *owner = live_owner_of((void *)start);
    return owner && owner->start == start ? owner : nullptr;
}

void GraphMemory::acquire() {
    if (!allocation()) allocate(size, Space::DEVICE, start);
    was_launched = true;
    note_lifetime(*allocation(), "allocates");
    launched.insert(start);
    most_in_use = std::max(most_in_use, graph_bytes_in_use());
}

void check_graph_memory(void *pointer) {
    if (!sizes_by_start.count(Address(pointer)))
        invalid("launch", "would have a graph free memory that no graph allocates");
}

}

cudaError_t cudaGraphConditionalHandleCreate(cudaGraphConditionalHandle *handle, cudaGraph_t graph,
                                             unsigned at_launch, unsigned flags) {
    return api([&] {
        auto &condition = *graphs[graph].conditions.emplace_back(std::make_shared<Condition>());
        condition.memory.allocation()->is_variable = true;  // The program never frees it.
        note_written((char *)&condition.value(), sizeof(unsigned));
        condition.at_launch = condition.value() = at_launch;
        condition.is_set_at_launch = flags & cudaGraphCondAssignDefault;
        out(handle) = condition.memory.start;
    });
}

// Freed memory goes straight back to the system, so no more is ever reserved than is in use.
cudaError_t cudaDeviceGetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void *value) {
    return api([&] {
        check_device(device);
        bool is_highest =
            attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
        out((uint64_t *)value) = is_highest ? most_in_use : graph_bytes_in_use();
    });
}

cudaError_t cudaDeviceSetGraphMemAttribute(int device, cudaGraphMemAttributeType attribute, void *value) {
    return api([&] {
        check_device(device);
        bool is_highest =
            attribute == cudaGraphMemAttrUsedMemHigh || attribute == cudaGraphMemAttrReservedMemHigh;
        if (!is_highest || out((uint64_t *)value)) invalid(nullptr, "can only set a high-water mark to 0");
        most_in_use = graph_bytes_in_use();
    });
}

cudaError_t cudaDeviceGraphMemTrim(int device) {
    return api([&] { check_device(device); });
}
