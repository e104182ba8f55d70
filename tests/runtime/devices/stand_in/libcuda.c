// A stand-in for NVIDIA's driver, written from the documented driver API. It has two cards.
//
// It keeps contexts, memory, modules and events, and refuses the calls that a real driver would. A cubin's
// symbols are read from its ELF tables. It cannot run machine code: `play` is called in each kernel's place.

#include <elf.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum {
    SUCCESS = 0, INVALID_VALUE = 1, OUT_OF_MEMORY = 2, NOT_INITIALIZED = 3, INVALID_DEVICE = 101,
    INVALID_IMAGE = 200, INVALID_CONTEXT = 201, NO_BINARY_FOR_GPU = 209, INVALID_HANDLE = 400,
    NOT_FOUND = 500, NOT_READY = 600, COOPERATIVE_LAUNCH_TOO_LARGE = 720,
};
enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76, MAX_DYNAMIC_SHARED_SIZE_BYTES = 8 };
enum { CARDS = 2, MEMORY = 1 << 28, USUAL_SHARED = 48 << 10, RESIDENT_BLOCKS = 64, MOST_OBJECTS = 1 << 14 };

#define REQUIRE(condition, error) do { if (!(condition)) return error; } while (0)

// ---- Cards and contexts

typedef struct {
    const char *name;
    int architecture, most_shared;
    bool is_retained;
    int fault;  // After a kernel's fault, every call gives it.
} Context;

Context contexts[CARDS] = {{"Stand-in 90", 90, 227 << 10}, {"Stand-in 75", 75, 64 << 10}};
int driver_version = 13000;
static bool is_initialised;
static _Thread_local Context *stack[16];
static _Thread_local int depth;

static Context *current(void) { return depth ? stack[depth - 1] : NULL; }
#define NEEDS_CONTEXT REQUIRE(current(), INVALID_CONTEXT); REQUIRE(!current()->fault, current()->fault)
#define NEEDS_CARD(card) REQUIRE(is_initialised, NOT_INITIALIZED); REQUIRE(0 <= card && card < CARDS, INVALID_DEVICE)

int cuInit(unsigned flags) { REQUIRE(!flags, INVALID_VALUE); is_initialised = true; return SUCCESS; }
int cuDriverGetVersion(int *version) { *version = driver_version; return SUCCESS; }
int cuDeviceGetCount(int *count) { NEEDS_CARD(0); *count = CARDS; return SUCCESS; }
int cuDeviceGet(int *card, int number) { NEEDS_CARD(number); *card = number; return SUCCESS; }

int cuDeviceGetName(char *name, int room, int card) {
    NEEDS_CARD(card);
    strncpy(name, contexts[card].name, room);
    return SUCCESS;
}

int cuDeviceGetAttribute(int *value, int attribute, int card) {
    NEEDS_CARD(card);
    REQUIRE(attribute == CAPABILITY_MAJOR || attribute == CAPABILITY_MINOR, INVALID_VALUE);
    *value = attribute == CAPABILITY_MAJOR ? contexts[card].architecture / 10 : contexts[card].architecture % 10;
    return SUCCESS;
}

int cuGetErrorString(int error, const char **words) { *words = "the stand-in refuses"; return SUCCESS; }

// NVRTC asks for the driver's private functions, and does without them.
int cuGetExportTable(const void **table, const void *identity) { return NOT_FOUND; }

int cuDevicePrimaryCtxRetain(Context **context, int card) {
    NEEDS_CARD(card);
    *context = &contexts[card];
    contexts[card].is_retained = true;
    return SUCCESS;
}

int cuCtxPushCurrent(Context *context) {
    REQUIRE(context && context->is_retained && depth < 16, INVALID_CONTEXT);
    stack[depth++] = context;
    return SUCCESS;
}

int cuCtxPopCurrent(Context **context) {
    REQUIRE(depth, INVALID_CONTEXT);
    *context = stack[--depth];
    return SUCCESS;
}

int cuCtxSynchronize(void) { NEEDS_CONTEXT; return SUCCESS; }

// ---- All that a context owns. A handle is an object's address, and no object's place is used twice.

typedef enum { GONE, ALLOCATION, EVENT, MODULE, VARIABLE, FUNCTION } Kind;

typedef struct Object {
    Kind kind;
    Context *context;
    char *content;          // Of an allocation or a variable. A module has its image's address here.
    size_t size;            // A function has its limit of dynamic shared memory here.
    struct Object *module;  // Of a variable or a function,
    char *name;             // with its symbol.
    enum { FRESH, PENDING, DONE } state;  // Of an event.
} Object;

Object objects[MOST_OBJECTS];
int object_count;

static Object *make(Kind kind) {
    if (object_count == MOST_OBJECTS) abort();
    objects[object_count] = (Object){kind, current()};
    return &objects[object_count++];
}

static bool is_a(Kind kind, Object *object) { return object && object->kind == kind && object->context == current(); }

