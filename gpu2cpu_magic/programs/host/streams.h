// Streams and events, as streams.cpp and graphs/ both see them.
#pragma once

#include "races/ordering.h"

struct Capture {
    cudaGraph_t graph = nullptr;
    std::vector<cudaGraphNode_t> frontier;  // The nodes that whatever comes next depends on.
};

struct CUstream_st {
    unsigned flags = 0;
    Timeline own;  // The legacy default stream's is in ordering.cpp.
    Capture capture;
    unsigned long long id = 0;
    cudaStreamAttrValue attributes[cudaStreamAttributeMemSyncDomain + 1] = {};  // They are only remembered.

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

namespace gpu2cpu {

inline auto &streams = *new Handles<CUstream_st>{{"a stream"}};
inline auto &events = *new Handles<CUevent_st>{{"an event"}};

CUstream_st &stream_of(cudaStream_t stream);
void record_event(CUevent_st &event, Timeline &timeline);
void queue_host_function(cudaStream_t stream, cudaHostNodeParams function);
void join_capture(Capture &waiting, const Capture &awaited);  // In graphs/.

}
