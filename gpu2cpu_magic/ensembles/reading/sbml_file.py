"""Has libSBML parse a file, once it is known to be of a size and a shape that it can take."""

import re
from typing import Any, NoReturn
from xml.parsers import expat

import libsbml

from ...diagnostics import Source, Span
from ...frontend.errors import fail, unsupported
from ..equations import MOST_PARTS, MOST_SBML_CHARACTERS

# libSBML recurses on the machine's stack, once for each level and once for each term of a sum.
DEEPEST_ELEMENT, MOST_TERMS = 500, 2000
MOST_ELEMENTS = 10 * MOST_PARTS
DECLARATION = '<?xml version="1.0" encoding="UTF-8"?>'
# libSBML's numbers for mistakes that change no equation: in SBO terms and units, annotations, and notes.
HARMLESS = (10308, 10309, 10310, 10311, *range(10401, 10405), *range(10801, 10805))


def document_of(source: Source) -> Any:
    """libSBML's document for the text. It refuses an invalid one, and one that needs a package of SBML."""
    whole = Span(source, 0, 0)
    if len(source.text) > MOST_SBML_CHARACTERS:
        fail("limit", f"an SBML file may have at most {MOST_SBML_CHARACTERS:,} characters", whole)
    # libSBML would put a declaration on a line of its own, and so count every line one too far.
    body = re.sub(r"\A(\s*)<\?xml[^>]*>", lambda found: "\n" * found[0].count("\n"), source.text)
    survey = _Survey(source)
    survey.run(DECLARATION + body)
    document = libsbml.readSBMLFromString(DECLARATION + body)
    for package in map(document.getPlugin, range(document.getNumPlugins())):
        name = package.getPackageName()
        is_used = package.getURI() in survey.namespaces
        if is_used and name != "l3v2extendedmath" and document.getPackageRequired(name):
            notes = ["libSBML's converter `flatten comp` makes one model of it"] if name == "comp" else []
            span = Span.of_line(source, document.getLine())
            unsupported(f"models that need SBML's `{name}` package", span, *notes)
    for error in map(document.getError, range(document.getNumErrors())):
        if (error.isError() or error.isFatal()) and error.getErrorId() not in HARMLESS:
            detail = error.getMessage().strip().splitlines()[-1].strip()
            span = Span.of_line(source, error.getLine())
            fail("syntax", f"this is not valid SBML: {error.getShortMessage()}", span, detail)
    if document.getModel() is None:
        fail("syntax", "this SBML has no <model>", whole)
    return document


class _Survey:
    """A first pass over the XML, with expat. It refuses a file that is too large or too deep for libSBML."""

    def __init__(self, source: Source) -> None:
        self._source, self._parser = source, expat.ParserCreate(namespace_separator=" ")
        self.namespaces: set[str] = set()  # Those in use. Some tools declare a package and never use it.
        self._open: list[str] = []  # The elements that have started and not ended.
        self._children = [0]  # How many children the document and each of those have had so far.
        self._elements = 0

    def run(self, text: str) -> None:
        parser = self._parser
        parser.StartElementHandler, parser.EndElementHandler = self._start, self._end
        parser.EntityDeclHandler = lambda *_: unsupported("XML entities", self._here())
        try:
            parser.Parse(text.encode(errors="replace"), True)
        except expat.ExpatError as error:
            fail("syntax", f"this is not XML: {expat.ErrorString(error.code)}", self._here())

    def _here(self) -> Span | None:
        return Span.of_line(self._source, self._parser.CurrentLineNumber)

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        name = tag.rpartition(" ")[2]
        if self._elements:
            self.namespaces.update(qualified.rpartition(" ")[0] for qualified in (tag, *attributes))
        elif name != "sbml":
            fail("syntax", f"this is XML, but its root is <{tag}> and not <sbml>", self._here())
        self._elements += 1
        self._children[-1] += 1
        if self._open[-1:] in (["apply"], ["piecewise"]) and self._children[-1] > MOST_TERMS:
            self._refuse(f"{MOST_TERMS:,} terms in one <{self._open[-1]}>")
        if len(self._open) >= DEEPEST_ELEMENT:
            self._refuse(f"{DEEPEST_ELEMENT} elements inside one another")
        if self._elements > MOST_ELEMENTS:
            self._refuse(f"{MOST_ELEMENTS:,} elements")
        self._open.append(name)
        self._children.append(0)

    def _end(self, _: str) -> None:
        self._open.pop()
        self._children.pop()

    def _refuse(self, most: str) -> NoReturn:
        fail("limit", f"an SBML file may have at most {most}", self._here())
