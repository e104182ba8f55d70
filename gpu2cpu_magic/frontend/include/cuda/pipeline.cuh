// <cuda/pipeline>: a queue of stages, which producers fill by asynchronous copies and consumers wait for.
// Host code has this text too, for the names of its types.

namespace cuda {

enum class pipeline_role { producer, consumer };

struct __stage { __phases produced, consumed; };

template <thread_scope Scope, unsigned char Stages> struct pipeline_shared_state {
    __stage __stages[Stages];
    unsigned __members, __producers;
    pipeline_shared_state() = default;
    pipeline_shared_state(const pipeline_shared_state &) = delete;
};

template <thread_scope Scope> class pipeline;

#ifdef __CUDA_ARCH__
// Where a thread is in a ring of stages, and the parity of the phase that it must wait for there.
struct __ring_position {
    unsigned stage, parity;
    __device__ void advance(unsigned stages) {
        bool wraps = stage + 1 == stages;
        stage = wraps ? 0 : stage + 1;
        parity ^= wraps;
    }
};

template <thread_scope Scope> __device__ unsigned __barrier_leave_pipeline(unsigned *members) {
    return __scoped<Scope>::add(members, -1u);
}

// A pipeline that several threads share. Each stage has a barrier for its producers and one for its consumers.
template <thread_scope Scope> class pipeline {
    __stage *stages;
    unsigned count, *members;
    __ring_position head = {0, 1}, tail = {0, 0};  // At first, every stage counts as consumed.
    bool is_member = true;

public:
    template <unsigned char Stages> __device__ explicit pipeline(pipeline_shared_state<Scope, Stages> *state)
        : stages(state->__stages), count(Stages), members(&state->__members) {}
    __device__ pipeline(pipeline &&other)
        : stages(other.stages), count(other.count), members(other.members), head(other.head), tail(other.tail),
          is_member(std::exchange(other.is_member, false)) {}
    __device__ ~pipeline() {
        if (is_member) quit();
    }

    // Gives whether this thread was the last to leave.
    __device__ bool quit() {
        is_member = false;
        return __barrier_leave_pipeline<Scope>(members) == 1;
    }

    __device__ void producer_acquire() { __barrier_wait<Scope>(&stages[head.stage].consumed, head.parity); }
    __device__ void producer_commit() {
        __barrier_track_copies<Scope>(&stages[head.stage].produced);
        __barrier_arrive<Scope>(&stages[head.stage].produced, 1);
        head.advance(count);
    }
    __device__ void consumer_wait() { __barrier_wait<Scope>(&stages[tail.stage].produced, tail.parity); }
    __device__ void consumer_release() {
        __barrier_arrive<Scope>(&stages[tail.stage].consumed, 1);
        tail.advance(count);
    }

    template <class Duration> __device__ bool consumer_wait_for(const Duration &duration) {
        return __poll_for(duration, [&] { return __barrier_test<Scope>(&stages[tail.stage].produced, tail.parity); });
    }
    template <class Time> __device__ bool consumer_wait_until(const Time &end) {
        return consumer_wait_for(end - Time::clock::now());
    }
};

// One thread's own pipeline. Its stages are the commit groups of cuda_pipeline.h.
template <> class pipeline<thread_scope_thread> {
public:
    unsigned __unfinished = 0;  // The stages that have been committed, and not waited for.

    __device__ bool quit() { return true; }
    __device__ void producer_acquire() {}
    __device__ void producer_commit() {
        __pipeline_commit();
        __unfinished++;
    }
    __device__ void consumer_wait() {
        if (__unfinished) __pipeline_wait_prior(--__unfinished);
    }
    __device__ void consumer_release() {}
    template <class Duration> __device__ bool consumer_wait_for(const Duration &) { return consumer_wait(), true; }
    template <class Time> __device__ bool consumer_wait_until(const Time &) { return consumer_wait(), true; }
};

__device__ pipeline<thread_scope_thread> make_pipeline() { return {}; }

template <class Group, thread_scope Scope, unsigned char Stages>
__device__ pipeline<Scope> __start_pipeline(const Group &group, pipeline_shared_state<Scope, Stages> *state,
                                            unsigned producers, unsigned consumers) {
    if (group.thread_rank() == 0) {
        state->__members = group.size();
        for (__stage &stage : state->__stages) {
            __barrier_init<Scope>(&stage.produced, producers);
            __barrier_init<Scope>(&stage.consumed, consumers);
        }
    }
    group.sync();
    return pipeline<Scope>(state);
}

// A unified pipeline, in which every thread both produces and consumes.
template <class Group, thread_scope Scope, unsigned char Stages>
__device__ pipeline<Scope> make_pipeline(const Group &group, pipeline_shared_state<Scope, Stages> *state) {
    return __start_pipeline(group, state, group.size(), group.size());
}

// Partitioned pipelines, in which each thread does one or the other.
template <class Group, thread_scope Scope, unsigned char Stages>
__device__ pipeline<Scope> make_pipeline(const Group &group, pipeline_shared_state<Scope, Stages> *state,
                                         size_t producers) {
    return __start_pipeline(group, state, producers, group.size() - producers);
}

template <class Group, thread_scope Scope, unsigned char Stages>
__device__ pipeline<Scope> make_pipeline(const Group &group, pipeline_shared_state<Scope, Stages> *state,
                                         pipeline_role role) {
    if (group.thread_rank() == 0) state->__producers = 0;
    group.sync();
    if (role == pipeline_role::producer) __scoped<Scope>::add(&state->__producers, 1u);
    group.sync();
    return make_pipeline(group, state, (size_t)state->__producers);
}

template <unsigned char Newest> __device__ void pipeline_consumer_wait_prior(pipeline<thread_scope_thread> &own) {
    __pipeline_wait_prior(Newest);
    own.__unfinished = Newest;
}

template <thread_scope Scope>
__device__ void pipeline_producer_commit(pipeline<thread_scope_thread> &, barrier<Scope> &tracker) {
    __barrier_track_copies<Scope>(&tracker.__words);
}

template <class To, class From, class Size, thread_scope Scope>
__device__ async_contract_fulfillment memcpy_async(To *to, From *from, Size size, pipeline<Scope> &) {
    __copy_alone(to, from, size);
    return async_contract_fulfillment::async;
}

template <class Group, class To, class From, class Size, thread_scope Scope>
__device__ async_contract_fulfillment memcpy_async(const Group &group, To *to, From *from, Size size,
                                                   pipeline<Scope> &) {
    __copy_share(group.thread_rank(), group.size(), to, from, size);
    return async_contract_fulfillment::async;
}
#endif

}
