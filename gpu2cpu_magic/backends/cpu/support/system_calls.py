"""What the routines need of the operating system: clocks, semaphores, threads and pages."""

from mmap import MAP_ANONYMOUS, MAP_PRIVATE, PROT_READ, PROT_WRITE
from time import CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID

from ....system import IS_MAC
from ..layout import WORD
from ..llvm.builder import INT
from .intrinsics import c_function, on_stack
from .subset.language import compiled, words_at

SEMAPHORE_WORDS = 4
TIMESPEC_BYTES = 2 * WORD
ATTRIBUTE_BYTES = 128  # More than any system's `pthread_attr_t`.
MAP_FAILED = FOR_EVER = NO_FILE = -1

clock_gettime = c_function("clock_gettime")
getpid = c_function("getpid", INT)
sched_yield, usleep = c_function("sched_yield"), c_function("usleep")
mmap, munmap, memset = c_function("mmap"), c_function("munmap"), c_function("memset")
sem_init, sem_destroy = c_function("sem_init"), c_function("sem_destroy")
sem_post, sem_wait = c_function("sem_post"), c_function("sem_wait", INT)
dispatch_semaphore_create = c_function("dispatch_semaphore_create")
dispatch_semaphore_signal = c_function("dispatch_semaphore_signal")
dispatch_semaphore_wait = c_function("dispatch_semaphore_wait")
dispatch_release = c_function("dispatch_release")
pthread_attr_init, pthread_attr_destroy = c_function("pthread_attr_init"), c_function("pthread_attr_destroy")
pthread_attr_setstacksize = c_function("pthread_attr_setstacksize")
pthread_create, pthread_join = c_function("pthread_create", INT), c_function("pthread_join")


@compiled
def _read_clock(which: int) -> int:
    reading = words_at(on_stack(TIMESPEC_BYTES))
    clock_gettime(which, reading)
    return reading[0] * 1_000_000_000 + reading[1]


@compiled
def now() -> int:
    """The time in nanoseconds."""
    return _read_clock(CLOCK_MONOTONIC)


@compiled
def thread_time() -> int:
    """For how many nanoseconds this thread has had a core."""
    return _read_clock(CLOCK_THREAD_CPUTIME_ID)


# A post never waits, where a condition variable's lock may be held by a thread that has lost its core.
# macOS has no unnamed POSIX semaphores.


@compiled
def make_semaphore(semaphore: int) -> None:
    if IS_MAC:
        words_at(semaphore)[0] = dispatch_semaphore_create(0)
    else:
        sem_init(semaphore, 0, 0)


@compiled
def destroy_semaphore(semaphore: int) -> None:
    if IS_MAC:
        dispatch_release(words_at(semaphore)[0])
    else:
        sem_destroy(semaphore)


@compiled
def post(semaphore: int) -> None:
    if IS_MAC:
        dispatch_semaphore_signal(words_at(semaphore)[0])
    else:
        sem_post(semaphore)


@compiled
def sleep_until_posted(semaphore: int) -> None:
    if IS_MAC:
        dispatch_semaphore_wait(words_at(semaphore)[0], FOR_EVER)
    else:
        while sem_wait(semaphore):
            continue  # A signal has cut the wait short.


@compiled
def start_thread(body: int, argument: int, stack_bytes: int) -> int:
    """Gives the new thread's handle, or 0 if the system allows no more."""
    attributes, handle = on_stack(ATTRIBUTE_BYTES), words_at(on_stack(WORD))
    pthread_attr_init(attributes)
    pthread_attr_setstacksize(attributes, stack_bytes)
    error = pthread_create(handle, attributes, body, argument)
    pthread_attr_destroy(attributes)
    return 0 if error else handle[0]


@compiled
def map_pages(size: int) -> int:
    """Zeroed pages, which cost nothing until they are touched. Gives 0 if there is no room."""
    pages = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, NO_FILE, 0)
    return 0 if pages == MAP_FAILED else pages
