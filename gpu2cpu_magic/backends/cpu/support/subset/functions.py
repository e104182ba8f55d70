"""Writes the subset's statements and functions as an LLVM module."""

import ast
import inspect
from collections.abc import Callable, Sequence
from typing import Any, get_args, get_origin

from llvmlite import ir

from ...llvm.builder import BYTES, LONG, VOID, CodeBuilder, define
from .expressions import Expressions
from .language import Compiled, set_bits
from .values import Refusal, Value, View, as_word, operate


def module_of(entries: Sequence[Compiled]) -> ir.Module:
    """These functions and all that they call. Only they are public, under their own names."""
    writer = _ModuleWriter(entries)
    for entry in entries:
        writer.function_for(entry)
    return writer.module


def _dtype_in(annotation: Any) -> Any:
    """What the view that is annotated so looks at, or None if it is no view."""
    return getattr(annotation, "__metadata__", [None])[0]


def _llvm_type(annotation: Any) -> ir.Type:
    if annotation is None:
        return VOID
    if get_origin(annotation) is tuple:
        return ir.LiteralStructType([LONG] * len(get_args(annotation)))
    return LONG if _dtype_in(annotation) is None else BYTES


def _pack(code: CodeBuilder, value: Value, annotation: Any) -> ir.Value:
    """An argument or a result as one LLVM value, which `_unpack` undoes."""
    if isinstance(value, View) and value.dtype == _dtype_in(annotation):
        return value.pointer
    if (
        isinstance(value, tuple)
        and get_origin(annotation) is tuple
        and len(value) == len(get_args(annotation))
    ):
        packed = _llvm_type(annotation)(None)
        for position, part in enumerate(value):
            packed = code.insert_value(packed, as_word(part), position)
        return packed
    if isinstance(value, ir.Value) and _llvm_type(annotation) == LONG:
        return value
    raise Refusal("a value does not have the type that it is annotated with")


def _unpack(code: CodeBuilder, packed: ir.Value, annotation: Any) -> Value:
    if get_origin(annotation) is tuple:
        return tuple(code.extract_value(packed, position) for position in range(len(get_args(annotation))))
    return packed if _dtype_in(annotation) is None else View(packed, _dtype_in(annotation))


def _signature(function: Callable[..., Any]) -> tuple[dict[str, Any], Any]:
    """The annotations of its parameters, and of its result."""
    parameters = inspect.get_annotations(function, eval_str=True)
    return parameters, parameters.pop("return")


class _ModuleWriter:
    """Writes each function when it is first called."""

    def __init__(self, entries: Sequence[Compiled]) -> None:
        self.module, self._entries = ir.Module(), entries
        self._written: dict[Compiled, ir.Function] = {}
        self._trees: dict[str, ast.Module] = {}

    def function_for(self, callee: Compiled) -> ir.Function:
        if callee not in self._written:
            function = callee.function
            parameters, result = _signature(function)
            is_public = callee in self._entries
            name = function.__name__ if is_public else f"{function.__module__}.{function.__name__}"
            code = define(self.module, name, _llvm_type(result), *map(_llvm_type, parameters.values()))
            code.function.linkage = "" if is_public else "internal"
            self._written[callee] = code.function
            expressions = Expressions(code, function, self._call, self.function_for)
            _FunctionWriter(code, function, expressions).write(self._tree(function))
        return self._written[callee]

    def _tree(self, function: Callable[..., Any]) -> ast.FunctionDef:
        file = inspect.getfile(function)
        if file not in self._trees:
            self._trees[file] = ast.parse("".join(inspect.findsource(function)[0]))
        definitions = (node for node in self._trees[file].body if isinstance(node, ast.FunctionDef))
        return next(node for node in definitions if node.name == function.__name__)

    def _call(self, code: CodeBuilder, callee: Compiled, arguments: list[Value]) -> Value | None:
        parameters, result = _signature(callee.function)
        if len(arguments) != len(parameters):
            raise Refusal(f"`{callee.function.__name__}` takes {len(parameters)} arguments")
        packed = [_pack(code, *pair) for pair in zip(arguments, parameters.values(), strict=True)]
        returned = code.call(self.function_for(callee), packed)
        return None if result is None else _unpack(code, returned, result)