#define FOR_EACH(object) for (Object *object = objects; object < objects + object_count; object++)

// ---- Memory

size_t bytes_uploaded, bytes_downloaded;

static char *new_memory(size_t size, int filling) { return memset(aligned_alloc(256, size / 256 * 256 + 256), filling, size); }

static Object *holder_of(const char *start, size_t size) {
    FOR_EACH(object) {
        bool is_memory = is_a(ALLOCATION, object) || is_a(VARIABLE, object);
        if (is_memory && object->content <= start && start + size <= object->content + object->size) return object;
    }
    return NULL;
}

int cuMemAlloc(char **address, size_t size) {
    NEEDS_CONTEXT;
    REQUIRE(size, INVALID_VALUE);
    REQUIRE(size <= MEMORY, OUT_OF_MEMORY);
    Object *allocation = make(ALLOCATION);
    allocation->size = size;
    *address = allocation->content = new_memory(size, 0xab);
    return SUCCESS;
}

int cuMemFree(char *address) {
    NEEDS_CONTEXT;
    Object *allocation = holder_of(address, 1);
    REQUIRE(is_a(ALLOCATION, allocation) && allocation->content == address, INVALID_VALUE);
    free(address);
    allocation->kind = GONE;
    return SUCCESS;
}

static int copy(char *to, const char *from, size_t size, bool is_upload) {
    NEEDS_CONTEXT;
    REQUIRE(holder_of(is_upload ? to : from, size) && !holder_of(is_upload ? from : to, 1), INVALID_VALUE);
    memcpy(to, from, size);
    *(is_upload ? &bytes_uploaded : &bytes_downloaded) += size;
    return SUCCESS;
}

int cuMemcpyHtoD(char *to, const char *from, size_t size) { return copy(to, from, size, true); }
int cuMemcpyDtoH(char *to, const char *from, size_t size) { return copy(to, from, size, false); }

// ---- Modules

static int architecture_of(const Elf64_Ehdr *header) {
    return header->e_ident[EI_ABIVERSION] < 8 ? header->e_flags & 0xff : header->e_flags >> 8 & 0xff;
}

static void add_symbol(Object *module, const Elf64_Sym *symbol, const char *name, const Elf64_Shdr *section) {
    bool is_function = ELF64_ST_TYPE(symbol->st_info) == STT_FUNC;
    Object *object = make(is_function ? FUNCTION : VARIABLE);
    object->module = module;
    object->name = strdup(name);
    object->size = is_function ? USUAL_SHARED : symbol->st_size;
    if (is_function) return;
    object->content = new_memory(object->size, 0);
    if (section->sh_type != SHT_NOBITS)
        memcpy(object->content, module->content + section->sh_offset + symbol->st_value, object->size);
}

int cuModuleLoadData(Object **module, char *image) {
    NEEDS_CONTEXT;
    const Elf64_Ehdr *header = (Elf64_Ehdr *)image;
    REQUIRE(!memcmp(image, ELFMAG, SELFMAG), INVALID_IMAGE);
    REQUIRE(architecture_of(header) == current()->architecture, NO_BINARY_FOR_GPU);
    *module = make(MODULE);
    (*module)->content = image;

    const Elf64_Shdr *sections = (Elf64_Shdr *)(image + header->e_shoff), *table = sections;
    while (table->sh_type != SHT_SYMTAB) table++;
    const Elf64_Sym *symbols = (Elf64_Sym *)(image + table->sh_offset);
    const char *names = image + sections[table->sh_link].sh_offset;
    for (const Elf64_Sym *symbol = symbols; symbol < symbols + table->sh_size / sizeof *symbol; symbol++)
        if (symbol->st_size && symbol->st_shndx)
            add_symbol(*module, symbol, names + symbol->st_name, &sections[symbol->st_shndx]);
    return SUCCESS;
}

int cuModuleUnload(Object *module) {
    NEEDS_CONTEXT;
    REQUIRE(is_a(MODULE, module), INVALID_HANDLE);
    FOR_EACH(object) if (object == module || object->module == module) object->kind = GONE;
    return SUCCESS;
}

static int find(Object **found, Kind kind, Object *module, const char *name) {
    NEEDS_CONTEXT;
    REQUIRE(is_a(MODULE, module), INVALID_HANDLE);
    FOR_EACH(object)
        if (object->kind == kind && object->module == module && !strcmp(object->name, name)) {
            *found = object;
            return SUCCESS;
        }
    return NOT_FOUND;
}

int cuModuleGetFunction(Object **function, Object *module, const char *name) {
    return find(function, FUNCTION, module, name);
}

int cuModuleGetGlobal(char **address, size_t *size, Object *module, const char *name) {
    Object *variable;
    int error = find(&variable, VARIABLE, module, name);
    REQUIRE(!error, error);
    *address = variable->content;
    *size = variable->size;
    return SUCCESS;
}

// ---- Launches

#define NEEDS_FUNCTION NEEDS_CONTEXT; REQUIRE(is_a(FUNCTION, function), INVALID_HANDLE)

