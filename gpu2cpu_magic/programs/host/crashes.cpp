// A crashing program's last words: the address that it used, what is there, and where in its code it was.
// `endings.py` reads them. Nothing here allocates, as the crash may be inside malloc.
#include <dlfcn.h>
#include <execinfo.h>
#include <signal.h>
#include <unistd.h>

#include "races/races.h"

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
    if (Address(address) < NULL_PAGE) return "null";
    return stack_top - Address(address) < STACK_REACH ? "stack" : "other";
}

// dprintf would allocate its buffer.
template <class... Values> void say(const char *pattern, Values... values) {
    char text[1024];
    snprintf(text, sizeof text, pattern, values...);
    [[maybe_unused]] ssize_t written = write(bridge.crash_file, text, strlen(text));
}

// Gives each frame that is in the program's own code, as an offset in its file.
template <class Take> void walk_frames(Address instruction, Take take) {
    void *frames[MOST_FRAMES];
    Dl_info found;
    for (int i = 0, count = backtrace(frames, MOST_FRAMES); i < count; i++) {
        if (!dladdr(frames[i], &found)) continue;
        bool is_native = Address(found.dli_fbase) == native_program.start;
        if (!is_native && !strstr(found.dli_fname, layout::PROGRAM_FILE)) continue;
        bool is_past_call = Address(frames[i]) != instruction;
        take(Address(frames[i]) - (is_native ? native_program.shift : Address(found.dli_fbase)) - is_past_call);
    }
}

void set_handler(int signal, void (*handler)(int, siginfo_t *, void *), int flags) {
    struct sigaction action = {};
    action.sa_sigaction = handler;
    action.sa_flags = SA_SIGINFO | SA_ONSTACK | flags;
    sigaction(signal, &action, nullptr);
}

void report(int signal, siginfo_t *details, void *context) {
    if (handle_watch_signal(signal, *details, context)) return;
    trap_system_calls(false);
    ::signal(signal, SIG_DFL);
    alarm(2);  // In case the crash has left a lock held.
    open_pages();
    Allocation nothing = {}, *owner = owner_of(details->si_addr);
    bool has_address =
        (signal == SIGSEGV || signal == SIGBUS) && details->si_code > 0 && details->si_code < 128;
    Allocation &touched = has_address && owner ? *owner : nothing;
    say("%s\n%.200s\n%d\n%d\n", has_address ? state_of(details->si_addr) : "other",
        touched.made.label ? touched.made.label : "", touched.made.line, touched.freed.line);

    walk_frames(instruction_of(context), [](size_t offset) { say("%#zx\n", offset); });
    fflush(stdout);
    raise(signal);
}

void end_by_interrupt() {
    signal(SIGINT, SIG_DFL);
    kill(getpid(), SIGINT);
}

void interrupt(int, siginfo_t *, void *context) {
    if (is_kernel_running) {
        bridge.launch[layout::Launch::STOP] = layout::Stop::INTERRUPT;
        return;
    }
    trap_system_calls(false);
    say("%s\n", "interrupted host");
    walk_frames(instruction_of(context), [](size_t offset) { say("%#zx\n", offset); });
    end_by_interrupt();
}

}

void gpu2cpu::catch_interrupts() { set_handler(SIGINT, interrupt, SA_RESTART); }

void gpu2cpu::end_if_interrupted() {
    if (bridge.launch[layout::Launch::STOP] != layout::Stop::INTERRUPT) return;
    end_by_interrupt();
    for (;;) pause();  // Another thread may be the one that takes the signal.
}

Address gpu2cpu::instruction_of([[maybe_unused]] const void *context) {
#if defined __linux__ && defined __x86_64__
    return ((const ucontext_t *)context)->uc_mcontext.gregs[REG_RIP];
#elif defined __linux__ && defined __aarch64__
    return ((const ucontext_t *)context)->uc_mcontext.pc;
#else
    return 0;
#endif
}

Frames gpu2cpu::program_frames(Address instruction) {
    Frames frames;
    walk_frames(instruction, [&](Address offset) { frames.push_back(offset); });
    return frames;
}

// The program may have put in a handler of its own.
bool gpu2cpu::is_catching(int signal) {
    struct sigaction action;
    return sigaction(signal, nullptr, &action) == 0 && action.sa_sigaction == report;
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
    for (int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGABRT, SIGSYS})
        set_handler(signal, report, 0);
}
