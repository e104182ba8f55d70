// The collectives that compare each item of a tile with the one beside it.

namespace cub {

namespace detail {

template <class T, int THREADS> struct Edges {
    Array<T, THREADS> firsts, lasts;
};

// In these functions, `beyond` points to the item just outside the tile, or is null if there is none.
template <class T, int X, int Y, int Z> struct Neighbours : Collective<Edges<T, X * Y * Z>> {
    typedef Block<X, Y, Z> Team;
    using Collective<Edges<T, X * Y * Z>>::Collective;

    template <int ITEMS> __device__ void share(T (&items)[ITEMS]) {
        this->storage.firsts[Team::rank()] = items[0];
        this->storage.lasts[Team::rank()] = items[ITEMS - 1];
        __syncthreads();
    }

    // Calls `visit(item, left neighbour)`, last item first, so that it may overwrite the item.
    template <int ITEMS, class Visit>
    __device__ void with_left(T (&items)[ITEMS], const T *beyond, Visit visit) {
#pragma unroll
        for (int item = ITEMS - 1; item > 0; item--) visit(item, items[item - 1]);
        if (Team::rank() > 0) visit(0, this->storage.lasts[Team::rank() - 1]);
        else if (beyond) visit(0, *beyond);
    }

    template <int ITEMS, class Visit>
    __device__ void with_right(T (&items)[ITEMS], const T *beyond, Visit visit) {
#pragma unroll
        for (int item = 0; item < ITEMS - 1; item++) visit(item, items[item + 1]);
        if (Team::rank() < Team::SIZE - 1) visit(ITEMS - 1, this->storage.firsts[Team::rank() + 1]);
        else if (beyond) visit(ITEMS - 1, *beyond);
    }
};

}

template <class T, int X, int Y = 1, int Z = 1, int ARCHITECTURE = 0>
struct BlockAdjacentDifference : detail::Neighbours<T, X, Y, Z> {
    typedef detail::Block<X, Y, Z> Team;
    using detail::Neighbours<T, X, Y, Z>::Neighbours;

    // An item that has no valid neighbour is copied.
    template <int ITEMS, class Out, class Op>
    __device__ void left(T (&in)[ITEMS], Out (&out)[ITEMS], Op op, int valid, const T *beyond) {
        this->share(in);
        this->with_left(in, beyond, [&](int item, T other) {
            out[item] = Team::rank() * ITEMS + item < valid ? Out(op(in[item], other)) : Out(in[item]);
        });
        if (Team::rank() == 0 && !beyond) out[0] = in[0];
    }
    template <int ITEMS, class Out, class Op>
    __device__ void right(T (&in)[ITEMS], Out (&out)[ITEMS], Op op, int valid, const T *beyond) {
        this->share(in);
        this->with_right(in, beyond, [&](int item, T other) {
            out[item] = Team::rank() * ITEMS + item + 1 < valid ? Out(op(in[item], other)) : Out(in[item]);
        });
        if (Team::rank() == Team::SIZE - 1 && !beyond) out[ITEMS - 1] = in[ITEMS - 1];
    }

#define SUBTRACT(Name, side, valid, beyond, ...)                         \
    template <int ITEMS, class Out, class Op>                            \
    __device__ void Name(T(&in)[ITEMS], Out(&out)[ITEMS], __VA_ARGS__) { \
        side(in, out, op, valid, beyond);                                \
    }
    SUBTRACT(SubtractLeft, left, INT_MAX, nullptr, Op op)
    SUBTRACT(SubtractLeft, left, INT_MAX, &before, Op op, T before)
    SUBTRACT(SubtractLeftPartialTile, left, valid, nullptr, Op op, int valid)
    SUBTRACT(SubtractLeftPartialTile, left, valid, &before, Op op, int valid, T before)
    SUBTRACT(SubtractRight, right, INT_MAX, nullptr, Op op)
    SUBTRACT(SubtractRight, right, INT_MAX, &after, Op op, T after)
    SUBTRACT(SubtractRightPartialTile, right, valid, nullptr, Op op, int valid)
};

template <class T, int X, int Y = 1, int Z = 1, int ARCHITECTURE = 0>
struct BlockDiscontinuity : detail::Neighbours<T, X, Y, Z> {
    typedef detail::Block<X, Y, Z> Team;
    using detail::Neighbours<T, X, Y, Z>::Neighbours;

