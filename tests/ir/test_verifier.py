import pytest

from gpu2cpu_magic import CompileError
from gpu2cpu_magic.ir.reader import read
from gpu2cpu_magic.ir.verifier import Malformed, verify


def kernel(in_threads, in_blocks=""):
    return read(f"""kernel k(%n: i32, %a: f32*) {{
        parallel blocks {{
            {in_blocks}
            parallel threads {{
                {in_threads}
            }}
        }}
    }}""")


@pytest.mark.parametrize(
    ("in_threads", "in_blocks", "rule"),
    [
        ("%x: i32 = add %n, 1u", "", "u32 does not fit here"),
        ("store %a, %n", "", "i32 does not fit here"),
        ("%x: i32 = neg %n, %n", "", "wrong number of operands"),
        ("if true {\n%x: i32 = neg %n\n}\n%y: i32 = neg %x", "", "%x is not defined here"),
        ("%x: i32 = if true {\nyield 1\n}", "", "do not agree"),
        ("return\nstore %a, 1.0f", "", "it must end its region"),
        ("store %a, 1.0f gaurded=0", "", "there is no attribute `gaurded`"),
        ("store %a, 1.0f lanes=8", "", "it cannot have the attribute `lanes`"),
        ("store %a, 1.0f guarded=1", "", "the attribute `guarded` cannot be 1"),
        ("", 'parallel threads lanes="8" {\n}', "the attribute `lanes` cannot be '8'"),
        ("%x: i32* = local", "", "it lacks the attribute `content`"),
        ("", "barrier block", "there is no thread here"),
        ("", "%x: u32 = neg threadIdx.x", "there is no thread here"),
    ],
)
def test_broken_ir_is_caught(in_threads, in_blocks, rule):
    with pytest.raises(Malformed, match=rule):
        verify(kernel(in_threads, in_blocks))


def test_the_reader_points_at_a_mistake():
    with pytest.raises(CompileError, match=r"<ir>:5:\d+: error: %m is not defined"):
        kernel("%x: i32 = neg %m")
