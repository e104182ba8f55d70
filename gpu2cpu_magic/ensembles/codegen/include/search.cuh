// Intervals cannot decide everything. Two sides of a comparison may stay equal as both change, and a variable may
// chatter at a threshold. So each operation that can raise a flag has a budget for each `dt`. As it spends that, its
// flags on ever longer spans are *waived*: such a span is sampled by one step. Other operations are still heeded.
constexpr int HEEDED = 4, WAIVED = 8;    // What becomes of an operation's own SWITCH or BEND.
constexpr int SWITCH_COST = 16;          // A bend costs 1, since a fast wave needs many short steps.
constexpr double SAMPLES = 7.853981634;  // Steps in each `dt` once a budget is spent. A round number would alias.
constexpr int MOST_CROSSINGS = 32;       // Of one threshold in a row. Any more are chatter.
constexpr int CALM_AFTER_CHATTER = 256;  // Steps without a crossing, before a threshold is searched for again.
constexpr double TOLERANCE = 0.25;       // How far the argument of `sin` may move in one step.

// A question to the intervals: may any of `kinds` happen between two times?
struct Search {
    double from, until;
    int kinds;
    double tolerance;
    double shortest;  // A flag on so short a span counts as a crossing.
    int budget;
};

// The longest span whose flags are waived. It grows slowly at first, so a hard search still ends close to its switch.
__device__ double resolution_of(Account account, Search search, double dt) {
    if (account.crossings >= MOST_CROSSINGS) return 2 * dt;
    if (account.spent >= search.budget) return 1.001 * dt / SAMPLES;
    double share = double(account.spent) / search.budget, square = share * share;
    return share < 0.25 ? 0 : square * square * square * square * dt * 4 * SWITCH_COST / search.budget;
}

// Charges an operation for its own flags, and passes on those of its arguments.
__device__ Interval charged(Interval x, Clock *clock, int operation, Search search) {
    int own = x.flags & search.kinds, flags = x.flags & (HEEDED | WAIVED);
    if (own) {
        Account account = clock->accounts[operation];
        double span = search.until - search.from;
        bool is_waived = span <= resolution_of(account, search, clock->dt);
        account.spent = min(account.spent + (own & SWITCH ? SWITCH_COST : 1), search.budget);
        if (span <= search.shortest) account.crossings++;
        if (is_waived) account.last_waived = clock->now;
        clock->accounts[operation] = account;
        flags |= is_waived ? WAIVED : HEEDED;
    }
    return Interval{x.low, x.high, flags};
}

// Gives an operation a new budget, unless it spent the last one and still raises flags.
__device__ void renew(Clock *clock, int operation, int budget) {
    Account account = clock->accounts[operation];
    double calm = clock->now - account.last_waived;
    int needed = account.crossings >= MOST_CROSSINGS ? CALM_AFTER_CHATTER : account.spent >= budget ? 1 : 0;
    if (calm < needed * clock->dt) return;
    clock->accounts[operation].spent = 0;
    if (calm >= clock->dt) clock->accounts[operation].crossings = 0;  // Slow chatter adds up over several steps.
}
