// What each kind of node does, and the API that adds and changes nodes. Every form of a call describes its
// node as a `cudaGraphNodeParams`, from which `action_for` makes the action.
#include "graphs.h"

namespace {

using How = cudaGraphNodeParams;
constexpr auto KERNEL = cudaGraphNodeTypeKernel;

SharedAction kernel_action(const cudaKernelNodeParams &how, const NodeAction *replaced) {
    Kernel &kernel = kernel_of(how.func);
    bool is_cooperative = replaced && replaced->launch() && replaced->launch()->shape.is_cooperative;
    Configuration shape = {how.gridDim, how.blockDim, how.sharedMemBytes, nullptr, is_cooperative};
    check_launch(kernel, shape, how.kernelParams);
    return launch_action(kernel, shape, how.kernelParams);
}

// The action of a call on a stream, found by capturing it. So a node is checked and run just as that call is.
SharedAction action_of_call(const How &how) {
    cudaGraph_t graph = graphs.make({});
    cudaStream_t stream = streams.make({0, {StreamKind::NON_BLOCKING}, {graph}});
    if (how.type == cudaGraphNodeTypeMemcpy) copy_box(how.memcpy.copyParams, stream, Form::ASYNC);
    else if (how.type == cudaGraphNodeTypeMemset) fill_elements(how.memset, stream);
    else queue_host_function(stream, how.host);
    NodeAction action = {how, current_site(), graph->nodes.empty() ? nullptr : graph->nodes[0]->action->work};
    streams.destroy(stream);
    destroy_graph(graph);
    return std::make_shared<NodeAction>(action);
}

void check_conditional(const cudaConditionalNodeParams &how) {
    unsigned most = how.type == cudaGraphCondTypeIf ? 2 : how.type == cudaGraphCondTypeWhile ? 1 : 1 << 16;
    if (!how.size || how.size > most)
        invalid("launch", format("asks for %u bodies, but this kind of node takes 1 to %u", how.size, most));
}

cudaGraphNode_t add(cudaGraph_t graph, const cudaGraphNode_t *after, size_t count, const How &how) {
    Nodes dependencies = nodes_of(graph, after, count);
    if (std::set<cudaGraphNode_t>(after, after + count).size() < count)
        invalid("launch", "was given the same dependency twice");
    SharedAction action = action_for(how);
    std::vector<cudaGraph_t> bodies;
    if (how.type == cudaGraphNodeTypeGraph) bodies = {clone_graph(how.graph.graph)};
    if (how.type == cudaGraphNodeTypeConditional)
        while (bodies.size() < how.conditional.size) bodies.push_back(graphs.make({}));
    cudaGraphNode_t node = add_node(graph, dependencies, action);
    node->bodies = bodies;
    return node;
}

void change(cudaGraphNode_t node, const How &how) {
    check_type(node, how.type);
    if (how.type >= cudaGraphNodeTypeMemAlloc) invalid("launch", "cannot change this kind of node");
    node->action = action_for(how, node->action.get());
    if (how.type != cudaGraphNodeTypeGraph) return;
    destroy_graph(std::exchange(node->bodies[0], clone_graph(how.graph.graph)));
}

const How &described(cudaGraphNode_t node, cudaGraphNodeType type) {
    check_type(node, type);
    if (type == KERNEL && !node->action->launch())
        refuse(cudaErrorInvalidDeviceFunction, nullptr,
               "was given a library's node, whose kernel has no address");
    return node->action->how;
}

}