    // The operator may also take the second item's place in the tile.
    template <class Op> __device__ static bool differ(Op op, T first, T second, int place) {
        if constexpr (std::is_invocable_v<Op, T &, T &, int>) return op(first, second, place);
        else return op(first, second);
    }
    template <int ITEMS, class Flag, class Op>
    __device__ void heads(Flag (&flags)[ITEMS], T (&in)[ITEMS], Op op, const T *beyond) {
        this->with_left(in, beyond, [&](int item, T other) {
            flags[item] = differ(op, other, in[item], Team::rank() * ITEMS + item);
        });
        if (Team::rank() == 0 && !beyond) flags[0] = 1;
    }
    template <int ITEMS, class Flag, class Op>
    __device__ void tails(Flag (&flags)[ITEMS], T (&in)[ITEMS], Op op, const T *beyond) {
        this->with_right(in, beyond, [&](int item, T other) {
            flags[item] = differ(op, in[item], other, Team::rank() * ITEMS + item + 1);
        });
        if (Team::rank() == Team::SIZE - 1 && !beyond) flags[ITEMS - 1] = 1;
    }

#define FLAG(Name, side, beyond, ...)                                       \
    template <int ITEMS, class Flag, class Op>                              \
    __device__ void Name(Flag(&flags)[ITEMS], T(&in)[ITEMS], __VA_ARGS__) { \
        this->share(in);                                                    \
        side(flags, in, op, beyond);                                        \
    }
    FLAG(FlagHeads, heads, nullptr, Op op)
    FLAG(FlagHeads, heads, &before, Op op, T before)
    FLAG(FlagTails, tails, nullptr, Op op)
    FLAG(FlagTails, tails, &after, Op op, T after)

#define FLAG_BOTH(before, after, ...)                                                             \
    template <int ITEMS, class Flag, class Op>                                                    \
    __device__ void FlagHeadsAndTails(Flag(&is_head)[ITEMS], __VA_ARGS__, T(&in)[ITEMS], Op op) { \
        this->share(in);                                                                          \
        heads(is_head, in, op, before);                                                           \
        tails(is_tail, in, op, after);                                                            \
    }
    FLAG_BOTH(nullptr, nullptr, Flag (&is_tail)[ITEMS])
    FLAG_BOTH(nullptr, &after, Flag (&is_tail)[ITEMS], T after)
    FLAG_BOTH(&before, nullptr, T before, Flag (&is_tail)[ITEMS])
    FLAG_BOTH(&before, &after, T before, Flag (&is_tail)[ITEMS], T after)
};

template <class T, int X, int Y = 1, int Z = 1, int ARCHITECTURE = 0>
struct BlockShuffle : detail::Neighbours<T, X, Y, Z> {
    typedef detail::Block<X, Y, Z> Team;
    using detail::Neighbours<T, X, Y, Z>::Neighbours;

    __device__ void Offset(T in, T &out, int distance = 1) {
        T items[1] = {in};
        this->share(items);
        if (unsigned source = Team::rank() + distance; source < Team::SIZE)
            out = this->storage.firsts[source];
    }
    __device__ void Rotate(T in, T &out, unsigned distance = 1) {
        Offset(in, out, int((Team::rank() + distance) % Team::SIZE) - Team::rank());
    }

    template <int ITEMS> __device__ void Up(T (&in)[ITEMS], T (&out)[ITEMS]) {
        this->share(in);
        this->with_left(in, nullptr, [&](int item, T other) { out[item] = other; });
    }
    template <int ITEMS> __device__ void Up(T (&in)[ITEMS], T (&out)[ITEMS], T &last) {
        Up(in, out);
        last = this->storage.lasts[Team::SIZE - 1];
    }
    template <int ITEMS> __device__ void Down(T (&in)[ITEMS], T (&out)[ITEMS]) {
        this->share(in);
        this->with_right(in, nullptr, [&](int item, T other) { out[item] = other; });
    }
    template <int ITEMS> __device__ void Down(T (&in)[ITEMS], T (&out)[ITEMS], T &first) {
        Down(in, out);
        first = this->storage.firsts[0];
    }
};

}
