"""The process's one pool of threads. Launches use it, and so do a program's long copies and products.

A *job* is a function that each thread calls with its own number, and that takes pieces of work until none is
left. The caller is thread 0, and can do the whole job alone. It only *invites* the pool's *helpers*. When it
runs out of pieces it withdraws the invitations that are still open, and waits for just those helpers that
are at work. OpenMP, by contrast, waits for every thread to come to a barrier, which on a busy machine takes
a time slice of the system's scheduler: many times a short launch.

A helper may still lose its core with a piece in hand. So each keeps an account of the time that it has saved
the caller, less the time that it has held it up. One that is in debt rests, for many times as long.
"""

from enum import IntEnum

from ..layout import MOST_RESIDENT
from .intrinsics import atomic_load, compare_and_swap, exchange, global_record
from .records import field_address
from .subset.language import Words, call_address, compiled, words_at
from .system_calls import (
    SEMAPHORE_WORDS,
    destroy_semaphore,
    getpid,
    make_semaphore,
    now,
    post,
    pthread_join,
    sched_yield,
    sleep_until_posted,
    start_thread,
    thread_time,
    usleep,
)

# Times are in nanoseconds.
HELPER_SPIN = 1_000_000  # Launches come in runs, and waking a thread takes as long as a short one.
SELFISH_SPIN = 30_000  # The start of that, in which it does not yield: the usual gap between two launches.
LONGEST_TURN = 1_000_000  # Between yields, if it can help it. This is less than a time slice.
CALLER_SPIN = 200_000
LARGEST_CREDIT, LARGEST_DEBT = 100_000_000, 20_000_000
LOSS_WEIGHT = 4  # Where cores are short, a helper's time also comes out of the caller's own share.
REST_PER_DEBT = 8
LONG_JOB = 20_000_000  # Beside this, a lost time slice is little. It ends a helper's rest.
NAP_MICROSECONDS = 2000

STACK_BYTES = 64 << 20
VISITOR_STACK_BYTES = 8 << 20  # There may be thousands.


class Pool(IntEnum):
    """The pool, and its latest job."""

    WORK = 0  # The job's function, which takes `ARGUMENT` and the thread's number.
    ARGUMENT = 1
    NEEDS_ALL = 2  # Whether each thread has a part that no other can do.
    OPENED = 3  # When the invitations went out.
    CLOSED = 4  # When the caller ran out of pieces, or 0 until then.
    INVITED = 5  # How many helpers.
    HELPERS = 6  # How many there are. Any others that are invited are *visitors*, which end with the job.
    PROCESS = 7  # The one that started them. A forked child has none of its parent's threads.
    WORDS = 8


class Helper(IntEnum):
    """A thread of the pool. No two share a cache line."""

    STATE = 0
    THREAD = 1
    INVITATION = 2  # The semaphore on which it sleeps.
    FINISHED = INVITATION + SEMAPHORE_WORDS  # The one on which the caller waits for it.
    TURN_STARTED = FINISHED + SEMAPHORE_WORDS  # When it last came back from yielding or sleeping.
    TIME_AWAY = TURN_STARTED + 1  # For how long it had been without a core, when it last looked.
    WORDS = 16


class State(IntEnum):
    """What a helper is doing. It and the caller both change this, with atomic operations."""

    IDLE = 0  # It is spinning, or resting.
    ASLEEP = 1  # Whoever invites it must wake it.
    INVITED = 2  # It accepts, or else the caller withdraws the invitation: whichever comes first.
    WORKING = 3
    AWAITED = 4  # It is working, and the caller has gone to sleep.


the_pool = global_record("gpu2cpu.pool", Pool.WORDS)
all_helpers = global_record("gpu2cpu.helpers", MOST_RESIDENT * Helper.WORDS)


@compiled
def _helper(number: int) -> Words:
    return words_at(field_address(all_helpers(), number * Helper.WORDS))


@compiled
def _is(helper: Words, state: State) -> bool:
    return atomic_load(helper, Helper.STATE) == state


@compiled
def _change(helper: Words, old: State, new: State) -> bool:
    """Changes its state if that is still the old one, and gives whether it was."""
    return _is(helper, old) and compare_and_swap(helper, Helper.STATE, old, new)


# ---- A helper's side


@compiled
def _serve(number: int) -> None:
    """The life of a helper."""
    helper, balance = _helper(number), 0
    _start_turn(helper)
    while True:
        _wait_for_invitation(helper)
        balance = min(balance + _take_part(number), LARGEST_CREDIT)
        if balance < 0:
            debt = min(-balance, LARGEST_DEBT)
            _rest(helper, debt * REST_PER_DEBT * atomic_load(the_pool(), Pool.HELPERS))
            _start_turn(helper)
            balance = 0


@compiled
def _wait_for_invitation(helper: Words) -> None:
    """Spins for a while, and then sleeps. It yields its core now, so as not to lose it with work in hand."""
    started = moment = now()
    if started - helper[Helper.TURN_STARTED] > LONGEST_TURN:
        _yield(helper)
    while _is(helper, State.IDLE) and moment - started < HELPER_SPIN:
        if moment - started > SELFISH_SPIN:
            _yield(helper)
        moment = now()
    if _change(helper, State.IDLE, State.ASLEEP):
        sleep_until_posted(field_address(helper, Helper.INVITATION))
        _start_turn(helper)


