// A graph is work that is described once, and done each time that the graph is launched.
//
//     structure.cpp   graphs, their nodes and their edges.
//     actions.cpp     what each kind of node does, and the API that adds and changes nodes.
//     capture.cpp     makes the same nodes from the calls on a stream.
//     instances.cpp   sorts a graph into steps, and runs them.
//     memory.cpp      the allocations that graphs own.
#pragma once

#include <memory>

#include "copies.h"
#include "races/races.h"
#include "streams.h"

namespace gpu2cpu {

using Nodes = std::vector<cudaGraphNode_t>;

// A kernel's launch. The arguments are copied, as they are gone by the time that the graph runs.
struct KeptLaunch : Work {
    KeptLaunch(Kernel &kernel, const Configuration &shape, const void *const *given);
    void run() const override;

    Kernel &kernel;
    Configuration shape;
    std::vector<max_align_t> copies;
    std::vector<void *> arguments;
};

// An allocation that has the same address in every launch. It exists from the moment that its node is added,
// so that later nodes can be checked against it.
struct GraphMemory {
    explicit GraphMemory(size_t size);
    ~GraphMemory();
    Allocation *allocation() const;  // Null while it is freed.
    bool is_in_use() const { return was_launched && allocation(); }
    void acquire();

    Address start;
    size_t size;
    bool was_launched = false;
};

// What a node does. It never changes, so clones and executable graphs share it.
struct NodeAction {
    cudaGraphNodeParams how;
    Site site;
    std::shared_ptr<const Work> work;  // Of a kernel, a copy, a memset or a host function.
    std::shared_ptr<GraphMemory> memory;

    const KeptLaunch *launch() const { return dynamic_cast<const KeptLaunch *>(work.get()); }
};
using SharedAction = std::shared_ptr<const NodeAction>;

// The variable behind a conditional node's handle, which is its address.
struct Condition {
    GraphMemory memory{sizeof(unsigned)};
    unsigned at_launch;
    bool is_set_at_launch;

    unsigned &value() const { return *(unsigned *)readable((void *)memory.start); }
};

}

struct CUgraphNode_st {
    cudaGraph_t graph;
    SharedAction action;
    Nodes dependencies;
    std::vector<cudaGraph_t> bodies;  // A child graph, or a conditional node's branches. The node owns them.
    cudaGraphNode_t original;         // If it is in a clone.
};

struct CUgraph_st {
    Nodes nodes;  // In the order in which they were added.
    std::vector<std::shared_ptr<Condition>> conditions;
    cudaStream_t captured_from;  // While that capture lasts.
    unsigned long long capture_number;
};

namespace gpu2cpu {

// ---- structure.cpp

inline auto &graphs = *new Handles<CUgraph_st>{{"a graph"}};
inline auto &graph_nodes = *new Handles<CUgraphNode_st>{{"a graph's node"}};

Nodes nodes_of(cudaGraph_t graph, const cudaGraphNode_t *given,
               size_t count);  // Checks that they are its own.
cudaGraphNode_t add_node(cudaGraph_t graph, const Nodes &dependencies, SharedAction action);
cudaGraph_t clone_graph(cudaGraph_t graph);
void destroy_graph(cudaGraph_t graph);

// ---- actions.cpp

SharedAction action_for(const cudaGraphNodeParams &how, const NodeAction *replaced = nullptr);
SharedAction launch_action(Kernel &kernel, const Configuration &shape, const void *const *arguments);
void check_type(cudaGraphNode_t node, cudaGraphNodeType type);

// ---- capture.cpp

cudaGraphNode_t capture_node(cudaStream_t stream, SharedAction action);

// ---- instances.cpp

void change_step(cudaGraphExec_t instance, cudaGraphNode_t node, const cudaGraphNodeParams &how);
void destroy_instances();

// ---- memory.cpp

void check_graph_memory(void *pointer);  // That a graph allocates it.

}
