// The threads that share a launch or a long copy. They are not Numba's, which takes a second to import.
#include <pthread.h>
#include <sched.h>

#include "runtime.h"

namespace {

constexpr Word SPIN_NANOSECONDS = 200000;  // Launches often come in runs, and waking a thread is slow.
constexpr size_t STACK_BYTES = 64 << 20;

struct Signal {
    std::mutex mutex;
    std::condition_variable changed;
    std::atomic<int> value{0};

    void wait_for(int wanted) {
        for (Word started = nanoseconds(); value != wanted; sched_yield()) {
            if (nanoseconds() - started < SPIN_NANOSECONDS) continue;
            std::unique_lock locked(mutex);
            return changed.wait(locked, [&] { return value == wanted; });
        }
    }

    void set(int given) {
        std::unique_lock locked(mutex);
        value = given;
        locked.unlock();
        changed.notify_all();
    }
};

// It has a page to itself, which watch.cpp will therefore never protect.
struct alignas(4096) Helper {
    Word index;
    Signal is_busy;
};

const std::function<void(Word)> *job;

void *serve(void *given) {
    for (Helper &helper = *(Helper *)given;; helper.is_busy.set(false)) {
        helper.is_busy.wait_for(true);
        (*job)(helper.index);
    }
}

bool start(Helper *helper) {
    pthread_t thread;
    pthread_attr_t settings;
    pthread_attr_init(&settings);
    pthread_attr_setstacksize(&settings, STACK_BYTES);
    return pthread_create(&thread, &settings, serve, helper) == 0;
}

}

// Workers take pieces until none is left, so a thread that cannot be started only costs time.
void gpu2cpu::run_on_cores(int workers, const std::function<void(Word)> &work) {
    job = &work;
    static auto &helpers = *new std::vector<Helper *>;
    while (int(helpers.size()) < workers - 1) {
        auto helper = std::make_unique<Helper>();
        helper->index = helpers.size() + 1;
        if (!start(helper.get())) break;
        helpers.push_back(helper.release());
    }
    int count = std::min<int>(workers - 1, helpers.size());
    for (int i = 0; i < count; i++) helpers[i]->is_busy.set(true);
    work(0);
    for (int i = 0; i < count; i++) helpers[i]->is_busy.wait_for(false);
}
