"""Makes the runs that `own_lanes` has marked, and the arithmetic between them, with no shuffles.

Each is held as one *whole* vector, in the order of memory: the members of lane 0, then those of lane 1...
"""

from llvmlite import ir

from ....analysis.same_work import Members, tree_of
from ....ir.nodes import Value
from ....ir.types import lane_count
from ..llvm import arithmetic
from ..llvm.builder import INT, Values, llvm_type, vector
from .runs import RunAccess
from .scattered import Positions
from .shuffling import dealt


class UnsortedRun(RunAccess):
    """A run with no gaps, whose fast path is one long access."""

    def emit(self) -> Values:
        code, count = self.code, len(self.members)
        if self.writes:
            return super().emit()
        (whole,) = super().emit()
        self.context.wholes[self.op.result] = whole
        return dealt(code, whole, count)  # LLVM drops these, if nothing else wants the members.

    def _spaced(self, start: ir.Value, distances: list[int]) -> Values:
        code, count, mask = self.code, len(self.members), self.mask
        raw = code.at(start, 0, vector(self.type, count * self.lanes))
        if not self.writes:
            return [code.load(raw, align=1)]
        tree = tree_of([member.op for member in self.members], self.context.storage.runs)
        assert tree
        if mask is not None:
            mask = self._repeated(mask)
        self.store_lanes(self._whole(tree, {}), raw, mask, self.is_private)
        return []

    def _by_lanes(self, positions: Positions) -> Values:
        return self._as_whole(super()._by_lanes(positions))

    def _separately(self) -> Values:
        return self._as_whole(super()._separately())

    def _as_whole(self, loaded: Values) -> Values:
        """What a slow path has loaded. Going through memory makes less code than shuffles would."""
        if not loaded:
            return []
        code, count = self.code, len(loaded)
        whole = code.buffer(vector(self.type, count * self.lanes), "whole")
        readers = [code.lane_reader(member) for member in loaded]
        with code.for_range(INT(0), INT(self.lanes)) as lane:
            for place, read in enumerate(readers):
                code.store(
                    read(lane), code.lane_pointer(whole, code.add(code.mul(lane, INT(count)), INT(place)))
                )
        return [code.load(whole)]

    def _repeated(self, value: ir.Value) -> ir.Value:
        """Each lane's value, once for each member."""
        return self.code.permute(value, [lane for lane in range(self.lanes) for _ in self.members])

    def _whole(self, node: Members, made: dict[Members, ir.Value]) -> ir.Value:
        """Computes a node of the tree for all members at once."""
        code, context, first = self.code, self.context, node.values[0]
        if node in made:
            return made[node]
        if node.source == "loaded":
            made[node] = context.wholes[first]
        elif node.source == "computed":
            assert isinstance(first, Value) and first.op
            made[node] = arithmetic.compute(
                code, first.op, [self._whole(operand, made) for operand in node.operands]
            )
        elif lane_count(first.type):
            made[node] = self._repeated(context.number(first))
        else:
            one_struct = vector(llvm_type(first.type), len(node.values))(None)
            for place, value in enumerate(node.values):
                one_struct = code.insert_element(one_struct, context.number(value), INT(place))
            made[node] = code.permute(one_struct, [*range(len(node.values))] * self.lanes)
        return made[node]
