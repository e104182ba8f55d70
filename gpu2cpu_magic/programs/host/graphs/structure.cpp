// Graphs, their nodes and their edges.
#include "graphs.h"

namespace {

bool has(const Nodes &nodes, cudaGraphNode_t node) { return std::count(nodes.begin(), nodes.end(), node); }
void remove_from(Nodes &nodes, cudaGraphNode_t node) {
    nodes.erase(std::remove(nodes.begin(), nodes.end(), node), nodes.end());
}

void destroy_node(cudaGraphNode_t node) {
    for (cudaGraph_t body : node->bodies)
        if (graphs.live.count(Address(body))) destroy_graph(body);
    graph_nodes.destroy(node);
}

// CUDA's way to give a list: with no array, just its length. Room that is left over gets nulls.
void give_list(const Nodes &known, cudaGraphNode_t *list, cudaGraphEdgeData *edges, size_t *count) {
    for (size_t i = 0; list && i < out(count); i++) {
        list[i] = i < known.size() ? known[i] : nullptr;
        if (edges) edges[i] = {};
    }
    out(count) = list ? std::min(*count, known.size()) : known.size();
}

std::string label_of(const NodeAction &action) {
    static const char *const KINDS[cudaGraphNodeTypeCount] = {
        "KERNEL",       "MEMCPY", "MEMSET", "HOST",      "CHILD GRAPH", "EMPTY", "EVENT WAIT",
        "EVENT RECORD", "",       "",       "MEM ALLOC", "MEM FREE",    "",      "CONDITIONAL"};
    const KeptLaunch *launch = action.launch();
    if (!launch) return KINDS[action.how.type];
    auto [grid, block] = std::pair(launch->shape.grid, launch->shape.block);
    return format("%s\\n<<<(%u,%u,%u), (%u,%u,%u)>>>", launch->kernel.name, grid.x, grid.y, grid.z, block.x,
                  block.y, block.z);
}

void write_dot(FILE *file, cudaGraph_t graph) {
    fprintf(file, "subgraph \"cluster_%p\" {\n", graph);
    for (cudaGraphNode_t node : graphs[graph].nodes) {
        fprintf(file, "\"%p\" [label=\"%s\"];\n", node, label_of(*node->action).c_str());
        for (cudaGraphNode_t earlier : node->dependencies)
            fprintf(file, "\"%p\" -> \"%p\";\n", earlier, node);
        for (cudaGraph_t body : node->bodies) write_dot(file, body);
    }
    fputs("}\n", file);
}

}

namespace gpu2cpu {

Nodes nodes_of(cudaGraph_t graph, const cudaGraphNode_t *given, size_t count) {
    graphs.check(graph);
    if (count && !given) invalid("host-pointer", format("was given a null pointer for its %zu nodes", count));
    for (size_t i = 0; i < count; i++)
        if (graph_nodes[given[i]].graph != graph) invalid("launch", "was given a node of another graph");
    return Nodes(given, given + count);
}

cudaGraphNode_t add_node(cudaGraph_t graph, const Nodes &dependencies, SharedAction action) {
    return graphs[graph].nodes.emplace_back(graph_nodes.make({graph, action, dependencies}));
}

cudaGraph_t clone_graph(cudaGraph_t graph) {
    cudaGraph_t clone = graphs.make({{}, graphs[graph].conditions});
    std::map<cudaGraphNode_t, cudaGraphNode_t> twins;
    for (cudaGraphNode_t node : graph->nodes) twins[node] = add_node(clone, {}, node->action);
    for (auto [node, twin] : twins) {
        twin->original = node;
        for (cudaGraphNode_t earlier : node->dependencies) twin->dependencies.push_back(twins[earlier]);
        for (cudaGraph_t body : node->bodies) twin->bodies.push_back(clone_graph(body));
    }
    return clone;
}

void destroy_graph(cudaGraph_t graph) {
    for (cudaGraphNode_t node : graphs[graph].nodes) destroy_node(node);
    graphs.destroy(graph);
}

void destroy_graphs() {
    graphs.live.clear();
    graph_nodes.live.clear();
    destroy_instances();
}

}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned) {
    return api([&] { out(graph) = graphs.make({}); });
}

cudaError_t cudaGraphClone(cudaGraph_t *clone, cudaGraph_t graph) {
    return api([&] { out(clone) = clone_graph(graph); });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return api([&] { destroy_graph(graph); });
}

