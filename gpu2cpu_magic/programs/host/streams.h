// Streams and events, as streams.cpp and graphs.cpp both see them.
#pragma once

#include "races/ordering.h"

struct Capture {
    cudaGraph_t graph = nullptr;
    size_t frontier = 0;  // Which of the graph's `frontiers` has the nodes that whatever comes next depends on.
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

namespace gpu2cpu {

inline auto &streams = *new Handles<CUstream_st>{{"a stream"}};
inline auto &events = *new Handles<CUevent_st>{{"an event"}};

CUstream_st &stream_of(cudaStream_t stream);
void join_capture(Capture &waiting, const Capture &awaited);  // In graphs.cpp.

}
