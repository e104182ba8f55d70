"""nvcc's command line. Its flags have a long and a short name, and take a value after a blank or an `=`."""

import os
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...wording import closest
from .building import Settings


def _names(table: str) -> dict[str, str]:
    """From `short:long` pairs, every spelling's short name."""
    pairs = [pair.partition(":")[::2] for pair in table.split()]
    return {name: short for short, long in pairs for name in (short, long or short)}


WITH_VALUE = _names(
    "o:output-file D:define-macro U:undefine-macro I:include-path isystem:system-include include:pre-include "
    "l:library L:library-path O:optimize std x fmad run-args ftemplate-depth "
    "Xcompiler:compiler-options Xlinker:linker-options rdc:relocatable-device-code odir:output-directory "
    "MF:dependency-output MT:dependency-target-name optf:options-file"
)
ALONE = _names(
    "c:compile dc:device-c dw:device-w dlink:device-link lib shared run E:preprocess V:version h:help "
    "w:disable-warnings v:verbose arch-ls:list-gpu-arch code-ls:list-gpu-code M:generate-dependencies "
    "MM:generate-nonsystem-dependencies MD:generate-dependencies-with-compile "
    "MMD:generate-nonsystem-dependencies-with-compile MP:generate-dependency-targets"
)
# These choose or tune a GPU's code, or report on it.
MEANINGLESS_WITH_VALUE = _names(
    "arch:gpu-architecture code:gpu-code gencode:generate-code maxrregcount Xptxas:ptxas-options Xcudafe "
    "Xnvlink:nvlink-options Xfatbin ccbin:compiler-bindir cudart cudadevrt default-stream ftz prec-div dopt "
    "prec-sqrt t:threads m:machine Werror diag-suppress diag-warn keep-dir split-compile "
    "Xarchive:archive-options arbin:archiver-binary "
    "Ofc:Ofast-compile opt-info:optimization-info e:entries diag-error time "
    "brief-diag:brief-diagnostics compress-mode split-compile-extended jtd:jump-table-density sanitize "
    "ldir:libdevice-directory target-dir:target-directory ftemplate-backtrace-limit frandom-seed "
    "static-global-template-stub device-entity-has-hidden-visibility device-stack-protector"
)
MEANINGLESS = _names(
    "g:debug G:device-debug lineinfo:generate-line-info use_fast_math m64 pg:profile keep restrict "
    "save-temps res-usage:resource-usage src-in-ptx:source-in-ptx expt-relaxed-constexpr extended-lambda "
    "expt-extended-lambda extra-device-vectorization allow-unsupported-compiler Wno-deprecated-gpu-targets "
    "Wno-deprecated-declarations Wreorder forward-unknown-to-host-compiler dlto:dlink-time-opt link lto "
    "forward-unknown-to-host-linker forward-unknown-opts Wdefault-stream-launch Wmissing-launch-bounds "
    "Wext-lambda-captures-this err-no:display-error-number no-err-no:no-display-error-number no-compress "
    "keep-device-functions ewp:extensible-whole-program noprof:dont-use-profile use-local-env gen-opt-lto "
    "objtemp:objdir-as-tempdir noeh:no-exceptions jobserver nodlink:no-device-link no-align-double"
)
# Of both, these go on to the real nvcc. Its architecture is always that of the GPU that is present.
TUNING = _names(
    "maxrregcount Xptxas ccbin default-stream ftz prec-div prec-sqrt rdc g G lineinfo use_fast_math restrict "
    "expt-relaxed-constexpr extended-lambda expt-extended-lambda allow-unsupported-compiler"
)
# `sm_90a` has instructions that `sm_90` lacks. Those of `sm_100f` are for its whole family.
WITH_OWN_FEATURES = re.compile(r"(?:sm|compute)_(\d+[af])\b")
UNSUPPORTED = _names("ptx cubin fatbin cuda optix-ir ltoir dryrun r:relocatable-link")
FOR_THE_HOST = re.compile(r"-(W|f|m(?!axr)|g(\d|gdb|dwarf)|pthread|pedantic|pipe|rdynamic|static|(no-)?pie)")
# Host code becomes a library that Python loads, whose `main` must be visible. Its warnings may be about what
# we have made of the device's functions.
NOT_OBEYED = re.compile(r"-static|-(f|fno-|no-)?(pie|PIE)|-fvisibility=.*|-Werror(=.*)?")
# Those that we stand in for are always linked. A program that uses another is refused where it calls it.
CUDA_LIBRARIES = re.compile(
    r"cuda|cudart.*|cudadevrt|culibos|nvToolsExt|cu(blas|dnn|fft|rand|solver|sparse|tensor).*|nvrtc|nccl"
    r"|nvidia-ml|nvjpeg|nvJitLink|npp[cis].*|cupti|cufile|GL|GLU|GLEW|glut|glfw"
)
DEEPEST_OPTIONS_FILE = 16


@dataclass(slots=True)
class Command:
    """What a command line asks for."""

    settings: Settings = field(default_factory=Settings)
    files: list[str] = field(default_factory=list)
    output: str | None = None
    output_folder: str = ""
    dependency_file: str | None = None
    dependency_target: str | None = None
    switches: set[str] = field(default_factory=set)  # The short names of those in `ALONE`, and "rdc".
    program_arguments: list[str] = field(default_factory=list)


def read_nvcc_flags(words: Sequence[str]) -> Command:
    """Reads the words after `nvcc`.

    Raises ValueError for a flag that nvcc does not have, or whose purpose we cannot serve.
    """
    command = Command()
    for flag, value in _flags(iter(words)):
        if flag in ALONE:
            command.switches.add(flag)
        elif flag in MEANINGLESS or flag in MEANINGLESS_WITH_VALUE:
            command.settings.gpu_flags += _for_the_gpu(flag, value)
        else:
            _apply(command, flag, value)
    return command