namespace gpu2cpu {

KeptLaunch::KeptLaunch(Kernel &kernel, const Configuration &shape, const void *const *given)
    : kernel(kernel), shape(shape) {
    std::vector<size_t> starts;
    for (int i = 0; i < kernel.parameter_count; i++) {
        starts.push_back(copies.size());
        copies.resize(copies.size() + kernel.parameters[i].size / sizeof(max_align_t) + 1);
    }
    for (int i = 0; i < kernel.parameter_count; i++) {
        arguments.push_back(&copies[starts[i]]);
        if (given[i]) memcpy(arguments[i], given[i], kernel.parameters[i].size);
    }
}

void KeptLaunch::run() const { gpu2cpu::run(kernel, shape, arguments.data()); }

SharedAction launch_action(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    auto launch = std::make_shared<KeptLaunch>(kernel, shape, arguments);
    NodeAction action = {{KERNEL}, current_site(), launch};
    action.how.kernel = {(void *)kernel.state->stub, shape.grid, shape.block, unsigned(shape.shared_bytes),
                         launch->arguments.data()};
    return std::make_shared<NodeAction>(action);
}

SharedAction action_for(const How &how, const NodeAction *replaced) {
    NodeAction action = {how, current_site()};
    switch (how.type) {
    case KERNEL: return kernel_action(how.kernel, replaced);
    case cudaGraphNodeTypeMemcpy:
    case cudaGraphNodeTypeMemset:
    case cudaGraphNodeTypeHost: return action_of_call(how);
    case cudaGraphNodeTypeGraph: graphs.check(how.graph.graph); break;
    case cudaGraphNodeTypeEmpty: break;
    case cudaGraphNodeTypeWaitEvent: events.check(how.eventWait.event); break;
    case cudaGraphNodeTypeEventRecord: events.check(how.eventRecord.event); break;
    case cudaGraphNodeTypeMemFree: check_graph_memory(how.free.dptr); break;
    case cudaGraphNodeTypeConditional: check_conditional(how.conditional); break;
    case cudaGraphNodeTypeMemAlloc:
        check_device(how.alloc.poolProps.location.id);
        action.memory = std::make_shared<GraphMemory>(how.alloc.bytesize);
        action.how.alloc.dptr = (void *)action.memory->start;
        break;
    default: invalid("launch", format("does not know the node type %d", how.type));
    }
    return std::make_shared<NodeAction>(action);
}

void check_type(cudaGraphNode_t node, cudaGraphNodeType type) {
    if (graph_nodes[node].action->how.type != type) invalid("launch", "was given a node of another kind");
}

}

// ---- Any kind of node

cudaError_t cudaGraphAddNode(cudaGraphNode_t *node, cudaGraph_t graph, const cudaGraphNode_t *after,
                             const cudaGraphEdgeData *, size_t count, How *how) {
    return api([&] {
        cudaGraphNode_t made = out(node) = add(graph, after, count, out(how));
        if (how->type == cudaGraphNodeTypeMemAlloc) how->alloc.dptr = made->action->how.alloc.dptr;
        if (how->type == cudaGraphNodeTypeConditional) how->conditional.phGraph_out = made->bodies.data();
    });
}

cudaError_t cudaGraphNodeSetParams(cudaGraphNode_t node, How *how) {
    return api([&] { change(node, out(how)); });
}

cudaError_t cudaGraphExecNodeSetParams(cudaGraphExec_t instance, cudaGraphNode_t node, How *how) {
    return api([&] { change_step(instance, node, out(how)); });
}

// ---- One kind of node. Each macro defines a function, whose last parameters give one member of a `How`.

