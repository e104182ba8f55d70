// A crashing program's last words: the address that it used, what is there, and where in its code it was.
// `endings.py` reads them. Nothing here allocates, as the crash may be inside malloc.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include "runtime.h"

namespace {

constexpr int MOST_FRAMES = 32;
constexpr int MALLOC_HEADER = 16;  // `free` reads these bytes, in front of the pointer that it is given.
Address stack_top;

const char *state_of(const void *address) {
    constexpr Address NULL_PAGE = 1 << 16;
    Allocation *owner = owner_of(address);
    if (owner && owner->is_freed) return "freed";
    if (is_hidden(address)) return owner_of((char *)address + MALLOC_HEADER) && !owner ? "header" : "device";
    if (is_copying) return "copy";
    return Address(address) < NULL_PAGE                 ? "null"
           : stack_top - Address(address) < STACK_REACH ? "stack"
                                                        : "other";
}

// dprintf would allocate its buffer.
template <class... Values> void say(const char *pattern, Values... values) {
    char text[1024];
    snprintf(text, sizeof text, pattern, values...);
    [[maybe_unused]] ssize_t written = write(bridge.crash_file, text, strlen(text));
}

void report(int signal, siginfo_t *details, void *) {
    alarm(2);  // In case the crash has left a lock held.
    Allocation nothing = {}, *owner = owner_of(details->si_addr);
    bool has_address =
        (signal == SIGSEGV || signal == SIGBUS) && details->si_code > 0 && details->si_code < 128;
    Allocation &it = has_address && owner ? *owner : nothing;
    say("%s\n%.200s\n%d\n%d\n", has_address ? state_of(details->si_addr) : "other",
        it.made.label ? it.made.label : "", it.made.line, it.freed.line);

    void *frames[MOST_FRAMES];
    Dl_info found;
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++)
        if (dladdr(frames[i], &found) && strstr(found.dli_fname, layout::PROGRAM_FILE))
            // The third frame is the faulting instruction. The later ones are just past their calls.
            say("%#zx\n", size_t((char *)frames[i] - (char *)found.dli_fbase - (i > 2)));
    fflush(stdout);
    raise(signal);
}

}

void gpu2cpu::catch_crashes() {
    static char memory[1 << 17];  // The stack itself may be what has run out.
    stack_t spare = {};
    spare.ss_sp = memory;
    spare.ss_size = sizeof memory;
    sigaltstack(&spare, nullptr);
    stack_top = Address(&spare);

    void *frame;
    backtrace(&frame, 1);  // Its first call loads a library.
    struct sigaction action = {};
    action.sa_sigaction = report;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | SA_RESETHAND;
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT})
        sigaction(signal, &action, nullptr);
}