cudaError_t cudaGraphDestroyNode(cudaGraphNode_t node) {
    return api([&] {
        cudaGraph_t graph = graph_nodes[node].graph;
        if (graph->capture_number)
            refuse(cudaErrorIllegalState, "launch", "cannot change a graph during its capture");
        remove_from(graph->nodes, node);
        for (cudaGraphNode_t other : graph->nodes) remove_from(other->dependencies, node);
        destroy_node(node);
    });
}

// ---- Edges

cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                     const cudaGraphNode_t *to, const cudaGraphEdgeData *, size_t count) {
    return api([&] {
        Nodes earlier = nodes_of(graph, from, count), later = nodes_of(graph, to, count);
        for (size_t i = 0; i < count; i++) {
            if (earlier[i] == later[i]) invalid("launch", "would make a node depend on itself");
            if (has(later[i]->dependencies, earlier[i]))
                invalid(nullptr, "adds a dependency that is there already");
            later[i]->dependencies.push_back(earlier[i]);
        }
    });
}

cudaError_t cudaGraphRemoveDependencies(cudaGraph_t graph, const cudaGraphNode_t *from,
                                        const cudaGraphNode_t *to, const cudaGraphEdgeData *, size_t count) {
    return api([&] {
        Nodes earlier = nodes_of(graph, from, count), later = nodes_of(graph, to, count);
        for (size_t i = 0; i < count; i++) {
            if (!has(later[i]->dependencies, earlier[i]))
                invalid(nullptr, "removes a dependency that is not there");
            remove_from(later[i]->dependencies, earlier[i]);
        }
    });
}

// ---- Questions

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return api([&] { give_list(graphs[graph].nodes, nodes, nullptr, count); });
}

cudaError_t cudaGraphGetRootNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return api([&] {
        Nodes roots;
        for (cudaGraphNode_t node : graphs[graph].nodes)
            if (node->dependencies.empty()) roots.push_back(node);
        give_list(roots, nodes, nullptr, count);
    });
}

cudaError_t cudaGraphGetEdges(cudaGraph_t graph, cudaGraphNode_t *from, cudaGraphNode_t *to,
                              cudaGraphEdgeData *edges, size_t *count) {
    return api([&] {
        Nodes starts, ends;
        for (cudaGraphNode_t node : graphs[graph].nodes)
            for (cudaGraphNode_t earlier : node->dependencies)
                starts.push_back(earlier), ends.push_back(node);
        size_t room = out(count);
        give_list(starts, from, edges, &room);
        give_list(ends, to, edges, count);
    });
}

cudaError_t cudaGraphNodeGetDependencies(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                         cudaGraphEdgeData *edges, size_t *count) {
    return api([&] { give_list(graph_nodes[node].dependencies, nodes, edges, count); });
}

cudaError_t cudaGraphNodeGetDependentNodes(cudaGraphNode_t node, cudaGraphNode_t *nodes,
                                           cudaGraphEdgeData *edges, size_t *count) {
    return api([&] {
        Nodes later;
        for (cudaGraphNode_t other : graph_nodes[node].graph->nodes)
            if (has(other->dependencies, node)) later.push_back(other);
        give_list(later, nodes, edges, count);
    });
}

cudaError_t cudaGraphNodeGetType(cudaGraphNode_t node, cudaGraphNodeType *type) {
    return api([&] { out(type) = graph_nodes[node].action->how.type; });
}

cudaError_t cudaGraphNodeFindInClone(cudaGraphNode_t *found, cudaGraphNode_t original, cudaGraph_t clone) {
    return api([&] {
        graph_nodes.check(original);
        for (cudaGraphNode_t node : graphs[clone].nodes)
            if (node->original == original) return void(out(found) = node);
        invalid("launch", "was given a node that this graph has no clone of");
    });
}

cudaError_t cudaGraphDebugDotPrint(cudaGraph_t graph, const char *path, unsigned) {
    return api([&] {
        graphs.check(graph);
        FILE *file = fopen(&out(path), "w");
        if (!file) refuse(cudaErrorOperatingSystem, nullptr, format("cannot write %s", path));
        fputs("digraph dot {\n", file);
        write_dot(file, graph);
        fputs("}\n", file);
        fclose(file);
    });
}
