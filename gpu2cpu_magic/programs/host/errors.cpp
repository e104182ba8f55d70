// Error codes: the last one, the sticky one, and telling Python which of them the program has seen.
#include "races/races.h"

namespace gpu2cpu {

static thread_local const At *innermost;
static bool is_sticky_error_known;

At::At(Site site) : site(site), outer(innermost) { innermost = this; }
At::~At() { innermost = outer; }

// A .c file is not rewritten, and neither is a call through a pointer.
const Site &current_site() {
    static const Site unknown = {"", 0, "a call to the CUDA runtime", "", false};
    return innermost ? innermost->site : unknown;
}

std::string place_of(const Site &site) {
    if (!site.line) return "earlier";
    bool is_elsewhere = strcmp(site.file, current_site().file);
    return format("on line %d", site.line) + (is_elsewhere ? format(" of %s", site.file) : "");
}

std::string format(const char *pattern, ...) {
    char text[2048];
    va_list values;
    va_start(values, pattern);
    vsnprintf(text, sizeof text, pattern, values);
    va_end(values);
    return text;
}

void refuse(cudaError_t code, const char *kind, Text message, Text note) {
    throw Refusal{code, kind, message.characters, note.characters};
}

void invalid(const char *kind, Text message, Text note) {
    refuse(cudaErrorInvalidValue, kind, message, note);
}

void warn(const char *kind, Text message, Text note) {
    bridge.mistake(cudaSuccess, false, kind, message.characters, note.characters, &current_site());
}

bool is_first_time_at_site() {
    constexpr int ADDRESS_BITS = 47;
    static auto &seen = *new std::set<Address>;
    return seen.insert(Address(current_site().file) + (Address(current_site().line) << ADDRESS_BITS)).second;
}

void blame(const char *kind, Text message, Text note) {
    bridge.mistake(cudaSuccess, true, kind, message.characters, note.characters, &current_site());
}

void LiveHandles::add(const void *handle) { live.insert(Address(handle)); }
void LiveHandles::remove(const void *handle) { live.erase(Address(handle)); }

void LiveHandles::check(const void *handle) const {
    if (!live.count(Address(handle)))
        refuse(cudaErrorInvalidResourceHandle, strstr(current_site().word, "Destroy") ? nullptr : "use-after-free",
               format("was given %s that was never created, or has been destroyed", noun));
}

// Tells Python that the program has seen an error, unless the call's result is thrown away.
static cudaError_t handed_over(cudaError_t code) {
    if (code && !current_site().is_ignored) bridge.fetched(code);
    return code;
}

// The caller holds the lock.
static cudaError_t attempt(Body body) {
    InsideRuntime inside;
    try {
        body();
        return cudaSuccess;
    } catch (const Refusal &refusal) {
        bridge.mistake(refusal.code, refusal.kind != nullptr, refusal.kind, refusal.message.c_str(),
                       refusal.note.c_str(), &current_site());
        return handed_over(last_error = refusal.code);
    }
}

cudaError_t query(Body body) {
    Locked locked(the_lock);
    return attempt(body);
}

// A kernel's failure shows at the next call that uses the device, as a GPU would not have started it before.
cudaError_t api(Body body) {
    Locked locked(the_lock);
    is_sticky_error_known = sticky_error;
    if (!sticky_error) return attempt(body);
    flush_device_output();
    return handed_over(last_error = sticky_error);
}

}

cudaError_t cudaPeekAtLastError() {
    Locked locked(the_lock);
    cudaError_t code = sticky_error && is_sticky_error_known ? sticky_error : last_error;
    if (code) bridge.fetched(code);
    return code;
}

cudaError_t cudaGetLastError() {
    cudaError_t code = cudaPeekAtLastError();
    last_error = cudaSuccess;
    return code;
}

const char *cudaGetErrorName(cudaError_t error) {
#define NAME_OF(name, code, text) if (error == code) return #name;
    GPU2CPU_ERRORS(NAME_OF)
    return "unrecognized error code";
}

const char *cudaGetErrorString(cudaError_t error) {
#define TEXT_OF(name, code, text) if (error == code) return text;
    GPU2CPU_ERRORS(TEXT_OF)
    return "unrecognized error code";
}
