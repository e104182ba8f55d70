"""Keeps machine code between processes.

An entry's name is a hash of the caller's key, the compiler's own files and the CPU. For a kernel, the key is
the front end's IR and the options. An entry starts with a checksum, and a damaged one is a miss. It is
written under another name and then renamed, so that no process reads half of one.
"""

import os
import tempfile
from contextlib import suppress
from functools import cache
from hashlib import sha256
from pathlib import Path

import llvmlite
import platformdirs

from ..backends.cpu.machine import processor

MOST_ENTRIES = 4000
DIGEST_BYTES = 32


def folder() -> Path:
    return Path(os.environ.get("GPU2CPU_CACHE_DIR") or platformdirs.user_cache_dir("gpu2cpu-magic"))


@cache
def _compiler() -> bytes:
    """A hash of everything but the input that decides the machine code."""
    files = sorted(Path(__file__).parents[1].rglob("*.py"))
    stamps = [(file.name, file.stat().st_size, file.stat().st_mtime_ns) for file in files]
    return sha256(repr((stamps, llvmlite.__version__, processor())).encode()).digest()


def fingerprint(key: str) -> str:
    return sha256(_compiler() + key.encode(errors="replace")).hexdigest()


def _path(key: str) -> Path:
    return folder() / f"{fingerprint(key)}.kernel"


def _checksum(path: Path, content: bytes) -> bytes:
    return sha256(path.name.encode() + content).digest()


def fetch(key: str) -> bytes | None:
    path = _path(key)
    try:
        entry = path.read_bytes()
    except OSError:
        return None
    content = entry[DIGEST_BYTES:]
    return content if entry[:DIGEST_BYTES] == _checksum(path, content) else None


def keep(key: str, content: bytes) -> None:
    """Writes an entry. Now and then it also deletes the oldest ones."""
    path = _path(key)
    with suppress(OSError):  # A full or read-only disk only costs time.
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".kernel", delete=False) as file:
            file.write(_checksum(path, content) + content)
        os.replace(file.name, path)
        if path.name.startswith("00"):  # One write in 256.
            for old in sorted(path.parent.glob("*.kernel"), key=os.path.getmtime)[:-MOST_ENTRIES]:
                old.unlink()
