// What the program imports from other libraries, which shows what it may do.
//
// A system call does not fault, so a race in a call such as `fwrite` would not be seen. The usual ones are therefore
// wrapped, to check their buffers. The wrappers go into the global offset tables of the program and of the C++
// library, which is done only once there is memory to watch.
#include "races.h"

#if defined __linux__ && (defined __x86_64__ || defined __aarch64__)
#include <dlfcn.h>
#include <link.h>
#include <sys/mman.h>
#include <sys/uio.h>
#include <unistd.h>

namespace gpu2cpu {
namespace imports {

constexpr int NONE = -1, VECTOR = -2;

// The numbers are positions of arguments. The buffer has `size` times `count` bytes. With `VECTOR` as its size, it
// is an array of `count` iovecs.
struct Wrapped {
    const char *name;
    Action action;
    int buffer, size, count = NONE;
};

constexpr Wrapped WRAPPED[] = {
    {"read", WRITE, 1, 2}, {"__read_chk", WRITE, 1, 2}, {"write", READ, 1, 2},
    {"pread", WRITE, 1, 2}, {"pread64", WRITE, 1, 2}, {"__pread_chk", WRITE, 1, 2}, {"__pread64_chk", WRITE, 1, 2},
    {"pwrite", READ, 1, 2}, {"pwrite64", READ, 1, 2},
    {"readv", WRITE, 1, VECTOR, 2}, {"writev", READ, 1, VECTOR, 2},
    {"fread", WRITE, 0, 1, 2}, {"fread_unlocked", WRITE, 0, 1, 2}, {"__fread_chk", WRITE, 0, 2, 3},
    {"fwrite", READ, 0, 1, 2}, {"fwrite_unlocked", READ, 0, 1, 2},
    {"recv", WRITE, 1, 2}, {"recvfrom", WRITE, 1, 2}, {"send", READ, 1, 2}, {"sendto", READ, 1, 2},
};
constexpr size_t COUNT = std::size(WRAPPED);

constexpr const char *THREAD_STARTERS[] = {"pthread_create", "thrd_create", "GOMP_parallel", "__kmpc_fork_call",
                                           "_ZNSt6thread15_M_start_thread"};

// With these, the program may set up signals or threads in ways that we do not see. Each is the start of a name.
constexpr const char *PROCESS_CHANGERS[] = {"sig", "__sysv_signal", "bsd_signal", "pthread_sigmask", "syscall",
                                            "clone", "dlopen", "dlsym", "aio_", "lio_", "timer_create",
                                            "mq_notify", "getaddrinfo_a"};
constexpr const char *STANDARD_LIBRARIES[] = {"libc.", "libm.", "libdl.", "librt.", "libpthread.", "libstdc++.",
                                              "libgcc_s.", "ld-linux", layout::RUNTIME_FILE};

// Each of the wrapped functions takes at most six integers or pointers, which travel in the same registers.
using Function = Word (*)(Word, Word, Word, Word, Word, Word);
Function originals[COUNT];
bool has_threads, has_stream_flags, has_outside_help;

template <size_t count> bool starts_with_any(const char *name, const char *const (&starts)[count]) {
    return std::any_of(starts, starts + count, [&](const char *start) { return !strncmp(name, start, strlen(start)); });
}

void check_buffers(const Wrapped &wrapped, const Word *arguments) {
    Word buffer = arguments[wrapped.buffer], count = wrapped.count == NONE ? 1 : arguments[wrapped.count];
    if (wrapped.size != VECTOR) return check_host_buffer(buffer, arguments[wrapped.size] * count, wrapped.action);
    for (const iovec *part = (iovec *)buffer; part < (iovec *)buffer + int(count); part++)
        check_host_buffer(Address(part->iov_base), part->iov_len, wrapped.action);
}

template <size_t index> Word wrapper(Word first, Word second, Word third, Word fourth, Word fifth, Word sixth) {
    const Word arguments[] = {first, second, third, fourth, fifth, sixth};
    if (is_watching) check_buffers(WRAPPED[index], arguments);
    return originals[index](first, second, third, fourth, fifth, sixth);
}

template <size_t... indices> Function wrapper_at(size_t index, std::index_sequence<indices...>) {
    static constexpr Function wrappers[] = {wrapper<indices>...};
    return wrappers[index];
}

void redirect(const char *name, Function *slot) {
    for (size_t index = 0; index < COUNT; index++) {
        if (strcmp(name, WRAPPED[index].name)) continue;
        originals[index] = Function(dlsym(RTLD_DEFAULT, name));
        Address page = Address(slot) / getpagesize() * getpagesize();
        if (originals[index] && mprotect((void *)page, getpagesize(), PROT_READ | PROT_WRITE) == 0)
            *slot = wrapper_at(index, std::make_index_sequence<COUNT>());
    }
}

// Goes through the functions that one library imports.
int redirect_imports(dl_phdr_info *library, size_t, void *) {
    bool is_program = native_program.start ? !*library->dlpi_name : !!strstr(library->dlpi_name, layout::PROGRAM_FILE);
    if (!is_program && !strstr(library->dlpi_name, "/libstdc++")) return 0;
    Address base = library->dlpi_addr, tags[DT_NUM] = {};
    std::vector<Address> needed;  // Where each library's name is in the string table.
    for (int i = 0; i < library->dlpi_phnum; i++) {
        if (library->dlpi_phdr[i].p_type != PT_DYNAMIC) continue;
        for (auto *entry = (Elf64_Dyn *)(base + library->dlpi_phdr[i].p_vaddr); entry->d_tag; entry++)
            if (entry->d_tag == DT_NEEDED) needed.push_back(entry->d_un.d_val);
            else if (entry->d_tag < DT_NUM) tags[entry->d_tag] = entry->d_un.d_ptr;
    }
    auto table = [&](int tag) { return tags[tag] < base ? base + tags[tag] : tags[tag]; };  // musl leaves offsets.
    for (Address name : needed)
        has_outside_help |= is_program && !starts_with_any(basename((char *)table(DT_STRTAB) + name), STANDARD_LIBRARIES);
    for (auto [start, size] : {std::pair(DT_JMPREL, DT_PLTRELSZ), std::pair(DT_RELA, DT_RELASZ)})
        for (size_t i = 0; i < tags[size] / sizeof(Elf64_Rela); i++) {
            const Elf64_Rela &relocation = ((Elf64_Rela *)table(start))[i];
            const Elf64_Sym &symbol = ((Elf64_Sym *)table(DT_SYMTAB))[ELF64_R_SYM(relocation.r_info)];
            const char *name = (char *)table(DT_STRTAB) + symbol.st_name;
            if (symbol.st_shndx != SHN_UNDEF || !*name) continue;
            has_threads |= is_program && starts_with_any(name, THREAD_STARTERS);
            has_outside_help |= is_program && starts_with_any(name, PROCESS_CHANGERS);
            has_stream_flags |= strstr(name, "cudaStreamCreateWith") != nullptr;
            redirect(name, (Function *)(base + relocation.r_offset));
        }
    return 0;
}

}

bool can_watch() {
    static const bool is_redirected = dl_iterate_phdr(imports::redirect_imports, nullptr) == 0;
    return is_redirected;
}

bool may_start_threads() { return can_watch() && imports::has_threads; }
bool may_make_non_blocking_streams() { return can_watch() && imports::has_stream_flags; }
bool is_self_contained() { return !may_start_threads() && !imports::has_outside_help; }

}
#else
bool gpu2cpu::can_watch() { return false; }
bool gpu2cpu::may_start_threads() { return true; }
bool gpu2cpu::may_make_non_blocking_streams() { return true; }
bool gpu2cpu::is_self_contained() { return false; }
#endif
