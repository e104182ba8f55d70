"""Class hierarchies: name lookup, hiding, access, friends, virtual calls and virtual destructors."""

from dataclasses import dataclass, field

from fuzzing.cpp.program import NEW_LINE, Program, after_colon, block, say

ACCESS = ["public"] * 4 + ["protected", "private"]
METHODS = ["f()", "f() const", "f(int)", "g()", "g(long) const", "h() const"]
USES = ["{}.f()", "{}.f()", "{}.f(1)", "{}.g()", "{}.g(2)", "{}.h()", "show({}.x)", "show({}.y)"]


@dataclass(eq=False)
class Class:
    name: str
    bases: list[tuple[str, "Class"]]
    access: dict[str, set[str]] = field(default_factory=dict)  # Of the members that have each name.
    virtual: set[str] = field(default_factory=set)
    pure: set[str] = field(default_factory=set)
    has_virtual_destructor: bool = False

    def subobjects(self) -> list["Class"]:
        """Itself and all its bases, with repeats."""
        return [self, *(inner for _, base in self.bases for inner in base.subobjects())]

    def public_subobjects(self) -> list["Class"]:
        public = [base for access, base in self.bases if access == "public"]
        return [self, *(inner for base in public for inner in base.public_subobjects())]

    def converts_to(self) -> list["Class"]:
        return [base for base in self.public_subobjects() if self.subobjects().count(base) == 1]


def write(program: Program) -> None:
    program.run("Values v;", NEW_LINE)
    classes: list[Class] = []
    for _ in program.times(4, 7):
        classes.append(_class(program, classes))
    concrete = [made for made in classes if not made.pure]
    members = [f"{made.name} a{made.name}{{{position}}};" for position, made in enumerate(concrete, 1)]
    program.declare(*block("struct Values", members, ";"))
    for made in concrete:
        for _ in range(6):
            program.probe(_use(program, made))
        _round_trip(program, made)
        _destroy_through_base(program, made)


def _bases(program: Program, classes: list[Class]) -> list[tuple[str, Class]]:
    """No direct base is an indirect one too."""
    chosen = program.some([made for made in classes if len(made.subobjects()) < 5], program.number(0, 1), 3)
    indirect = [inner for base in chosen for inner in base.subobjects()[1:]]
    return [(program.pick(ACCESS), base) for base in chosen if base not in indirect]


def _class(program: Program, classes: list[Class]) -> Class:
    made = Class(program.fresh("C"), _bases(program, classes))
    for _, base in made.bases:
        made.virtual |= base.virtual
        made.pure |= base.pure
        made.has_virtual_destructor |= base.has_virtual_destructor
    methods = program.some(METHODS, 1, 4)
    members = ["public: int id;", *_data(program, made), *_methods(program, made, methods)]
    members += _using_declarations(program, made)
    members += ["public:", *_constructor_and_destructor(program, made, methods)]
    friend = f"FriendOf{made.name}"
    members += [f"friend struct {friend};", *_inside_probes(program, made, made.name)]
    bases = after_colon([f"{access} {base.name}" for access, base in made.bases])
    program.declare(*block(f"{program.pick(['struct', 'class'])} {made.name}{bases}", members, ";"))
    program.declare(*block(f"struct {friend}", _inside_probes(program, made, friend), ";"))
    return made


def _access(program: Program, made: Class, name: str) -> str:
    access = program.pick(ACCESS)
    made.access.setdefault(name, set()).add(access)
    return access


def _data(program: Program, made: Class) -> list[str]:
    members = []
    for name in program.some("xy", 0, 2):
        kind = program.pick(["char", "int", "long"])
        members.append(f"{_access(program, made, name)}: {kind} {name} = {program.number(1, 99)};")
    return members


def _methods(program: Program, made: Class, methods: list[str]) -> list[str]:
    members = []
    for method in methods:
        override = program.maybe(" override") if method in made.virtual else ""
        virtual = program.maybe("virtual ")
        head = f"{_access(program, made, method[0])}: __device__ {virtual}void {method}{override}"
        if virtual:
            made.virtual.add(method)
        made.pure.discard(method)
        if virtual and program.chance(0.08):
            made.pure.add(method)
            members.append(f"{head} = 0;")
        else:
            members.append(f"{head} {{ {say(f'{made.name}::{method}', 'id')} }}")
    return members


