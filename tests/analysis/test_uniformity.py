"""One kernel's values, as uniform or not across a group of lanes, the block and the grid."""

import pytest

from gpu2cpu_magic.analysis import uniformity
from gpu2cpu_magic.analysis.flow import defined_in
from gpu2cpu_magic.analysis.ranges import Ranges
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.passes.thread_loops import thread_loops

PROGRAM = read("""kernel k(%n: i32, %a: i32*) block (64, 4, 1) {
  parallel blocks {
    parallel threads {
      %twice: i32 = mul %n, 2
      %block: u32 = mul blockIdx.x, 64u
      %row: u32 = mul threadIdx.y, 3u
      %t: i32 = convert threadIdx.x
      %warp: u32 = div threadIdx.x, 32u
      %strided: i32 = mul %t, 3
      %loaded: i32 = load %a[%n]
      %agreed: i32 = for (%k: i32 = 0; %k < %n; %k += 1) give (%k) {
        %nested: i32 = add %n, 1
      }
      %after: i32 = for (%counter: i32 = 0; %counter < %t; %counter += 1) give (%counter) {
      }
      %second: i32 = for (%j: i32 = 0; %j < %n; %j += 1) carry (%p: i32 = 0, %q: i32 = 0) give (%p) {
        yield %q, %t
      }
    }
  }
}
""")
(LOOP,) = thread_loops(PROGRAM)
OPS = LOOP.regions[0].ops
VALUES = {value.name: value for value in defined_in(OPS)}


@pytest.mark.parametrize(
    ("name", "stride", "in_block", "in_grid", "is_invariant"),
    [
        ("twice", 0, True, True, True),
        ("block", 0, True, False, True),
        ("row", 0, False, True, False),
        ("warp", 0, False, True, False),
        ("strided", 3, False, True, False),
        ("loaded", 0, False, False, False),
        ("agreed", 0, True, True, False),
        ("nested", 0, True, True, True),
        ("counter", 0, True, True, False),
        ("after", None, False, True, False),
        ("second", None, False, True, False),
    ],
)
def test_each_set_of_threads_has_its_own_answer(name, stride, in_block, in_grid, is_invariant):
    value = VALUES[name]
    lanes = uniformity.LaneUniformity(
        PROGRAM, LOOP, uniformity.Grouping(16, "x"), Ranges(PROGRAM, in_all_lanes=True)
    )
    assert lanes.of(value).stride == stride
    assert uniformity.Uniformity(OPS, uniformity.ACROSS_BLOCK).is_uniform(value) == in_block
    assert uniformity.Uniformity(OPS, uniformity.across_grid(PROGRAM)).is_uniform(value) == in_grid
    assert uniformity.Invariance(OPS, uniformity.ACROSS_BLOCK).is_uniform(value) == is_invariant


def test_only_whole_statements_without_effects_can_move_out():
    moved = uniformity.partition_uniform(OPS).uniform
    assert [op.result.name or op.code for op in moved] == ["twice", "block", "index", "agreed"]


def test_a_carried_value_varies_if_it_ever_takes_one_that_does():
    varying = uniformity.varying_in_loop(OPS[-1], {VALUES["t"]})
    assert {value.name for value in varying} == {"t", "p", "q"}