#define DESCRIBING(kind, member, value, statement) \
    { return api([&] { How how = {cudaGraphNodeType##kind}; how.member = value; statement; }); }
#define ADDS(name, kind, member, value, ...)        \
    cudaError_t name(GPU2CPU_NEW_NODE, __VA_ARGS__) \
        DESCRIBING(kind, member, value, out(node) = add(graph, after, count, how))
#define CHANGES(name, kind, member, value, ...) \
    cudaError_t name(GPU2CPU_NODE, __VA_ARGS__) DESCRIBING(kind, member, value, change(node, how))
#define CHANGES_STEP(name, kind, member, value, ...) \
    cudaError_t name(GPU2CPU_EXEC_NODE, __VA_ARGS__) \
        DESCRIBING(kind, member, value, change_step(instance, node, how))
#define GIVES(name, kind, member, Type)                                                 \
    cudaError_t name(GPU2CPU_NODE, Type *result) {                                      \
        return api([&] { out(result) = described(node, cudaGraphNodeType##kind).member; }); \
    }

#define WITH_PARAMETERS(kind, member, Type)                                                   \
    ADDS(cudaGraphAdd##kind##Node, kind, member, out(given), const Type *given)               \
    CHANGES(cudaGraph##kind##NodeSetParams, kind, member, out(given), const Type *given)      \
    CHANGES_STEP(cudaGraphExec##kind##NodeSetParams, kind, member, out(given), const Type *given) \
    GIVES(cudaGraph##kind##NodeGetParams, kind, member, Type)

#define WITH_EVENT(name, kind, member)                                                    \
    ADDS(cudaGraphAdd##name##Node, kind, member, event, cudaEvent_t event)                \
    CHANGES(cudaGraph##name##NodeSetEvent, kind, member, event, cudaEvent_t event)        \
    CHANGES_STEP(cudaGraphExec##name##NodeSetEvent, kind, member, event, cudaEvent_t event) \
    GIVES(cudaGraph##name##NodeGetEvent, kind, member, cudaEvent_t)

WITH_PARAMETERS(Kernel, kernel, cudaKernelNodeParams)
WITH_PARAMETERS(Memcpy, memcpy.copyParams, cudaMemcpy3DParms)
WITH_PARAMETERS(Memset, memset, cudaMemsetParams)
WITH_PARAMETERS(Host, host, cudaHostNodeParams)
WITH_EVENT(EventRecord, EventRecord, eventRecord.event)
WITH_EVENT(EventWait, WaitEvent, eventWait.event)

static cudaMemcpy3DParms line(GPU2CPU_COPY) {
    return parameters_of({to, bytes}, {from, bytes}, {bytes, 1, 1}, kind);
}

ADDS(cudaGraphAddMemcpyNode1D, Memcpy, memcpy.copyParams, line(to, from, bytes, kind), GPU2CPU_COPY)
CHANGES(cudaGraphMemcpyNodeSetParams1D, Memcpy, memcpy.copyParams, line(to, from, bytes, kind), GPU2CPU_COPY)
CHANGES_STEP(cudaGraphExecMemcpyNodeSetParams1D, Memcpy, memcpy.copyParams, line(to, from, bytes, kind),
             GPU2CPU_COPY)
ADDS(cudaGraphAddMemcpyNodeToSymbol, Memcpy, memcpy.copyParams,
     line(within_symbol(symbol, offset, kind, cudaMemcpyHostToDevice), from, bytes, kind), const void *symbol,
     const void *from, GPU2CPU_PART)
ADDS(cudaGraphAddMemcpyNodeFromSymbol, Memcpy, memcpy.copyParams,
     line(to, within_symbol(symbol, offset, kind, cudaMemcpyDeviceToHost), bytes, kind), void *to,
     const void *symbol, GPU2CPU_PART)

ADDS(cudaGraphAddChildGraphNode, Graph, graph.graph, child, cudaGraph_t child)
CHANGES_STEP(cudaGraphExecChildGraphNodeSetParams, Graph, graph.graph, child, cudaGraph_t child)
ADDS(cudaGraphAddMemFreeNode, MemFree, free.dptr, pointer, void *pointer)
GIVES(cudaGraphMemAllocNodeGetParams, MemAlloc, alloc, cudaMemAllocNodeParams)

cudaError_t cudaGraphAddEmptyNode(GPU2CPU_NEW_NODE) {
    return api([&] { out(node) = add(graph, after, count, {cudaGraphNodeTypeEmpty}); });
}

cudaError_t cudaGraphAddMemAllocNode(GPU2CPU_NEW_NODE, cudaMemAllocNodeParams *given) {
    return api([&] {
        How how = {cudaGraphNodeTypeMemAlloc};
        how.alloc = out(given);
        out(node) = add(graph, after, count, how);
        *given = (*node)->action->how.alloc;
    });
}

cudaError_t cudaGraphMemFreeNodeGetParams(cudaGraphNode_t node, void *pointer) {
    return api([&] { out((void **)pointer) = described(node, cudaGraphNodeTypeMemFree).free.dptr; });
}

cudaError_t cudaGraphChildGraphNodeGetGraph(cudaGraphNode_t node, cudaGraph_t *child) {
    return api([&] {
        check_type(node, cudaGraphNodeTypeGraph);
        out(child) = node->bodies[0];
    });
}

cudaError_t cudaGraphKernelNodeSetAttribute(cudaGraphNode_t node, cudaKernelNodeAttrID id,
                                            const cudaKernelNodeAttrValue *value) {
    return api([&] {
        described(node, KERNEL);
        const KeptLaunch &launch = *node->action->launch();
        Configuration shape = launch.shape;
        apply_attribute({id, out(value)}, shape);
        check_launch(launch.kernel, shape, launch.arguments.data());
        At there(node->action->site);
        node->action = launch_action(launch.kernel, shape, launch.arguments.data());
    });
}
