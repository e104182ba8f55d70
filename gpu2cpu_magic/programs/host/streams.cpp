// Streams, events and graphs. A stream's work is done at once, unless a graph is capturing it.
#include <ctime>

#include "races/races.h"

struct GraphNode {
    Work work;
    Site site;
    size_t branch;                    // The slot of the stream that it was captured from.
    std::vector<size_t> dependences;  // Positions of earlier nodes.
};

struct CUgraph_st {
    std::vector<GraphNode> nodes;  // In the order of capture, which respects every dependence.
};

struct CUgraphExec_st : CUgraph_st {
    size_t slots[MOST_SLOTS] = {};  // By branch.
    VectorClock finished;           // Of its latest launch, which the next one waits for.
};

struct Capture {
    cudaGraph_t graph = nullptr;
    std::vector<size_t> frontier;  // The nodes that whatever comes next depends on.
};

struct CUstream_st {
    unsigned flags = 0;
    Timeline own;  // The legacy default stream's is in ordering.cpp.
    Capture capture;

    Timeline &timeline() { return own.kind == StreamKind::LEGACY ? legacy_timeline() : own; }
};

struct CUevent_st {
    unsigned flags = 0;
    Word time = 0;  // 0 until it is recorded.
    Capture capture;
    Epoch epoch;
    VectorClock clock;
    Site recorded = {};
};

namespace {

auto &streams = *new Handles<CUstream_st>{{"a stream"}};
auto &events = *new Handles<CUevent_st>{{"an event"}};
auto &graphs = *new Handles<CUgraph_st>{{"a graph"}};
auto &instances = *new Handles<CUgraphExec_st>{{"an executable graph"}};

auto &legacy_stream = *new CUstream_st;

CUstream_st new_stream(unsigned flags, const char *name) {
    StreamKind kind = flags & cudaStreamNonBlocking ? StreamKind::NON_BLOCKING : StreamKind::BLOCKING;
    return {flags, {kind, name, {new_slot()}}};
}

CUstream_st &stream_of(cudaStream_t stream) {
    if (!stream || stream == cudaStreamLegacy) return legacy_stream;
    if (stream != cudaStreamPerThread) return streams[stream];
    static thread_local auto &per_thread = *new CUstream_st(new_stream(cudaStreamDefault, "cudaStreamPerThread"));
    return per_thread;
}

void enqueue_wait(cudaStream_t stream) {
    if (!enqueue(stream))
        refuse(cudaErrorStreamCaptureUnsupported, "launch",
               "cannot wait for a stream that is being captured");
    flush_device_output();
}

// Here a query always succeeds. It is a wait only for a program that looks at its result.
bool is_query_heeded() { return !current_site().is_ignored; }

void warn_if_not_waited_for(const CUevent_st &event) {
    if (has_host_waited_for(event.epoch) || !is_first_time_at_site()) return;
    warn(nullptr,
         "does not wait for the event that was recorded " + place_of(event.recorded) +
             ", so a GPU may give cudaErrorNotReady and no time",
         "call cudaEventSynchronize on that event first");
}

void run_node(const GraphNode &node) {
    At here(node.site);
    if (!sticky_error) node.work();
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

bool is_capturing(cudaStream_t stream) { return stream_of(stream).capture.graph; }

bool enqueue(cudaStream_t stream) {
    CUstream_st &found = stream_of(stream);
    if (!found.capture.graph) advance(found.timeline());
    return !found.capture.graph;
}

void submit(cudaStream_t stream, const Work &work) {
    if (enqueue(stream)) return work();
    CUstream_st &found = stream_of(stream);
    auto &[graph, frontier] = found.capture;
    graph->nodes.push_back({work, current_site(), found.timeline().latest.slot, frontier});
    frontier = {graph->nodes.size() - 1};
}

void host_waits_for_stream(cudaStream_t stream) {
    if (enqueue(stream)) host_waits_for(running_timeline->clock);
}

void destroy_handles() {
    streams.live.clear();
    events.live.clear();
    graphs.live.clear();
    instances.live.clear();
}

Word nanoseconds() {
    timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * Word(1000000000) + now.tv_nsec;
}

}

// ---- Streams. They all have the same priority.

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
    return api([&] { out(stream) = streams.make(new_stream(flags, current_site().label)); });
}

