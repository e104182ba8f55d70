// Starts a *native* program: one that the system's linker has made, as `g++ main.o kernels.o -lcudart` does.
//
// Python cannot load such a program, so the program loads Python. This constructor runs twice, before any of the
// program's own code. The first time, it replaces the process with the usual parent, `starting.py`. That starts the
// program again as its worker, and the constructor then connects the runtime to `worker/embedded.py`.
//
// `toolkit.py` defines PYTHON and STARTER. Only the toolkit's copy of the runtime has this file.
#include <dlfcn.h>
#include <link.h>
#include <signal.h>
#include <sys/auxv.h>
#include <unistd.h>

#include <cerrno>
#include <climits>

#include "runtime.h"

namespace {

[[noreturn]] void give_up(const char *what, const char *why) {
    fprintf(stderr, "gpu2cpu: error: cannot %s: %s\n", what, why);
    _exit(1);
}

[[noreturn]] void become_parent(int count, char **arguments) {
    char program[PATH_MAX] = {};
    if (readlink("/proc/self/exe", program, sizeof program - 1) < 0) give_up("find the program", strerror(errno));
    std::vector<const char *> words = {PYTHON, "-P", "-m", STARTER, program};
    words.insert(words.end(), arguments, arguments + count + 1);  // With the null that ends them.
    execv(PYTHON, const_cast<char **>(words.data()));
    give_up("run " PYTHON, strerror(errno));
}

// Python starts on a thread of its own, so that `main` gets a heap that nothing has used; see start.cpp.
void *start_python(void *library) {
    void *python = dlopen((const char *)library, RTLD_NOW | RTLD_GLOBAL);
    if (!python) give_up("load Python", dlerror());
    auto initialise = (void (*)(int handles_signals))dlsym(python, "Py_InitializeEx");
    auto run = (int (*)(const char *))dlsym(python, "PyRun_SimpleString");
    auto release_lock = (void *(*)())dlsym(python, "PyEval_SaveThread");
    initialise(false);
    if (run("from gpu2cpu_magic.programs.worker.embedded import connect; bridge = connect()")) _exit(1);
    release_lock();
    return nullptr;
}

__attribute__((constructor)) void start(int count, char **arguments) {
    char *library = getenv("GPU2CPU_LIBPYTHON");
    if (!library) become_parent(count, arguments);

    Dl_info found;
    link_map *program;
    dladdr1((void *)getauxval(AT_ENTRY), &found, (void **)&program, RTLD_DL_LINKMAP);
    native_program = {Address(found.dli_fbase), program->l_addr};

    pthread_t thread;
    if (int error = pthread_create(&thread, nullptr, start_python, library)) give_up("start Python", strerror(error));
    pthread_join(thread, nullptr);
    catch_crashes();
}

}
