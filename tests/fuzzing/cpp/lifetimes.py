"""Statements that start and end lifetimes: blocks, loops, `switch`, `goto`, lambdas and bindings.

Every loop and `goto` uses up `fuel`, so every program ends.
"""

from dataclasses import dataclass, field, replace

from fuzzing.cpp import tracers
from fuzzing.cpp.program import NEW_LINE, Program, block, braces, commas
from fuzzing.cpp.tracers import Expressions, Variable

HAS_FUEL = "fuel-- > 0"


@dataclass
class Scope:
    variables: list[Variable]
    declarations: set[str] = field(default_factory=set)  # A jump must not bypass one of these.
    exits: tuple[str, ...] = ()
    depth: int = 0

    def inner(self, *exits: str) -> "Scope":
        return Scope(list(self.variables), set(self.declarations), self.exits + exits, self.depth + 1)

    def add(self, variable: Variable) -> None:
        self.variables.append(variable)
        self.declarations.add(variable.name)


def write(program: Program) -> None:
    program.declare(tracers.PRELUDE)
    program.run("int fuel;")
    functions: list[str] = []
    for _ in range(4):
        name = program.fresh("function")
        scope = Scope([Variable("given", is_const=True)])
        body = Body(program, functions[:1]).write(scope, program.number(4, 7))
        program.declare(*block(f"__device__ Tracer {name}(int& fuel, const Tracer& given)", body))
        program.run(f"fuel = 12; {name}(fuel, {program.number(1, 9)}).read(); {NEW_LINE}")
        functions.append(name)


