"""Names a translation's things. It keeps the user's names, and changes only those that would clash."""

import re
from collections.abc import Iterable
from itertools import chain

from .tree import Name, SourceFunction, Statement, address_taken_in, names_in


class Names:
    """The names that a file's functions, structs and variables have taken.

    Nothing may have a `reserved` name, and only a function's own variable may hide a `library` one.
    """

    def __init__(self, reserved: re.Pattern[str], library: re.Pattern[str]) -> None:
        self._reserved, self._library = reserved, library
        self._taken: set[str] = set()

    def spelled(self, text: str) -> str:
        """An IR name as an identifier that is not reserved: `kernel.2` becomes `kernel_` in OpenCL."""
        word = re.sub(r"[^A-Za-z0-9_]", lambda found: f"u{ord(found[0]):x}", text.partition(".")[0])
        if not self._reserved.fullmatch(word):
            return word
        ending = f"{word.strip('_')}_"
        return ending if ending[0].isalpha() and not self._reserved.fullmatch(ending) else f"my_{ending}"

    def free(self, text: str, also_taken: Iterable[str] = ()) -> str:
        """A name like this one that nothing has taken, such as `x_2`."""
        word = candidate = self.spelled(text)
        taken, number = self._taken.union(also_taken), 1
        while candidate in taken:
            number += 1
            candidate = f"{word.rstrip('_')}_{number}"
        return candidate

    def take(self, text: str) -> str:
        """Finds a free name, and keeps it for the whole file."""
        stem = text.partition(".")[0]
        word = self.free(f"my_{stem}" if self._library.fullmatch(stem) else stem)
        self._taken.add(word)
        return word

    def name_variables(self, routine: SourceFunction, has_block_scope: bool) -> None:
        """Renames a routine's variables so that none hides another.

        Without block scope, as in Python, two variables share a name only if they have one type, and if
        both or neither have their address taken.
        """
        types: dict[str, object] = {}
        address_taken = address_taken_in(routine.body)

        def name(variable: Name, visible: set[str]) -> None:
            own = variable.type, variable in address_taken
            unlike = [text for text, type in types.items() if type != own and not has_block_scope]
            variable.text = self.free(variable.text, [*visible, *unlike])
            types[variable.text] = own
            visible.add(variable.text)

        def visit(block: list[Statement], outer: set[str]) -> None:
            visible = set(outer)
            for statement in block:
                if statement.code == "declare" and isinstance(statement.target, Name):
                    name(statement.target, visible)
                if statement.code == "loop":  # What its start declares, its other blocks see.
                    visit(list(chain(*statement.blocks)), visible)
                else:
                    for inner in statement.blocks:
                        visit(inner, visible)

        # A parameter that a variable has been copied from gives way to it.
        own = {variable.text for variable in names_in(routine.body) if variable.kind == "local"}
        outermost: set[str] = set()
        for parameter in routine.parameters:
            if parameter.text in own:
                parameter.text = f"given_{parameter.text}"
            name(parameter, outermost)
        visit(routine.body, outermost)