cudaError_t cudaStreamCreate(cudaStream_t *stream) {
    return cudaStreamCreateWithFlags(stream, cudaStreamDefault);
}

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
    return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
    return api([&] { streams.destroy(stream); });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
    return api([&] { out(flags) = stream_of(stream).flags; });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
    return api([&] {
        stream_of(stream);
        out(priority) = 0;
    });
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
    return api([&] {
        if (least) *least = 0;
        if (greatest) *greatest = 0;
    });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID, const cudaStreamAttrValue *) {
    return api([&] { stream_of(stream); });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
    return api([&] {
        enqueue_wait(stream);
        host_waits_for(running_timeline->clock);
    });
}

cudaError_t cudaStreamQuery(cudaStream_t stream) {
    return is_query_heeded() ? cudaStreamSynchronize(stream) : api([&] { enqueue_wait(stream); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
    return api([&] {
        CUstream_st &waiting = stream_of(stream);
        auto &[graph, frontier] = events[event].capture;
        if (!graph) return advance_after(waiting.timeline(), event->clock);
        if (waiting.capture.graph != graph) waiting.capture = {graph};
        waiting.capture.frontier.insert(waiting.capture.frontier.end(), frontier.begin(), frontier.end());
    });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    return api([&] {
        submit(stream, [=] { run_host_function([=] { function(data); }); });
    });
}

cudaError_t cudaStreamAddCallback(cudaStream_t stream, cudaStreamCallback_t callback, void *data, unsigned) {
    return query([&] {
        enqueue_wait(stream);
        run_host_function([&] { callback(stream, sticky_error, data); });
    });
}

// ---- Events

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
    return api([&] { out(event) = events.make({flags}); });
}

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventDestroy(cudaEvent_t event) {
    return api([&] { events.destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return api([&] {
        CUstream_st &found = stream_of(stream);
        events[event].capture = found.capture;
        if (found.capture.graph) return;
        Timeline &timeline = found.timeline();
        advance(timeline);
        event->epoch = timeline.latest;
        event->clock = timeline.clock;
        event->recorded = current_site();
        event->time = nanoseconds() - nanoseconds_untimed;
    });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned) {
    return cudaEventRecord(event, stream);
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
    return api([&] {
        host_waits_for(events[event].clock);
        flush_device_output();
    });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
    if (is_query_heeded()) return cudaEventSynchronize(event);
    return api([&] {
        events[event];
        flush_device_output();
    });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    return api([&] {
        if ((events[start].flags | events[end].flags) & cudaEventDisableTiming)
            refuse(cudaErrorInvalidResourceHandle, nullptr, "was given an event with cudaEventDisableTiming");
        if (!start->time || !end->time)
            refuse(cudaErrorInvalidResourceHandle, nullptr, "was given an event that has not been recorded");
        warn_if_not_waited_for(*end);
        warn_if_not_waited_for(*start);
        out(milliseconds) = (end->time - start->time) / 1e6;
        if (!is_query_heeded()) return;
        host_waits_for(start->clock);
        host_waits_for(end->clock);
    });
}

cudaError_t gpu2cpu_poll_elapsed(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
    for (cudaEvent_t event : {start, end})
        if (cudaError_t error = cudaEventSynchronize(event)) return error;
    return cudaEventElapsedTime(milliseconds, start, end);
}

// ---- Graphs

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
            submit(stream, node.work);
        }
    });
}

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
    return api([&] { graphs.destroy(graph); });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
    return api([&] { instances.destroy(instance); });
}
