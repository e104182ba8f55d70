// Streams and events. A stream's work is done at once, unless a graph is capturing it.
#include <ctime>

#include "copies.h"
#include "races/races.h"
#include "streams.h"

namespace {

auto &legacy_stream = *new CUstream_st;

CUstream_st new_stream(unsigned flags, const char *name) {
    StreamKind kind = flags & cudaStreamNonBlocking ? StreamKind::NON_BLOCKING : StreamKind::BLOCKING;
    static unsigned long long count;
    return {flags, {kind, name, {new_slot()}}, {}, ++count};
}

cudaStreamAttrValue &attribute_of(cudaStream_t stream, cudaStreamAttrID attribute) {
    if (unsigned(attribute) > cudaStreamAttributeMemSyncDomain) invalid(nullptr, "does not know that attribute");
    return stream_of(stream).attributes[attribute];
}

void enqueue_wait(cudaStream_t stream) {
    if (!enqueue(stream))
        refuse(cudaErrorStreamCaptureUnsupported, "launch",
               "cannot wait for a stream that is being captured");
    flush_device_output();
}

// A host function may tell the program that its stream has got this far, in ways that we cannot see. So it counts
// as a wait, and what is left to watch is just the work that it is not ordered after.
void run_host_function(Body function) {
    flush_device_output();
    host_waits_for(running_timeline->clock);
    if (bridge.checks) run_watched(function);
    else function();
}

// An *external* record or wait becomes a node, where an ordinary one would only make an edge.
void capture_event(cudaStream_t stream, cudaGraphNodeType type, cudaEvent_t event) {
    cudaGraphNodeParams how = {type};
    (type == cudaGraphNodeTypeWaitEvent ? how.eventWait.event : how.eventRecord.event) = event;
    capture_described(stream, how);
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

}

namespace gpu2cpu {

CUstream_st &stream_of(cudaStream_t stream) {
    if (!stream || stream == cudaStreamLegacy) return legacy_stream;
    if (stream != cudaStreamPerThread) return streams[stream];
    static thread_local auto &per_thread = *new CUstream_st(new_stream(cudaStreamDefault, "cudaStreamPerThread"));
    return per_thread;
}

bool is_capturing(cudaStream_t stream) { return stream_of(stream).capture.graph; }

bool enqueue(cudaStream_t stream) {
    CUstream_st &found = stream_of(stream);
    if (!found.capture.graph) advance(found.timeline());
    return !found.capture.graph;
}

void host_waits_for_stream(cudaStream_t stream) {
    if (enqueue(stream)) host_waits_for(running_timeline->clock);
}

void record_event(CUevent_st &event, Timeline &timeline) {
    advance(timeline);
    event.epoch = timeline.latest;
    event.clock = timeline.clock;
    event.recorded = current_site();
    event.time = nanoseconds() - nanoseconds_untimed;
}

void queue_host_function(cudaStream_t stream, cudaHostNodeParams function) {
    if (!function.fn) invalid("host-pointer", "was given a null pointer for its function");
    cudaGraphNodeParams how = {cudaGraphNodeTypeHost};
    how.host = function;
    submit(stream, [=] { run_host_function([=] { function.fn(function.userData); }); }, &how);
}

void destroy_handles() {
    arrays.live.clear();
    streams.live.clear();
    events.live.clear();
    destroy_graphs();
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

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
    return api([&] { out(id) = stream_of(stream).id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
    return api([&] {
        stream_of(stream);
        out(device) = 0;
    });
}

cudaError_t cudaStreamSetAttribute(cudaStream_t stream, cudaStreamAttrID attribute, const cudaStreamAttrValue *value) {
    return api([&] {
        cudaStreamAttrValue &kept = attribute_of(stream, attribute);
        if (attribute != cudaStreamAttributePriority) kept = out(value);
    });
}

cudaError_t cudaStreamGetAttribute(cudaStream_t stream, cudaStreamAttrID attribute, cudaStreamAttrValue *value) {
    return api([&] {
        out(value) = attribute_of(stream, attribute);
        if (attribute == cudaStreamAttributeSynchronizationPolicy && !value->syncPolicy)
            value->syncPolicy = cudaSyncPolicyAuto;
    });
}

cudaError_t cudaStreamCopyAttributes(cudaStream_t to, cudaStream_t from) {
    return api([&] { memmove(stream_of(to).attributes, stream_of(from).attributes, sizeof to->attributes); });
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

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
    return api([&] {
        CUstream_st &waiting = stream_of(stream);
        if (waiting.capture.graph && flags & cudaEventWaitExternal)
            capture_event(stream, cudaGraphNodeTypeWaitEvent, event);
        else if (events[event].capture.graph) join_capture(waiting.capture, event->capture);
        else advance_after(waiting.timeline(), event->clock);
    });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
    return api([&] { queue_host_function(stream, {function, data}); });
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

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
    return api([&] {
        CUstream_st &found = stream_of(stream);
        if (found.capture.graph && flags & cudaEventRecordExternal)
            return capture_event(stream, cudaGraphNodeTypeEventRecord, event);
        events[event].capture = found.capture;
        if (!found.capture.graph) record_event(*event, found.timeline());
    });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
    return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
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
