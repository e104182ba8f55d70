// Stand-ins for the parts of the runtime that a program may be linked without; see `runtime_library.py`.
//
// They are weak symbols, so the linker takes the real function wherever there is one.
#include "races/races.h"
#include "streams.h"

#define STAND_IN __attribute__((weak))

namespace gpu2cpu {

// Without graphs/, no stream is ever being captured.
STAND_IN void capture(cudaStream_t, const Work *, const cudaGraphNodeParams *) {}
STAND_IN void capture_described(cudaStream_t, cudaGraphNodeParams &) {}
STAND_IN void capture_launch(Kernel &, const Configuration &, const void *const *) {}
STAND_IN void join_capture(Capture &, const Capture &) {}
STAND_IN void destroy_graphs() {}

// Without races/, the run is not checked and the host shares no memory with kernels. So there is nothing to watch.
STAND_IN void Footprint::add(Action, const void *, size_t, Word) {}
STAND_IN void note_work(Footprint) {}
STAND_IN void note_lifetime(const Allocation &, const char *) {}
STAND_IN void forget_finished_work() {}
STAND_IN void stop_watching_pending_work() {}
STAND_IN void report_host_races() {}
STAND_IN void forget_host_races() {}
STAND_IN void open_pages() {}
STAND_IN void close_pages() {}
STAND_IN void run_watched(Body function) { function(); }
STAND_IN bool handle_watch_signal(int, const siginfo_t &, void *) { return false; }
STAND_IN void trap_system_calls(bool) {}
STAND_IN bool is_sampled() { return false; }
STAND_IN void Sample::take(const Kernel &, const void *const *) {}
STAND_IN void Sample::note_changes(size_t) const {}

}