def _for_the_gpu(flag: str, value: str) -> list[str]:
    """What the real nvcc may need of a flag that means nothing on the CPU."""
    if flag in ("arch", "code", "gencode"):
        return [f"-arch=sm_{name}" for name in WITH_OWN_FEATURES.findall(value)]
    if flag not in TUNING:
        return []
    return [f"-{flag}={value}" if value else f"-{flag}"]


def _flags(words: Iterator[str], depth: int = 0) -> Iterator[tuple[str, str]]:
    """Short names, with their values. A file's name is the value of the flag ""."""
    takes_value = WITH_VALUE | MEANINGLESS_WITH_VALUE
    for word in words:
        name, equals, value = word.lstrip("-").partition("=")
        if word.startswith("@") and not os.path.exists(word):
            yield from _flags_in(word[1:], depth + 1)
        elif not word.startswith("-"):
            yield "", word
        elif name in takes_value:
            value = value if equals else next(words, "")
            if not equals and not value:
                raise ValueError(f"{word} needs a value")
            if takes_value[name] == "optf":
                yield from (flag for file in value.split(",") for flag in _flags_in(file, depth + 1))
            else:
                yield takes_value[name], value
        elif name in ALONE:
            yield ALONE[name], ""
        elif name in UNSUPPORTED:
            raise ValueError(f"{word} is not supported: gpu2cpu makes code only for the CPU")
        elif name in MEANINGLESS:
            yield MEANINGLESS[name], ""
        elif word[1:2] in tuple("DUILlO"):
            yield word[1], word[2:]
        elif word.startswith("-isystem"):
            yield "isystem", word.removeprefix("-isystem")
        elif FOR_THE_HOST.match(word):
            yield "Xcompiler", word
        else:
            guess = closest(name, [*takes_value, *ALONE, *MEANINGLESS], 0.75)
            raise ValueError(f"nvcc has no flag {word}" + (f"; did you mean -{guess}?" if guess else ""))


def _flags_in(file: str, depth: int) -> Iterator[tuple[str, str]]:
    """The flags in a response file."""
    if depth > DEEPEST_OPTIONS_FILE:
        raise ValueError(f"the options file {file} names itself")
    try:
        return _flags(iter(shlex.split(os.fsdecode(Path(file).read_bytes()))), depth)
    except OSError as error:
        raise ValueError(f"cannot read the options file {file}: {error.strerror}") from None


def _is_toolkits(folder: str) -> bool:
    """Whether it has a toolkit's headers, NVIDIA's or ours. nvcc brings its own."""
    top = Path(folder.removesuffix("/cccl"))
    return all(os.path.isfile(top / name) for name in ("cuda_runtime_api.h", "driver_types.h"))


def _apply(command: Command, flag: str, value: str) -> None:
    settings, items = command.settings, value.split(",")
    match flag:
        case "":
            library = re.fullmatch(r"lib(.+?)(_static)?\.(a|so[.\d]*)", os.path.basename(value))
            if library and CUDA_LIBRARIES.fullmatch(library[1]):
                _apply(command, "l", library[1])
            else:
                command.files.append(value)
        case "odir":
            command.output_folder = value
        case "MF":
            command.dependency_file = value
        case "MT":
            command.dependency_target = value
        case "rdc":
            settings.gpu_flags += _for_the_gpu(flag, value)
            if value == "true":
                command.switches.add("rdc")
        case "o":
            command.output = value
        case "D":
            settings.defines += [value] if "=" in value else items
        case "U":
            settings.defines = [text for text in settings.defines if text.partition("=")[0] not in items]
        case "I" | "isystem":
            settings.folders += [folder for folder in items if not _is_toolkits(folder)]
        case "include":
            settings.forced_includes += items
        case "l":
            settings.linker_flags += [f"-l{name}" for name in items if not CUDA_LIBRARIES.fullmatch(name)]
            settings.gpu_flags += [f"-l{name}" for name in items if CUDA_LIBRARIES.fullmatch(name)]
        case "L":
            for folder in map(os.path.abspath, items):
                settings.linker_flags += [f"-L{folder}", "-Xlinker", "-rpath", "-Xlinker", folder]
        case "Xlinker":
            settings.linker_flags += [word for option in items for word in ("-Xlinker", option)]
        case "Xcompiler":
            for option in [value] if value.startswith("-Wl,") else value.replace(",", " ").split():
                # Host code becomes a library that Python loads, which cannot be static or have a sanitiser.
                if re.match(r"-fsanitize=.*(address|thread|leak)", option):
                    raise ValueError(f"{option} is not supported; build without it")
                if re.match("-[DIlL].", option):  # With nvcc, these reach device code too.
                    _apply(command, option[1], option[2:])
                elif option == "-shared":
                    command.switches.add("shared")
                elif not NOT_OBEYED.fullmatch(option):
                    settings.compiler_flags.append(option)
        case "ftemplate-depth":
            settings.compiler_flags.append(f"-ftemplate-depth={value}")
        case "O":
            settings.optimisation = f"-O{value}"
        case "std":
            settings.standard = "gnu++11" if value in ("c++03", "c++98") else value.replace("c++", "gnu++")
        case "x":
            if value not in ("c", "c++", "cu"):
                raise ValueError(f"-x takes c, c++ or cu, not {value!r}")
            settings.language = value
        case "fmad":
            settings.fuse_multiply_add = value != "false"
        case "run-args":
            command.program_arguments += items
