// The host's compiler sees the heads of device functions, so it needs the names of these types.
#pragma once

namespace cooperative_groups {
struct thread_group {};
struct thread_block {};
struct grid_group {};
struct coalesced_group {};
template <unsigned Size, class Parent = void> struct thread_block_tile {};
template <unsigned MostThreads = 1024> struct block_tile_memory {};
template <class Type> struct plus {};
template <class Type> struct less {};
template <class Type> struct greater {};
template <class Type> struct bit_and {};
template <class Type> struct bit_or {};
template <class Type> struct bit_xor {};
}
