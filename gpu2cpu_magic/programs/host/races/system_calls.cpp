// A system call does not fault on a closed page: it fails. Linux's syscall user dispatch turns each system call of
// one thread into a SIGSYS while a byte, the selector, is set. That lets the watch open its pages first.
#include "races.h"

#if defined __linux__ && defined __x86_64__
#include <errno.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

namespace gpu2cpu {
namespace system_calls {

// Linux has had these since 5.11, so older headers lack their names.
constexpr long SET_USER_DISPATCH = 59, DISPATCH_ON = 1, SIGNAL_FROM_DISPATCH = 2;
constexpr long INSTRUCTION_BYTES = 2, RESTORER_BYTES = 16;

// These do the same in a signal handler as outside it.
constexpr long ORDINARY[] = {
    SYS_read,  SYS_readv,  SYS_write,      SYS_writev,          SYS_openat,      SYS_close,   SYS_lseek,
    SYS_fstat, SYS_ioctl,  SYS_newfstatat, SYS_clock_gettime,   SYS_getrusage,   SYS_times,   SYS_gettimeofday,
    SYS_time,  SYS_getpid, SYS_nanosleep,  SYS_clock_nanosleep, SYS_sched_yield, SYS_madvise, SYS_getrandom,
    SYS_brk,   SYS_mmap,   SYS_munmap,     SYS_mprotect,
};

pthread_t thread;  // A program's constructors run on one thread, and its `main` on another.
volatile char *selector;

// The C library's code that returns from a signal handler is left free to make its system call.
volatile char *start_dispatch() {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, nullptr, &blocked);
    for (int signal : {SIGSEGV, SIGTRAP, SIGSYS})
        if (sigismember(&blocked, signal)) return nullptr;
    struct sigaction action = {};
    sigaction(SIGSYS, nullptr, &action);
    void *page = mmap(0, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);  // It is never closed.
    if (!action.sa_restorer || page == MAP_FAILED) return nullptr;
    return prctl(SET_USER_DISPATCH, DISPATCH_ON, action.sa_restorer, RESTORER_BYTES, page) ? nullptr : (char *)page;
}

}

bool can_trap_system_calls() {
    using namespace system_calls;
    if (!is_self_contained()) return false;
    if (std::exchange(thread, pthread_self()) != pthread_self()) selector = start_dispatch();
    return selector;
}

void trap_system_calls(bool is_on) {
    using namespace system_calls;
    if (selector) *selector = is_on;
}

bool is_trapped_system_call(int signal, const siginfo_t &details) {
    return signal == SIGSYS && details.si_code == system_calls::SIGNAL_FROM_DISPATCH;
}

bool make_trapped_system_call(void *context) {
    using namespace system_calls;
    greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (!std::count(std::begin(ORDINARY), std::end(ORDINARY), registers[REG_RAX])) {
        registers[REG_RIP] -= INSTRUCTION_BYTES;
        return false;
    }
    long result = syscall(registers[REG_RAX], registers[REG_RDI], registers[REG_RSI], registers[REG_RDX],
                          registers[REG_R10], registers[REG_R8], registers[REG_R9]);
    registers[REG_RAX] = result == -1 ? -errno : result;
    return true;
}

}
#else
bool gpu2cpu::can_trap_system_calls() { return false; }
void gpu2cpu::trap_system_calls(bool) {}
bool gpu2cpu::is_trapped_system_call(int, const siginfo_t &) { return false; }
bool gpu2cpu::make_trapped_system_call(void *) { return false; }
#endif