class _FunctionWriter:
    """Writes the statements of one function."""

    def __init__(self, code: CodeBuilder, function: Callable[..., Any], expressions: Expressions) -> None:
        self.code, self.expressions, self.file = code, expressions, inspect.getfile(function)
        self.parameters, self.result = _signature(function)
        self.loops: list[tuple[ir.Block, ir.Block]] = []  # Where `continue` and `break` go, innermost last.

    def write(self, tree: ast.FunctionDef) -> None:
        code = self.code
        for (name, annotation), argument in zip(self.parameters.items(), code.function.args, strict=True):
            self.expressions.assign(name, _unpack(code, argument, annotation))
        self._statements(tree.body)
        if self.result is None:
            code.ret_void()
        else:
            code.unreachable()  # mypy has checked that every path returns.

    def _statements(self, nodes: list[ast.stmt]) -> None:
        for node in nodes:
            try:
                self._statement(node)
            except Refusal as refusal:
                raise SyntaxError(str(refusal), (self.file, node.lineno, node.col_offset + 1, None)) from None
            if self.code.block.is_terminated:
                self.code.position_at_end(self.code.append_basic_block("unreachable"))

    def _statement(self, node: ast.stmt) -> None:
        code, expressions = self.code, self.expressions
        match node:
            case ast.Expr(ast.Constant(str())):  # A docstring.
                pass
            case ast.Expr(ast.Call() as call):
                expressions.call(call)
            case ast.Assign(targets, source):
                value = expressions.value(source)
                for target in targets:
                    self._assign(target, value)
            case ast.AugAssign(ast.Name(name) as target, operator, operand):
                expressions.assign(name, expressions.value(ast.BinOp(target, operator, operand)))
            case ast.AugAssign(ast.Attribute() | ast.Subscript() as target, operator, operand):
                place = expressions.place(target)
                place.write(
                    code, operate(code, operator, as_word(place.read(code)), expressions.word(operand))
                )
            case ast.If(test, body, otherwise):
                with code.if_else(expressions.truth(test)) as sides:
                    for side, statements in zip(sides, (body, otherwise), strict=True):
                        with side:
                            self._statements(statements)
            case ast.While(test, body, []):
                self._loop(lambda: expressions.truth(test), body)
            case ast.For(ast.Name(name), ast.Call(callee, arguments, []), body, []):
                self._for(
                    name, expressions.global_named(callee), list(map(expressions.word, arguments)), body
                )
            case ast.Continue():
                code.branch(self.loops[-1][0])
            case ast.Break():
                code.branch(self.loops[-1][1])
            case ast.Return(None) if self.result is None:
                code.ret_void()
            case ast.Return(ast.expr() as source):
                code.ret(_pack(code, expressions.value(source), self.result))
            case _:
                raise Refusal("this statement is not in the subset")

    def _assign(self, target: ast.expr, value: Value) -> None:
        match target:
            case ast.Name(name):
                self.expressions.assign(name, value)
            case ast.Attribute() | ast.Subscript():
                self.expressions.place(target).write(self.code, as_word(value))
            case ast.Tuple(targets) if isinstance(value, tuple) and len(value) == len(targets):
                for inner, part in zip(targets, value, strict=True):
                    self._assign(inner, part)
            case _:
                raise Refusal(f"this cannot be assigned to `{ast.unparse(target)}`")

    def _loop(
        self, test: Callable[[], ir.Value], body: list[ast.stmt], advance: Callable[[], None] = lambda: None
    ) -> None:
        """`while test(): advance(); body`."""
        code = self.code
        head = code.continue_in("test")
        inside, end = code.append_basic_block("body"), code.append_basic_block("end")
        code.cbranch(test(), inside, end)
        code.position_at_end(inside)
        advance()
        self.loops.append((head, end))
        self._statements(body)
        self.loops.pop()
        code.branch(head)
        code.position_at_end(end)

    def _for(self, name: str, iterator: Any, arguments: list[ir.Value], body: list[ast.stmt]) -> None:
        match arguments:
            case [bits] if iterator is set_bits:
                self._for_set_bits(name, bits, body)
            case [stop] if iterator is range:
                self._for_range(name, LONG(0), stop, LONG(1), body)
            case [start, stop] if iterator is range:
                self._for_range(name, start, stop, LONG(1), body)
            case [start, stop, step] if iterator is range:
                self._for_range(name, start, stop, step, body)
            case _:
                raise Refusal("a `for` must be over `range` or `set_bits`")

    def _for_range(
        self, name: str, start: ir.Value, stop: ir.Value, step: ir.Value, body: list[ast.stmt]
    ) -> None:
        code = self.code
        counter = code.variable(start)

        def advance() -> None:
            self.expressions.assign(name, code.load(counter))
            code.store(code.add(code.load(counter), step, flags=["nsw"]), counter)

        self._loop(lambda: code.icmp_signed("<", code.load(counter), stop), body, advance)

    def _for_set_bits(self, name: str, bits: ir.Value, body: list[ast.stmt]) -> None:
        code = self.code
        remaining = code.variable(bits)

        def advance() -> None:
            word = code.load(remaining)
            self.expressions.assign(name, code.first_lane(word))
            code.store(code.and_(word, code.sub(word, LONG(1))), remaining)  # This clears the lowest bit.

        self._loop(lambda: code.nonzero(code.load(remaining)), body, advance)
