// Capture: while it lasts, each call on a stream becomes a node, after the nodes of that stream's *frontier*.
#include "graphs.h"

namespace {

template <class Visit> void for_each_capture(cudaGraph_t graph, Visit visit) {
    std::vector<cudaStream_t> all = {cudaStreamPerThread, cudaStreamLegacy};
    for (Address handle : streams.live) all.push_back(cudaStream_t(handle));
    for (cudaStream_t stream : all)
        if (stream_of(stream).capture.graph == graph) visit(stream_of(stream).capture);
}

// These nodes, and all that they depend on.
std::set<cudaGraphNode_t> with_ancestors(Nodes pending) {
    std::set<cudaGraphNode_t> found;
    while (!pending.empty()) {
        cudaGraphNode_t node = pending.back();
        pending.pop_back();
        if (found.insert(node).second)
            pending.insert(pending.end(), node->dependencies.begin(), node->dependencies.end());
    }
    return found;
}

void extend(Nodes &frontier, const Nodes &others) {
    for (cudaGraphNode_t node : others)
        if (!std::count(frontier.begin(), frontier.end(), node)) frontier.push_back(node);
}

void check_may_begin(cudaStream_t stream) {
    if (!stream || stream == cudaStreamLegacy)
        refuse(cudaErrorStreamCaptureUnsupported, "launch", "cannot capture the default stream");
    if (is_capturing(stream))
        refuse(cudaErrorIllegalState, "launch", "was given a stream that is being captured");
}

void begin_capture(cudaStream_t stream, cudaGraph_t graph, const Nodes &frontier) {
    static unsigned long long captures;
    graph->captured_from = stream;
    graph->capture_number = ++captures;
    stream_of(stream).capture = {graph, frontier};
}

Capture &capture_of(cudaStream_t stream) {
    if (!is_capturing(stream))
        refuse(cudaErrorIllegalState, "launch", "was given a stream that is not being captured");
    graphs.check(stream_of(stream).capture.graph);
    return stream_of(stream).capture;
}

}

namespace gpu2cpu {

cudaGraphNode_t capture_node(cudaStream_t stream, SharedAction action) {
    Capture &capture = capture_of(stream);
    capture.frontier = {add_node(capture.graph, capture.frontier, action)};
    return capture.frontier[0];
}

void capture(cudaStream_t stream, const Work *work, const cudaGraphNodeParams *how) {
    NodeAction action = {{cudaGraphNodeTypeKernel}, current_site(), std::shared_ptr<const Work>(work)};
    if (how) action.how = *how;
    capture_node(stream, std::make_shared<NodeAction>(action));
}

void capture_launch(Kernel &kernel, const Configuration &shape, const void *const *arguments) {
    capture_node(shape.stream, launch_action(kernel, shape, arguments));
}

void capture_described(cudaStream_t stream, cudaGraphNodeParams &how) {
    how = capture_node(stream, action_for(how))->action->how;
}

void join_capture(Capture &waiting, const Capture &awaited) {
    if (waiting.graph && waiting.graph != awaited.graph)
        refuse(cudaErrorStreamCaptureMerge, "launch", "would join two separate captures");
    waiting.graph = awaited.graph;
    extend(waiting.frontier, awaited.frontier);
}

}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
    return api([&] {
        check_may_begin(stream);
        begin_capture(stream, graphs.make({}), {});
    });
}

cudaError_t cudaStreamBeginCaptureToGraph(cudaStream_t stream, cudaGraph_t graph,
                                          const cudaGraphNode_t *after, const cudaGraphEdgeData *,
                                          size_t count, cudaStreamCaptureMode) {
    return api([&] {
        check_may_begin(stream);
        begin_capture(stream, graph, nodes_of(graph, after, count));
    });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t *result) {
    return api([&] {
        cudaGraph_t graph = capture_of(stream).graph;
        if (graph->captured_from != stream)
            refuse(cudaErrorStreamCaptureUnmatched, "launch",
                   "needs the stream that cudaStreamBeginCapture was given");
        std::set<cudaGraphNode_t> joined = with_ancestors(capture_of(stream).frontier);
        bool is_joined = true;
        for_each_capture(graph, [&](Capture &capture) {
            for (cudaGraphNode_t node : capture.frontier) is_joined &= joined.count(node);
            capture = {};
        });
        for (Address event : events.live)
            if (cudaEvent_t(event)->capture.graph == graph) cudaEvent_t(event)->capture = {};
        graph->capture_number = 0;
        if (result) *result = is_joined ? graph : nullptr;
        if (!is_joined)
            refuse(cudaErrorStreamCaptureUnjoined, "launch",
                   "ends a capture before another stream has rejoined it",
                   "record an event in that stream, and have this one wait for it with cudaStreamWaitEvent");
    });
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                     unsigned long long *number, cudaGraph_t *graph,
                                     const cudaGraphNode_t **after, const cudaGraphEdgeData **edges,
                                     size_t *count) {
    return api([&] {
        out(status) = cudaStreamCaptureStatus(is_capturing(stream));
        if (!is_capturing(stream)) return;
        static auto &plain_edges = *new std::vector<cudaGraphEdgeData>;
        Capture &capture = capture_of(stream);
        plain_edges.resize(std::max(plain_edges.size(), capture.frontier.size()));
        if (number) *number = capture.graph->capture_number;
        if (graph) *graph = capture.graph;
        if (after) *after = capture.frontier.data();
        if (edges) *edges = plain_edges.data();
        if (count) *count = capture.frontier.size();
    });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
    return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaStreamUpdateCaptureDependencies(cudaStream_t stream, cudaGraphNode_t *after,
                                                const cudaGraphEdgeData *, size_t count, unsigned flags) {
    return api([&] {
        Capture &capture = capture_of(stream);
        Nodes given = nodes_of(capture.graph, after, count);
        if (flags & cudaStreamSetCaptureDependencies) capture.frontier.clear();
        extend(capture.frontier, given);
    });
}

// Every mode is as lenient here as `cudaStreamCaptureModeRelaxed`.
cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
    static thread_local cudaStreamCaptureMode current = cudaStreamCaptureModeGlobal;
    return api([&] { std::swap(out(mode), current); });
}