def _using_declarations(program: Program, made: Class) -> list[str]:
    """They change the access to a base's member, choose between bases, and undo hiding."""
    inherited = {}
    for _, base in made.bases:
        inherited |= {name: base.name for name, access in base.access.items() if "private" not in access}
    names = [name for name in inherited if name in "fgh" or name not in made.access]
    chosen = program.some(names, 0, 2)
    for name in chosen:
        made.access.pop(name, None)  # So that no using-declaration names another.
    return [f"{program.pick(ACCESS)}: using {inherited[name]}::{name};" for name in chosen]


def _call(method: str) -> str:
    """A call that selects exactly this overload."""
    receiver = "as_const(this)" if method.endswith("const") else "this"
    return f"{receiver}->{method.removesuffix(' const').replace('int', '1').replace('long', '1L')};"


def _constructor_and_destructor(program: Program, made: Class, methods: list[str]) -> list[str]:
    name = made.name
    initialisers = [f"{base.name}(n * 10 + {place})" for place, (_, base) in enumerate(made.bases, 1)]
    initialisers.append("id(n)")
    program.random.shuffle(initialisers)
    callable_methods = [method for method in methods if method not in made.pure]
    calls = ["".join(map(_call, program.some(callable_methods, 0, 1))) for _ in range(2)]
    virtual = program.maybe("virtual ", 0.3)
    made.has_virtual_destructor |= bool(virtual)
    return [
        f"__device__ static const {name}* as_const({name}* self) {{ return self; }}",
        f"__device__ {name}(int n){after_colon(initialisers)} {{ {say(name, 'id')} {calls[0]} }}",
        f"__device__ {virtual}~{name}() {{ {say(f'~{name}', 'id')} {calls[1]} }}",
    ]


def _inside_probes(program: Program, made: Class, scope: str) -> list[str]:
    """A member or friend uses an object of its own class, or of a direct base."""
    # Compilers disagree about the members that a base itself inherits as protected.
    bases = [base for _, base in made.bases if base.public_subobjects() == base.subobjects()]
    owners = [owner for owner in [made, made, *bases] if not owner.pure]
    uses = [program.pick(USES).format(f"v.a{owner.name}") for owner in program.some(owners, 1, 2)]
    return [program.member_probe(f"{scope}::", use) for use in uses]


def _use(program: Program, made: Class) -> str:
    seen_as = program.maybe("const ", 0.25) + program.pick(made.subobjects()).name
    return program.pick(USES).format(f"static_cast<As<V, {seen_as}&>>(v.a{made.name})")


def _round_trip(program: Program, made: Class) -> None:
    """Up to a base and down again, for an object's address and for null."""
    base = program.pick(made.converts_to()).name
    lines = [f"{made.name}* whole = &v.a{made.name};", f"{base}* part = whole;"]
    lines.append(say("offset", "int((char*)part - (char*)whole)", "int(sizeof *whole)"))
    lines.append(say("back", "part->id", f"static_cast<{made.name}*>(part)->id", "part == whole"))
    lines += ["whole = nullptr;", "part = whole;", say("null", "!part", f"!static_cast<{made.name}*>(part)")]
    program.run(*block("", [*lines, NEW_LINE]))


def _destroy_through_base(program: Program, made: Class) -> None:
    """A union does not destroy its member, which leaves that to a virtual call."""
    bases = [base.name for base in made.converts_to() if base.has_virtual_destructor]
    if not bases:
        return
    base, holder = program.pick(bases), program.fresh("Holder")
    members = [f"{made.name} held;", f"__device__ {holder}() : held(9) {{}}", f"__device__ ~{holder}() {{}}"]
    program.declare(*block(f"union {holder}", members, ";"))
    program.run(f"{{ {holder} holder; {base}* part = &holder.held; part->~{base}(); {NEW_LINE} }}")