class Body:
    """The body of one function or lambda, which returns a `Tracer`."""

    def __init__(self, program: Program, functions: list[str], is_lambda: bool = False) -> None:
        self.program = program
        self.functions = functions
        self.is_lambda = is_lambda
        self.labels: dict[str, set[str]] = {}
        self.jumps: dict[str, set[str]] = {}
        self.named_result = program.fresh("result") if program.chance(0.3) else ""

    def write(self, scope: Scope, length: int) -> list[str]:
        lines = []
        if self.named_result:
            lines.append(f"Tracer {self.named_result} = {self.expressions(scope).prvalue(1)};")
            scope.add(Variable(self.named_result))
        lines += self.statements(scope, length)
        text = "\n".join([*lines, self.return_statement(scope)])
        for placeholder, declarations in self.jumps.items():
            targets = [label for label, needed in self.labels.items() if needed <= declarations]
            text = text.replace(placeholder, f"goto {self.program.pick(targets)}" if targets else "note(0)")
        return text.split("\n")

    def expressions(self, scope: Scope) -> Expressions:
        return Expressions(self.program, scope.variables, self.functions)

    def statements(self, scope: Scope, length: int) -> list[str]:
        kinds = [self.expression, self.expression, self.declaration, self.declaration, self.binding]
        kinds += [self.label, self.label, self.goto, self.leave]
        if scope.depth < 3:
            kinds += [self.if_statement, self.loop, self.range_for, self.switch, self.lambda_expression]
        return [line for _ in range(length) for line in self.program.pick(kinds)(scope)]

    def nested(self, scope: Scope, *exits: str) -> list[str]:
        return self.statements(scope.inner(*exits), self.program.number(1, 3))

    def return_statement(self, scope: Scope) -> str:
        """Either every `return` names one variable, or none does: elision is optional in between."""
        if self.named_result:
            return f"return {self.named_result};"
        expressions = self.expressions(scope)
        results = [expressions.prvalue(), f"same({expressions.tracer(1)})", expressions.integer(1)]
        return f"return {self.program.pick([*results, braces([expressions.literal()])])};"

    def expression(self, scope: Scope) -> list[str]:
        """Nothing follows `consume`, so it does not matter when its parameter is destroyed."""
        expressions = self.expressions(scope)
        forms = [expressions.integer(3), f"(void){expressions.tracer(3)}", f"consume({expressions.tracer()})"]
        for variable in expressions.integers:
            if not variable.is_const:
                forms.append(f"note({variable.name} += {self.program.number(1, 9)})")
        return [f"{self.program.pick(forms)}; {NEW_LINE}"]

    def declaration(self, scope: Scope) -> list[str]:
        program, expressions = self.program, self.expressions(scope)
        name, value, temporary = program.fresh("x"), expressions.tracer(), expressions.prvalue()
        tracer, integer = Variable(name), Variable(name, is_tracer=False)
        constant = replace(tracer, is_const=True)
        forms = [
            (f"Tracer {name} = {value};", tracer),
            (f"Tracer {name}(({value}));", tracer),
            (f"Tracer {name}{{std::move({value})}};", tracer),
            (f"auto {name} = pass_on({value});", tracer),
            (f"const Tracer {name} = {expressions.integer()};", constant),
            (f"const Tracer& {name} = {temporary};", constant),
            (f"Tracer&& {name} = {temporary};", tracer),
            (f"const Tracer& {name} = Wrapper({expressions.literal()}){program.maybe('.member')};", constant),
            (f"const int& {name} = {expressions.prvalue(0)}.id;", replace(integer, is_const=True)),
            (f"int {name} = {expressions.integer()};", integer),
        ]
        line, variable = program.pick(forms)
        scope.add(variable)
        return [line]

    def binding(self, scope: Scope) -> list[str]:
        program, expressions = self.program, self.expressions(scope)
        items = braces([expressions.tracer(1), expressions.tracer(1)])
        whole, lines = f"Both{items}", []
        placeholders = ["auto", "const auto", "auto&&", "const auto&"]
        if program.chance(0.6):
            whole = program.fresh("whole")
            lines.append(program.pick([f"Both {whole}{items};", f"Tracer {whole}[] = {items};"]))
            placeholders.append("auto&")
        placeholder, names = program.pick(placeholders), [program.fresh("x"), program.fresh("x")]
        for name in names:
            scope.add(Variable(name, is_const="const" in placeholder, can_be_captured=False))
        return [*lines, f"{placeholder} [{commas(names)}] = {whole};"]

    def label(self, scope: Scope) -> list[str]:
        name = self.program.fresh("label")
        self.labels[name] = set(scope.declarations)
        return [f"{name}: note({self.expressions(scope).literal()});"]

    def goto(self, scope: Scope) -> list[str]:
        """Its target is chosen once all the labels are known."""
        placeholder = f"@{self.program.fresh('jump')}@"
        self.jumps[placeholder] = set(scope.declarations)
        return [f"if ({HAS_FUEL} && fuel % {self.program.number(2, 4)}) {placeholder};"]

    def leave(self, scope: Scope) -> list[str]:
        exits = [*scope.exits, *scope.exits, self.return_statement(scope)]
        condition = f"fuel % 3 == {self.program.number(1, 2)} && {self.expressions(scope).condition(1)}"
        return [f"if ({condition}) {self.program.pick(exits)}"]

    def initialiser(self, scope: Scope) -> str:
        """An init-statement, or nothing."""
        if self.program.chance(0.6):
            return ""
        return f"{self.declaration(scope)[0]} "

    def condition_variable(self, scope: Scope, value: str) -> str:
        name = self.program.fresh("x")
        scope.add(Variable(name))
        return f"{self.program.pick(['Tracer', 'auto', 'Tracer&&'])} {name} = {value}"

    def if_statement(self, outer: Scope) -> list[str]:
        scope = outer.inner()
        initialiser = self.initialiser(scope)
        condition = self.expressions(scope).condition()
        if self.program.chance(0.4):
            condition = self.condition_variable(scope, self.expressions(scope).prvalue())
        lines = block(f"if ({initialiser}{condition})", self.nested(scope))
        return lines + block("else", self.nested(scope)) if self.program.chance(0.5) else lines

    def loop(self, outer: Scope) -> list[str]:
        program, scope = self.program, outer.inner("break;", "continue;")
        keyword = program.pick(["for", "while", "do"])
        initialiser = self.initialiser(scope) if keyword == "for" else ""
        condition = f"{HAS_FUEL} && fuel % 4 && {self.expressions(scope).condition(1)}"
        if keyword == "do":
            return block("do", self.nested(scope), f" while ({condition});")
        step = self.expressions(scope).integer(1)
        if program.chance(0.4):
            condition = self.condition_variable(scope, f"Tracer({HAS_FUEL} ? fuel : 0)")
            step = ""  # g++ 12 destroys the variable before the step, and the standard after it.
        if keyword == "for":
            condition = f"{initialiser or '; '}{condition}; {step}"
        return block(f"{keyword} ({condition})", self.nested(scope))

    def range_for(self, outer: Scope) -> list[str]:
        program, scope = self.program, outer.inner("break;", "continue;")
        items = braces(self.expressions(scope).tracer(1) for _ in program.times(1, 2))
        name, kind = program.fresh("x"), program.pick(["Tracer", "const Tracer&", "auto&&"])
        scope.add(Variable(name, is_const=kind != "Tracer"))
        return block(f"for ({kind} {name} : {items})", self.nested(scope))

    def switch(self, outer: Scope) -> list[str]:
        program, scope = self.program, outer.inner("break;")
        initialiser = self.initialiser(scope)
        condition = f"{self.expressions(scope).integer()} % 4"
        if program.chance(0.3):
            variable = Variable(program.fresh("x"), is_tracer=False)
            condition = f"int {variable.name} = {condition}"
            scope.add(variable)
        lines = []
        for case in program.some(["case 0:", "case 1:", "case 2:", "case 3:", "default:"], 2, 4):
            lines += block(case, self.nested(scope), program.maybe(" break;"))
        return block(f"switch ({initialiser}{condition})", lines)

    def lambda_expression(self, scope: Scope) -> list[str]:
        program = self.program
        name, is_mutable = program.fresh("lambda"), program.chance(0.5)
        captures, visible = self.captures(scope, is_mutable)
        inner = Scope([*visible, Variable(f"{name}_given", is_const=True)], depth=scope.depth + 2)
        body = Body(program, self.functions, is_lambda=True).write(inner, program.number(1, 3))
        parameter = f"const {program.pick(['Tracer', 'auto'])}& {name}_given"
        mutable = " mutable" if is_mutable else ""
        head = f"auto {name} = [{commas(captures)}](int& fuel, {parameter}){mutable} -> Tracer"
        lines = block(head, body, ";")
        scope.declarations.add(name)
        callees = [name]
        if program.chance(0.4):
            callees.append(f"{name}_copy")
            lines.append(f"auto {name}_copy = {program.pick([name, f'std::move({name})'])};")
        for _ in program.times(1, 3):
            lines.append(f"{program.pick(callees)}(fuel, {self.expressions(scope).tracer(1)}).read();")
        return lines

    def captures(self, scope: Scope, is_mutable: bool) -> tuple[list[str], list[Variable]]:
        """At most one `Tracer` is copied, because the order of a closure's members is unspecified."""
        program = self.program
        default = program.pick(["", "&"] if self.is_lambda else ["", "&", "="])
        captures, visible = [default] if default else [], []
        has_tracer = False
        for variable in program.some([other for other in scope.variables if other.can_be_captured], 0, 4):
            if self.is_lambda or (variable.is_tracer and has_tracer) or program.chance(0.4):
                captures += [] if default == "&" else [f"&{variable.name}"]
                visible.append(variable)
            else:
                captures += [] if default == "=" else [variable.name]
                visible.append(replace(variable, is_const=variable.is_const or not is_mutable))
                has_tracer |= variable.is_tracer
        if not has_tracer and program.chance(0.6):
            name = program.fresh("x")
            captures.append(f"{name} = {self.expressions(scope).tracer(1)}")
            visible.append(Variable(name, is_const=not is_mutable))
        return captures, visible
