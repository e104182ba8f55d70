"""Compares the random programs for a range of seeds with g++, and saves those that differ or are refused.

PYTHONPATH=tests python -m fuzzing.cpp.sweep 0 2000 --folder /tmp/random-cpp
"""

import argparse
import io
import signal
import sys
from collections import Counter
from contextlib import redirect_stdout, suppress
from itertools import zip_longest
from pathlib import Path

import support
from fuzzing.cpp import gcc
from fuzzing.cpp.topics import TURNS, random_program, topic_of

from gpu2cpu_magic import CompileError

BATCH = 16
SECONDS_PER_PROGRAM = 120


def interpreted(source: str) -> str:
    outcome = support.interpret(source)
    assert not outcome.faults, outcome.faults
    return outcome.output


def compiled(source: str) -> str:
    kernel = support.compiled(source)
    with redirect_stdout(io.StringIO()) as printed:
        kernel[1, 1]()
    return printed.getvalue()


def first_difference(ours: str, expected: str) -> str:
    lines = enumerate(zip_longest(ours.split("\n"), expected.split("\n")), 1)
    return next(f"line {n}\n  ours: {line}\n  g++:  {other}" for n, (line, other) in lines if line != other)


def compare(seed: int, source: str, arguments: argparse.Namespace) -> tuple[str, str]:
    """A verdict, and the details of any but `same`."""
    try:
        [expected] = gcc.outputs([source], arguments.folder / "gcc", arguments.gcc_options.split())
    except gcc.InvalidProgram as error:
        return "invalid", str(error)
    if arguments.gcc_only:
        return "valid", ""
    signal.alarm(SECONDS_PER_PROGRAM)
    try:
        ours = compiled(source) if arguments.compiled else interpreted(source)
    except CompileError as error:
        return "refused", str(error)
    except Exception as error:
        return "crashed", repr(error)
    finally:
        signal.alarm(0)
    if ours == expected:
        return "same", ""
    (arguments.folder / f"{seed}.ours").write_text(ours)
    (arguments.folder / f"{seed}.expected").write_text(expected)
    is_disputed = arguments.referee and only_where_disputed(source, ours, expected, arguments)
    return "disputed" if is_disputed else "different", first_difference(ours, expected)


def only_where_disputed(source: str, ours: str, expected: str, arguments: argparse.Namespace) -> bool:
    """Whether the other compiler also differs from g++, on each line where we do."""
    try:
        [other] = gcc.outputs([source], arguments.folder / "gcc", compiler=arguments.referee)
    except gcc.InvalidProgram:
        return False
    lines = zip_longest(*(output.split("\n") for output in (ours, expected, other)))
    return all(line == wanted or referees != wanted for line, wanted, referees in lines)


def sweep(arguments: argparse.Namespace) -> Counter[str]:
    seeds = [
        seed for seed in range(arguments.start, arguments.stop) if arguments.topic in (None, topic_of(seed))
    ]
    verdicts: Counter[str] = Counter()
    for start in range(0, len(seeds), BATCH):
        sources = {seed: random_program(seed) for seed in seeds[start : start + BATCH]}
        # This fills the cache. If it fails, `compare` compiles each program alone and finds the culprit.
        with suppress(gcc.InvalidProgram):
            gcc.outputs(list(sources.values()), arguments.folder / "gcc", arguments.gcc_options.split())
        for seed, source in sources.items():
            verdict, details = compare(seed, source, arguments)
            verdicts[verdict] += 1
            if verdict not in ("same", "valid"):
                path = arguments.folder / f"{seed}.cu"
                path.write_text(source)
                print(f"{path} ({topic_of(seed)}) {verdict}: {details[:1000]}", flush=True)
    return verdicts


def time_out(*_: object) -> None:
    raise TimeoutError(f"no result after {SECONDS_PER_PROGRAM} seconds")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("start", type=int, help="the first seed")
    parser.add_argument("stop", type=int, help="one past the last seed")
    parser.add_argument("--folder", type=Path, required=True, help="for g++'s outputs and the failures")
    parser.add_argument("--topic", choices=sorted(set(map(topic_of, range(len(TURNS))))))
    parser.add_argument("--compiled", action="store_true", help="run machine code, not the interpreter")
    parser.add_argument(
        "--referee", help="such as clang++, to tell where compilers disagree among themselves"
    )
    parser.add_argument("--gcc-only", action="store_true", help="only check that g++ runs the programs")
    parser.add_argument("--gcc-options", default="", help="such as --gcc-options=-fsanitize=address")
    signal.signal(signal.SIGALRM, time_out)
    verdicts = sweep(parser.parse_args())
    print(", ".join(f"{count} {verdict}" for verdict, count in verdicts.most_common()))
    return int(bool(verdicts.keys() - {"same", "valid", "disputed"}))


if __name__ == "__main__":
    sys.exit(main())
