"""The DPX functions, against NumPy."""

import numpy as np
import pytest

import gpu2cpu_magic

TYPES = {"s32": np.int32, "u32": np.uint32, "s16x2": np.int16, "u16x2": np.uint16}


@pytest.mark.parametrize("type", TYPES)
def test_every_function_of_a_type(type):
    words = np.random.default_rng(1).integers(0, 2**32, (3, 64), np.uint32)
    words[1, :8] = words[0, :8]  # Ties.
    a, b, c = words.view(TYPES[type])
    wanted = {}
    for extreme, pick in (("min", np.minimum), ("max", np.maximum)):
        plain = {f"__vi{extreme}3_{type}": pick(pick(a, b), c), f"__viadd{extreme}_{type}": pick(a + b, c)}
        wanted |= {f"{name}(a, b, c)": value for name, value in plain.items()}
        if type.startswith("s"):
            wanted |= {f"{name}_relu(a, b, c)": np.maximum(value, 0) for name, value in plain.items()}
            wanted[f"__vi{extreme}_{type}_relu(a, b)"] = np.maximum(pick(a, b), 0)
        choosing = f"__vib{extreme}_{type}(a, b, {'&high, ' if 'x2' in type else ''}&low)"
        wanted[choosing] = pick(a, b)
        wanted[f"({choosing}, high << 16 | low)"] = (pick(a, b) == a).astype(a.dtype)
    lines = "".join(f"out[{64 * row} + t] = {call};" for row, call in enumerate(wanted))
    module = gpu2cpu_magic.compile(f"""__global__ void k(const unsigned *in, unsigned *out) {{
        unsigned t = threadIdx.x, a = in[t], b = in[64 + t], c = in[128 + t];
        bool high = false, low;
        {lines} }}""")
    out = np.zeros((len(wanted), 64), np.uint32)
    module.k[1, 64](words, out)
    for found, (call, value) in zip(out.view(a.dtype), wanted.items(), strict=True):
        assert np.array_equal(found, value), call
