// `main` gets a thread of its own, and so a stack and a heap that Python has not used. Many programs add to
// an array that they never cleared, and give the right answer on a GPU because a new process's memory is zero.
#include <pthread.h>
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "runtime.h"

extern "C" char **environ;

namespace {

struct Start {
    int (*main)(int, char **, char **);
    int count;
    char **arguments;
    sigset_t blocked;
};

void *run_main(void *given) {
    Start &start = *(Start *)given;
    pthread_sigmask(SIG_SETMASK, &start.blocked, nullptr);
    catch_crashes();
    exit(start.main(start.count, start.arguments, environ));
}

}

// Returns only if `main` could not be started, with the reason, or has called pthread_exit.
extern "C" int gpu2cpu_start(int (*main)(int, char **, char **), int count, char **arguments) {
    Start start = {main, count, arguments};
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &start.blocked);  // The program's own signals must wake the program.

    rlimit stack;
    getrlimit(RLIMIT_STACK, &stack);
    pthread_t thread;
    pthread_attr_t settings;
    pthread_attr_init(&settings);
    pthread_attr_setstacksize(&settings, std::min<rlim_t>(stack.rlim_cur, STACK_REACH / 2));
    pthread_attr_setguardsize(&settings, STACK_REACH);  // A large local array must not leap over the guard.
    if (int error = pthread_create(&thread, &settings, run_main, &start)) return error;
    return pthread_join(thread, nullptr);
}
