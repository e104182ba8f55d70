"""What the runtime must know of a kernel's stores, to find a missing wait and to tell if arrays alias.

A kernel may tell the host that it has finished, by setting a flag that the host polls. That counts as a wait.
A flag is set by a `volatile` store, by a `_system` atomic, or by any write of a kernel that calls
`__threadfence_system`. Points-to analysis finds where each may be, as the host must be able to see it.
"""

from collections.abc import Callable
from dataclasses import dataclass

from ...analysis.points_to import PointsTo, Unknown
from ...ir.nodes import Op, Program, Variable, defined_by, walk
from ...ir.pointers import root_of
from ...passes.pipeline import in_ssa_form

MASK_BITS = 63


@dataclass(frozen=True, slots=True)
class StoreSummary:
    """How a kernel writes to what may be global memory."""

    narrowest: int  # In bytes.
    # A bit for each parameter that may point to a flag. The last bit stands for all later ones.
    flag_parameters: int = 0
    has_managed_flag: bool = False  # Whether a `__managed__` variable may be one.
    # Where a flag is set through a pointer of unknown origin.
    untraced_flag_places: frozenset[str] = frozenset()

    @property
    def may_signal(self) -> bool:
        """Whether it may signal whatever its arguments are."""
        return self.has_managed_flag or bool(self.untraced_flag_places)


def stores_of(program: Program, is_managed: Callable[[Variable], bool]) -> StoreSummary:
    stores = _global_stores(program)
    narrowest = min((op.operands[1].type.size for op in stores), default=1)
    has_volatile_store = any(op.detail == "volatile" for op in stores)
    if not has_volatile_store and not any(map(_has_system_scope, program.functions)):
        return StoreSummary(narrowest)

    program = in_ssa_form(_with_flags_marked(program))
    points_to = PointsTo(program)
    flags = [op for op in _global_stores(program) if "sets_flag" in op.attributes]
    targets = {origin for op in flags for origin in points_to.of(op.operands[0])}
    positions = [at for at, parameter in enumerate(program.kernel.body.parameters) if parameter in targets]
    variables = [target for target in targets if isinstance(target, Variable) and target.space == "device"]
    return StoreSummary(
        narrowest,
        sum({1 << min(position, MASK_BITS - 1) for position in positions}),
        any(map(is_managed, variables)),
        frozenset(str(op.span) for op in flags if Unknown.ANYWHERE in points_to.of(op.operands[0])),
    )


def written_parameters(source: Program) -> list[int]:
    """The positions of the parameters that the kernel may write through."""
    program = in_ssa_form(source)
    written = PointsTo(program).written
    return [at for at, parameter in enumerate(program.kernel.body.parameters) if parameter in written]


def _with_flags_marked(source: Program) -> Program:
    """A copy, with `sets_flag` on those that may set one. That outlasts inlining, as names do not."""
    program = source.copy()
    is_fenced = any(name.startswith("__threadfence") for name in filter(_has_system_scope, program.functions))
    for function in program.all_functions:
        for op in walk(function.body.ops):
            if _is_store(op) and (is_fenced or op.detail == "volatile" or _has_system_scope(function.name)):
                op.attributes["sets_flag"] = True
    return program


def _has_system_scope(function_name: str) -> bool:
    name = function_name.partition(".")[0]
    is_suffixed = name.startswith(("atomic", "__threadfence")) and name.endswith("_system")
    return is_suffixed or name.startswith("__scoped_system")  # The primitives of `cuda::atomic`.


def _is_store(op: Op) -> bool:
    return op.code in ("store", "atomic")


def _global_stores(program: Program) -> list[Op]:
    return [op for op in program.walk() if _is_store(op) and _may_be_global(op)]


def _may_be_global(store: Op) -> bool:
    pointer = root_of(store.operands[0])
    if isinstance(pointer, Variable):
        return pointer.space != "shared"
    return not defined_by(pointer, "local")
