"""Derives the skip-ahead polynomials of `random_jumps.cuh` from the generators' recurrences.

`PYTHONPATH=tests python -m library.recurrences` prints them. A polynomial over GF(2) is an integer here,
whose bit k is the coefficient of x^k.
"""

WORD = 2**32 - 1
XORWOW_BITS = 160


def xorshift_step(v):
    """Marsaglia, "Xorshift RNGs", 2003."""
    t = v[0] ^ v[0] >> 2
    return [*v[1:], (v[4] ^ v[4] << 4 ^ t ^ t << 1) & WORD]


def characteristic_polynomial():
    """By Berlekamp and Massey's algorithm, on one bit of the output."""
    state, history = [1, 2, 3, 4, 5], 0
    connection, earlier, length = 1, 1, 0
    for step in range(2 * XORWOW_BITS):
        state = xorshift_step(state)
        history, earlier = history << 1 | state[4] & 1, earlier << 1
        if (connection & history).bit_count() % 2:
            corrected = connection ^ earlier
            if 2 * length <= step:
                earlier, length = connection, step + 1 - length
            connection = corrected
    assert length == XORWOW_BITS
    return int(f"{connection:0{length + 1}b}"[::-1], 2)


def xorwow_jumps():
    """x^(2^k) modulo that polynomial, in five words, for each bit of an offset and of a subsequence."""
    modulus, power, rows = characteristic_polynomial(), 2, []
    for _ in range(67 + 64):
        rows.append([power >> shift & WORD for shift in range(0, XORWOW_BITS, 32)])
        power = int(f"{power:b}", 4)  # Squaring moves bit k to bit 2k.
        while power.bit_length() > XORWOW_BITS:
            power ^= modulus << power.bit_length() - modulus.bit_length()
    return rows


def mrg_jumps():
    """For each of MRG32k3a's two recurrences, x^n modulo its polynomial, for n = 1, 2^76 and 2^127."""
    recurrences = {2**32 - 209: (-810728, 1403580, 0), 2**32 - 22853: (-1370589, 0, 527612)}
    rows = []
    for modulus, weights in recurrences.items():
        powers = [[0, 1, 0]]
        for _ in range(127):
            a = powers[-1]
            square = [sum(a[i] * a[k - i] for i in range(3) if 0 <= k - i < 3) for k in range(5)]
            for top in 4, 3:
                for at, weight in enumerate(weights, top - 3):
                    square[at] += weight * square[top]
            powers.append([coefficient % modulus for coefficient in square[:3]])
        rows += [powers[0], powers[76], powers[127]]
    return rows


def as_c(rows):
    return "".join("    {" + ", ".join(f"{word:#010x}" for word in row) + "},\n" for row in rows)


if __name__ == "__main__":
    print(as_c(xorwow_jumps()), as_c(mrg_jumps()), sep="\n")
