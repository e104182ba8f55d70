"""Expressions whose objects log their construction, copying, moving and destruction.

Two operands have side effects only under an operator that orders them: `,`, `&&`, `||`, `?:`, `=`,
a call's object before its argument, and the items of a braced list.
"""

from dataclasses import dataclass

from fuzzing.cpp.program import Program

PRELUDE = r"""struct Tracer {
    int id;
    __device__ Tracer(int n) : id(n) { printf(" make %d", id); }
    __device__ Tracer(const Tracer& other) : id(other.id % 1000 + 1000) { printf(" copy %d", other.id); }
    __device__ Tracer(Tracer&& other) : id(other.id % 1000 + 2000) { printf(" move %d", other.id++); }
    __device__ Tracer& operator=(const Tracer& other) { printf(" %d = %d", id, other.id); return *this; }
    __device__ Tracer& operator=(Tracer&& o) { printf(" %d = move %d", id, o.id); o.id++; return *this; }
    __device__ ~Tracer() { printf(" ~%d", id); }
    __device__ explicit operator bool() const { return id % 3 != 0; }
    __device__ int read() & { printf(" lvalue %d", id); return id; }
    __device__ int read() const& { printf(" const %d", id); return id; }
    __device__ int read() && { printf(" rvalue %d", id); return id; }
    __device__ Tracer plus(const Tracer& other) const { return Tracer((id + other.id) % 1000); }
};
struct Both { Tracer first, second; };
struct Wrapper : Tracer {
    Tracer member;
    __device__ Wrapper(int n) : Tracer(n), member(Tracer(n + 1).plus(n)) {}
};
__device__ const Tracer& same(const Tracer& x) { return x; }
__device__ int by_default(const Tracer& x = Tracer(999)) { return x.read(); }
__device__ void consume(Tracer x) { x.read(); }
__device__ Tracer pass_on(Tracer x) { return x; }
__device__ int note(int n) { printf(" note %d", n); return n; }"""


@dataclass(frozen=True)
class Variable:
    name: str
    is_tracer: bool = True  # Otherwise it is an `int`.
    is_const: bool = False
    can_be_captured: bool = True


class Expressions:
    """Those that can be written where these variables and functions are visible."""

    def __init__(self, program: Program, variables: list[Variable], functions: list[str]) -> None:
        self.program = program
        self.tracers = [variable for variable in variables if variable.is_tracer]
        self.integers = [variable for variable in variables if not variable.is_tracer]
        self.assignable = [variable.name for variable in self.tracers if not variable.is_const]
        self.functions = functions

    def literal(self) -> str:
        return str(self.program.number(1, 900))

    def prvalue(self, depth: int = 2) -> str:
        program = self.program
        if depth <= 0:
            return program.pick(["Tracer({})", "Tracer{{{}}}"]).format(self.literal())
        depth -= 1
        forms = [
            lambda: self.prvalue(0),
            lambda: f"Tracer({self.integer(depth)})",
            lambda: f"static_cast<Tracer>({self.tracer(depth)})",
            lambda: f"{self.tracer(depth)}.plus({self.tracer(depth)})",
            lambda: f"({self.condition(depth)} ? {self.prvalue(depth)} : {self.prvalue(depth)})",
            lambda: f"(static_cast<void>({self.tracer(depth)}), {self.prvalue(depth)})",
        ]
        if self.functions:
            forms.append(lambda: f"{program.pick(self.functions)}(fuel, {self.tracer(depth)})")
        return program.pick(forms)()

    def tracer(self, depth: int = 2) -> str:
        """Of any value category. It may refer to a temporary, so it must not outlive its full-expression."""
        program = self.program
        if self.tracers and program.chance(0.4):
            name = program.pick(self.tracers).name
            return program.pick([name, name, f"std::move({name})"])
        if depth <= 0 or program.chance(0.4):
            return self.prvalue(depth)
        depth -= 1
        forms = [
            lambda: f"same({self.tracer(depth)})",
            lambda: f"std::move({self.tracer(depth)})",
            lambda: self.conditional(depth),
            lambda: f"same(Both{{{self.tracer(depth)}, {self.tracer(depth)}}}.second)",
            lambda: f"same(Wrapper({self.literal()}))",
        ]
        if self.assignable:
            forms.append(lambda: f"({program.pick(self.assignable)} = {self.tracer(depth)})")
        return program.pick(forms)()

    def conditional(self, depth: int) -> str:
        """A const arm never meets an xvalue: editions of the standard differ on the result."""
        program = self.program
        arms = [self.prvalue(depth), self.prvalue(depth), *self.assignable]
        if program.chance(0.5):
            arms += [f"std::move({name})" for name in self.assignable]
        else:
            arms += [f"same({self.tracer(depth)})", *(variable.name for variable in self.tracers)]
        return f"({self.condition(depth)} ? {program.pick(arms)} : {program.pick(arms)})"

    def integer(self, depth: int = 2) -> str:
        program = self.program
        if depth <= 0 or program.chance(0.2):
            return f"note({program.pick([self.literal(), *(variable.name for variable in self.integers)])})"
        depth -= 1
        forms = [
            lambda: f"{self.tracer(depth)}.read()",
            lambda: f"{self.tracer(depth)}.read()",
            lambda: f"by_default({program.pick(['', self.integer(depth)])})",
            lambda: f"({self.condition(depth)} ? {self.integer(depth)} : {self.integer(depth)})",
            lambda: f"({self.integer(depth)}, {self.integer(depth)})",
        ]
        return program.pick(forms)()

    def condition(self, depth: int = 2) -> str:
        program = self.program
        if depth > 0 and program.chance(0.4):
            return f"({self.condition(depth - 1)} {program.pick(['&&', '||'])} {self.condition(depth - 1)})"
        if program.chance(0.4):
            return program.maybe("!", 0.3) + self.tracer(depth - 1)
        return f"({self.integer(depth)} % 2 == 0)"