int cuFuncGetAttribute(int *value, int attribute, Object *function) {
    NEEDS_FUNCTION;
    REQUIRE(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES, INVALID_VALUE);
    *value = function->size;
    return SUCCESS;
}

int cuFuncSetAttribute(Object *function, int attribute, int value) {
    NEEDS_FUNCTION;
    REQUIRE(attribute == MAX_DYNAMIC_SHARED_SIZE_BYTES && value <= current()->most_shared, INVALID_VALUE);
    function->size = value;
    return SUCCESS;
}

// It gives the kernel's fault, or 0. The sizes are the grid's three, the block's three, and shared memory's.
int (*play)(Object *function, const unsigned *sizes, void **arguments, bool is_cooperative);

static int launch(Object *function, const unsigned *sizes, void **arguments, bool is_cooperative) {
    NEEDS_FUNCTION;
    uint64_t blocks = (uint64_t)sizes[0] * sizes[1] * sizes[2], threads = sizes[3] * sizes[4] * sizes[5];
    REQUIRE(blocks && threads && threads <= 1024 && sizes[6] <= function->size, INVALID_VALUE);
    REQUIRE(!is_cooperative || blocks <= RESIDENT_BLOCKS, COOPERATIVE_LAUNCH_TOO_LARGE);
    current()->fault = play(function, sizes, arguments, is_cooperative);  // Only later calls report it.
    return SUCCESS;
}

#define SIZES unsigned gx, unsigned gy, unsigned gz, unsigned bx, unsigned by, unsigned bz, unsigned shared

int cuLaunchKernel(Object *function, SIZES, void *stream, void **arguments, void **extra) {
    REQUIRE(!stream && !extra, INVALID_VALUE);
    return launch(function, (unsigned[]){gx, gy, gz, bx, by, bz, shared}, arguments, false);
}

int cuLaunchCooperativeKernel(Object *function, SIZES, void *stream, void **arguments) {
    REQUIRE(!stream, INVALID_VALUE);
    return launch(function, (unsigned[]){gx, gy, gz, bx, by, bz, shared}, arguments, true);
}

// ---- Events. Each is not ready when it is first asked.

#define NEEDS_EVENT(event) NEEDS_CONTEXT; REQUIRE(is_a(EVENT, event), INVALID_HANDLE)

int cuEventCreate(Object **event, unsigned flags) { NEEDS_CONTEXT; *event = make(EVENT); return SUCCESS; }
int cuEventDestroy(Object *event) { NEEDS_EVENT(event); event->kind = GONE; return SUCCESS; }
int cuEventRecord(Object *event, void *stream) { NEEDS_EVENT(event); event->state = PENDING; return SUCCESS; }

int cuEventQuery(Object *event) {
    NEEDS_EVENT(event);
    if (event->state != PENDING) return SUCCESS;
    event->state = DONE;
    return NOT_READY;
}

int cuEventElapsedTime(float *milliseconds, Object *start, Object *end) {
    NEEDS_EVENT(start);
    REQUIRE(is_a(EVENT, end) && start->state != FRESH && end->state != FRESH, INVALID_HANDLE);
    REQUIRE(end->state == DONE, NOT_READY);
    *milliseconds = 2;
    return SUCCESS;
}

// ---- How the bindings find all of these. They ask for the form that a function had in some version of CUDA.

int cuGetProcAddress_v2(const char *name, void **address, int version, uint64_t flags, int *status) {
#define ENTRY(function) {#function, (void *)function}
    static const struct { const char *name; void *address; } entries[] = {
        ENTRY(cuInit), ENTRY(cuDriverGetVersion), ENTRY(cuGetErrorString), ENTRY(cuDevicePrimaryCtxRetain),
        ENTRY(cuCtxPushCurrent), ENTRY(cuCtxPopCurrent), ENTRY(cuCtxSynchronize), ENTRY(cuMemAlloc),
        ENTRY(cuMemFree), ENTRY(cuMemcpyHtoD), ENTRY(cuMemcpyDtoH), ENTRY(cuModuleLoadData),
        ENTRY(cuModuleUnload), ENTRY(cuModuleGetFunction), ENTRY(cuModuleGetGlobal), ENTRY(cuFuncGetAttribute),
        ENTRY(cuFuncSetAttribute), ENTRY(cuLaunchKernel), ENTRY(cuLaunchCooperativeKernel), ENTRY(cuEventCreate),
        ENTRY(cuEventDestroy), ENTRY(cuEventRecord), ENTRY(cuEventQuery), ENTRY(cuEventElapsedTime),
    };
    // Whatever version it claims, it has no form that came after CUDA 12.8, so our code can rely on none.
    *address = NULL;
    for (size_t at = 0; at < sizeof entries / sizeof *entries; at++)
        if (!strcmp(name, entries[at].name) && version <= 12080) *address = entries[at].address;
    if (status) *status = !*address;
    return SUCCESS;
}