@compiled
def _yield(helper: Words) -> None:
    sched_yield()
    _start_turn(helper)


@compiled
def _start_turn(helper: Words) -> None:
    helper[Helper.TURN_STARTED] = now()
    _time_lost(helper)


@compiled
def _time_lost(helper: Words) -> int:
    """For how long this thread has been without a core, since it last asked."""
    earlier = helper[Helper.TIME_AWAY]
    helper[Helper.TIME_AWAY] = now() - thread_time()
    return helper[Helper.TIME_AWAY] - earlier


@compiled
def _take_part(number: int) -> int:
    """Works on the job, if the invitation still stands. Gives the time saved, less the time lost."""
    pool, helper = the_pool(), _helper(number)
    if not _change(helper, State.INVITED, State.WORKING):
        return 0
    started, needs_all = now(), pool[Pool.NEEDS_ALL]
    call_address(pool[Pool.WORK], pool[Pool.ARGUMENT], number)
    closed = atomic_load(pool, Pool.CLOSED)
    if exchange(helper, Helper.STATE, State.IDLE) == State.AWAITED:
        post(field_address(helper, Helper.FINISHED))

    ended = now()
    without_core = min(_time_lost(helper), ended - started)
    with_core = ended - started - without_core
    waited_for = ended - closed if closed else 0
    return 0 if needs_all else with_core - LOSS_WEIGHT * min(without_core, waited_for)


@compiled
def _rest(helper: Words, duration: int) -> None:
    """Ignores invitations for a time, except to a job that is long or cannot do without it."""
    pool, deadline = the_pool(), now() + duration
    while now() < deadline:
        if _is(helper, State.INVITED):
            is_long = now() - atomic_load(pool, Pool.OPENED) > LONG_JOB
            if is_long or atomic_load(pool, Pool.NEEDS_ALL):
                return
        usleep(NAP_MICROSECONDS)


# ---- The caller's side


@compiled
def open_job(work: int, argument: int, threads: int, needs_all: bool) -> int:
    """Opens a job for so many threads, counting the caller. Gives how many the system allowed."""
    pool, process = the_pool(), getpid()
    if pool[Pool.PROCESS] != process:
        pool[Pool.PROCESS], pool[Pool.HELPERS] = process, 0
    pool[Pool.WORK], pool[Pool.ARGUMENT], pool[Pool.NEEDS_ALL] = work, argument, needs_all
    pool[Pool.OPENED], pool[Pool.CLOSED] = now(), 0

    invited, wanted = 0, min(threads, MOST_RESIDENT) - 1
    while invited < wanted and _invite(invited + 1):
        invited += 1
    pool[Pool.INVITED] = invited
    return invited + 1


@compiled
def _invite(number: int) -> bool:
    """Invites a thread, which it starts if need be. Gives whether it could."""
    pool, helper = the_pool(), _helper(number)
    old_state = exchange(helper, Helper.STATE, State.INVITED)
    if number <= pool[Pool.HELPERS]:
        if old_state == State.ASLEEP:
            post(field_address(helper, Helper.INVITATION))
        return True

    make_semaphore(field_address(helper, Helper.INVITATION))
    make_semaphore(field_address(helper, Helper.FINISHED))
    if pool[Pool.NEEDS_ALL]:
        helper[Helper.THREAD] = start_thread(_take_part, number, VISITOR_STACK_BYTES)
    else:
        helper[Helper.THREAD] = start_thread(_serve, number, STACK_BYTES)
        pool[Pool.HELPERS] += helper[Helper.THREAD] != 0
    return helper[Helper.THREAD] != 0


@compiled
def close_job() -> None:
    """Ends the job, once the caller has found no piece left."""
    pool, closed = the_pool(), now()
    exchange(pool, Pool.CLOSED, closed)
    helpers = min(pool[Pool.INVITED], pool[Pool.HELPERS])
    for number in range(1, helpers + 1):
        while pool[Pool.NEEDS_ALL] and _is(_helper(number), State.INVITED):
            sched_yield()
        _change(_helper(number), State.INVITED, State.IDLE)
    for number in range(1, helpers + 1):
        _wait_for(_helper(number), closed + CALLER_SPIN)
    for number in range(helpers + 1, pool[Pool.INVITED] + 1):
        visitor = _helper(number)
        pthread_join(visitor[Helper.THREAD], 0)
        destroy_semaphore(field_address(visitor, Helper.INVITATION))
        destroy_semaphore(field_address(visitor, Helper.FINISHED))


@compiled
def _wait_for(helper: Words, deadline: int) -> None:
    """Spins, and then sleeps. It does not yield, as a busy machine would not soon give the core back."""
    while _is(helper, State.WORKING):
        if now() > deadline and _change(helper, State.WORKING, State.AWAITED):
            sleep_until_posted(field_address(helper, Helper.FINISHED))


@compiled
def share(work: int, argument: int, threads: int) -> None:
    """Does a whole job, on at most so many threads."""
    open_job(work, argument, threads, False)
    call_address(work, argument, 0)
    close_job()
