"""Nested aggregates, with elided braces, omitted members, default member initialisers and bases."""

from dataclasses import dataclass, field

from fuzzing.cpp.program import NEW_LINE, Program, after_colon, block, braces

SCALARS = ["char", "unsigned char", "short", "int", "unsigned", "long", "float", "double"]


@dataclass
class Shape:
    """A type. `parts` are its elements in order, each with a pattern that selects it from an object."""

    name: str
    parts: list[tuple[str, "Shape"]] = field(default_factory=list)
    # Whether a default member initialiser reads a member. g++ 12 can crash if that is nested, or in a probe.
    reads_itself: bool = False

    def leaves(self, expression: str) -> list[str]:
        if not self.parts:
            return [expression]
        return [leaf for path, part in self.parts for leaf in part.leaves(path.format(expression))]


def write(program: Program) -> None:
    program.declare("struct Values { int i = 3; char c = 4; double d = 5; };")
    program.run("Values v;")
    shapes: list[Shape] = []
    for _ in range(6):
        small = [shape for shape in shapes if len(shape.leaves("")) <= 6 and not shape.reads_itself]
        shapes.append(program.pick([_struct, _struct, _struct, _array, _union])(program, small))
        _printer(program, shapes[-1])
    for _ in range(25):
        _variable(program, program.pick(shapes))
    for shape in shapes:
        if not shape.name.startswith("Array") and not shape.reads_itself:
            _probes(program, shape)


def _probes(program: Program, shape: Shape) -> None:
    """The lists may be too long, or narrow."""
    for _ in range(3):
        items = [
            program.pick(["1", "2", "3", "'a'", "300", "v.c", "v.i", "v.d"]) for _ in program.times(0, 5)
        ]
        program.probe(f"print(As<V, {shape.name}>{braces(items)})")


def _element(program: Program, shapes: list[Shape]) -> Shape:
    return program.pick(shapes) if shapes and program.chance(0.5) else Shape(program.pick(SCALARS))


def _struct(program: Program, shapes: list[Shape]) -> Shape:
    shape = Shape(program.fresh("Struct"))
    bases = program.some([other for other in shapes if other.name.startswith("Struct")], 0, 1)
    shape.parts += [(f"static_cast<const {base.name}&>({{}})", base) for base in bases]
    members = []
    earlier_scalars: list[str] = []
    for _ in program.times(1, 3):
        name, element = program.fresh("m"), _element(program, shapes)
        default = ""
        if program.chance(0.3):
            default = f" = {_initialiser(program, element)}"
            if earlier_scalars and not element.parts:
                default = f" = {program.pick(earlier_scalars)} > 40 ? 1 : 2"
                shape.reads_itself = True
        if not element.parts:
            earlier_scalars.append(name)
        members.append(f"{element.name} {name}{default};")
        shape.parts.append((f"{{}}.{name}", element))
    program.declare(*block(f"struct {shape.name}{after_colon([base.name for base in bases])}", members, ";"))
    return shape


def _array(program: Program, shapes: list[Shape]) -> Shape:
    element, length = _element(program, shapes), program.number(1, 3)
    shape = Shape(program.fresh("Array"), [(f"{{}}[{index}]", element) for index in range(length)])
    program.declare(f"typedef {element.name} {shape.name}[{length}];")
    return shape


def _union(program: Program, shapes: list[Shape]) -> Shape:
    """Only its first member is ever active."""
    first = Shape(program.pick(SCALARS))
    shape = Shape(program.fresh("Union"), [("{}.first", first)])
    program.declare(f"union {shape.name} {{ {first.name} first; {program.pick(SCALARS)} second; }};")
    return shape


def _printer(program: Program, shape: Shape) -> None:
    name = f"print{shape.name}" if shape.name.startswith("Array") else "print"
    shown = [f"show({leaf});" for leaf in shape.leaves("x")]
    program.declare(*block(f"__device__ void {name}(const {shape.name}& x)", shown))


def _initialiser(program: Program, shape: Shape) -> str:
    if not shape.parts:
        return str(program.number(0, 99))
    given = len(shape.parts) if program.chance(0.6) else program.number(0, len(shape.parts))
    return braces(_items(program, shape.parts[:given]))


def _items(program: Program, parts: list[tuple[str, Shape]]) -> list[str]:
    items = []
    for _, part in parts:
        elided = _items(program, part.parts) if program.chance(0.5) else []
        # A brace at the start would be taken for the part's own.
        if elided and not elided[0].startswith("{"):
            items += elided
        elif part.name.startswith("Struct") and program.chance(0.2):
            items.append(part.name + _initialiser(program, part))
        else:
            items.append(_initialiser(program, part))
    return items


def _variable(program: Program, shape: Shape) -> None:
    name, kind, items = program.fresh("x"), shape.name, _initialiser(program, shape)
    forms = [f"{kind} {name}{items};", f"{kind} {name} = {items};", f"constexpr {kind} {name} = {items};"]
    printer = f"print{kind}"
    if not kind.startswith("Array"):
        printer = "print"
        forms += [f"auto {name} = {kind}{items};", f"{kind} {name} = {kind}();"]
        forms += [f"const {kind}& {name} = {items};", f"{kind} {name}{{}}; {name} = {kind}{items};"]
    program.run(f'{program.pick(forms)} printf("{name}:"); {printer}({name}); {NEW_LINE}')
