// Graphs: a stream's work is captured, to be done each time that the graph is launched.
#include <memory>

#include "streams.h"

struct GraphNode {
    std::shared_ptr<const Work> work;
    Site site;
    size_t branch;                    // The slot of the stream that it was captured from.
    std::vector<size_t> dependences;  // Positions of earlier nodes.
};

struct CUgraph_st {
    std::vector<GraphNode> nodes;  // In the order of capture, which respects every dependence.
    std::vector<std::vector<size_t>> frontiers{1};  // The first has no nodes.
};

struct CUgraphExec_st : CUgraph_st {
    size_t slots[MOST_SLOTS] = {};  // By branch.
    VectorClock finished;           // Of its latest launch, which the next one waits for.
};

namespace {

auto &graphs = *new Handles<CUgraph_st>{{"a graph"}};
auto &instances = *new Handles<CUgraphExec_st>{{"an executable graph"}};

void move_frontier(Capture &capture, const std::vector<size_t> &nodes) {
    capture.frontier = capture.graph->frontiers.size();
    capture.graph->frontiers.push_back(nodes);
}

void add_node(cudaStream_t stream, const std::shared_ptr<const Work> &work) {
    CUstream_st &found = stream_of(stream);
    auto &[graph, frontier] = found.capture;
    graph->nodes.push_back({work, current_site(), found.timeline().latest.slot, graph->frontiers[frontier]});
    move_frontier(found.capture, {graph->nodes.size() - 1});
}

void run_node(const GraphNode &node) {
    At here(node.site);
    if (!sticky_error) node.work->run();
}

// Each branch gets a slot, so that the checker sees which nodes nothing orders. Gives the clock of the graph's end.
VectorClock run_branches(CUgraphExec_st &instance, const VectorClock &start) {
    std::vector<VectorClock> clocks;
    VectorClock end = start;
    for (const GraphNode &node : instance.nodes) {
        size_t &slot = instance.slots[node.branch];
        if (!slot) slot = new_slot();
        Timeline branch = {StreamKind::GRAPH_BRANCH, "", {slot}, start};
        for (size_t earlier : node.dependences) branch.clock.join(clocks[earlier]);
        advance(branch);
        run_node(node);
        clocks.push_back(branch.clock);
        end.join(branch.clock);
    }
    return end;
}

void run_graph(CUgraphExec_st &instance, Timeline &timeline) {
    advance_after(timeline, instance.finished);
    if (bridge.checks) {
        advance_after(timeline, run_branches(instance, timeline.clock));
    } else {
        for (const GraphNode &node : instance.nodes) {
            advance(timeline);
            run_node(node);
        }
    }
    instance.finished = timeline.clock;
}

}

namespace gpu2cpu {

void capture(cudaStream_t stream, const Work *work) { add_node(stream, std::shared_ptr<const Work>(work)); }

void join_capture(Capture &waiting, const Capture &awaited) {
    if (waiting.graph != awaited.graph) waiting = {awaited.graph};
    auto &frontiers = waiting.graph->frontiers;
    std::vector<size_t> both = frontiers[waiting.frontier];
    for (size_t node : frontiers[awaited.frontier]) both.push_back(node);
    move_frontier(waiting, both);
}

// The arguments are copied, as they are gone by the time that the graph runs.
void capture_launch(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    auto room_for = [&kernel](int i) { return round_up(kernel.parameters[i].size, alignof(max_align_t)); };
    std::vector<char> copies;
    for (int i = 0; i < kernel.parameter_count; i++) {
        size_t start = copies.size();
        copies.resize(start + room_for(i));
        if (arguments[i]) memcpy(&copies[start], arguments[i], kernel.parameters[i].size);
    }
    submit(shape.stream, [&kernel, shape, room_for, copies] {
        std::vector<Address> addresses(kernel.parameter_count);
        for (int i = 0, start = 0; i < kernel.parameter_count; start += room_for(i++))
            addresses[i] = Address(&copies[start]);
        run(kernel, shape, (const void *const *)addresses.data());
    });
}

void destroy_graphs() {
    graphs.live.clear();
    instances.live.clear();
}

}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    return api([&] {
        if (!stream || stream == cudaStreamLegacy)
            refuse(cudaErrorStreamCaptureUnsupported, "launch", "cannot capture the default stream");
        if (is_capturing(stream))
            refuse(cudaErrorIllegalState, "launch", "was given a stream that is being captured");
        stream_of(stream).capture = {graphs.make({})};
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *graph) {
    return api([&] {
        if (!is_capturing(stream))
            refuse(cudaErrorIllegalState, "launch", "was given a stream that is not being captured");
        out(graph) = stream_of(stream).capture.graph;
        auto finish = [&](auto *handle) {
            if (handle->capture.graph == *graph) handle->capture = {};
        };
        finish(&stream_of(cudaStreamPerThread));
        finish(&stream_of(cudaStreamLegacy));
        for (Address handle : streams.live) finish(cudaStream_t(handle));
        for (Address handle : events.live) finish(cudaEvent_t(handle));
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    return api([&] { out(status) = cudaStreamCaptureStatus(is_capturing(stream)); });
}

cudaError_t cudaGraphCreate(cudaGraph_t *graph, unsigned) {
    return api([&] { out(graph) = graphs.make({}); });
}

cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t *nodes, size_t *count) {
    return api([&] {
        size_t known = graphs[graph].nodes.size();
        for (size_t i = 0; nodes && i < out(count); i++)
            nodes[i] = i < known ? cudaGraphNode_t(&graph->nodes[i]) : nullptr;
        out(count) = nodes ? std::min(*count, known) : known;
    });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t *instance, cudaGraph_t graph, unsigned long long) {
    return api([&] { out(instance) = instances.make({graphs[graph]}); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
    return api([&] {
        if (!is_capturing(stream)) return run_graph(instances[instance], stream_of(stream).timeline());
        for (const GraphNode &node : instances[instance].nodes) {
            At here(node.site);
            add_node(stream, node.work);
        }
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return api([&] { graphs.destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
    return api([&] { instances.destroy(instance); });
}
