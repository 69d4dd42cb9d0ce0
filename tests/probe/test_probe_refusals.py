"""A probe that would harm the program or mislead is refused, with the reason. None is opened."""

import platform
from pathlib import Path

import pytest
from support.probes import build_probed, line_of
from support.tools import compile_program, perfsym, write

ODD_CODE = """
.text
.globl main
.type main, @function
main: xor %eax, %eax
      vpbroadcastb %esi, %ymm16
      ret
      .byte 0x06
      ret
.size main, . - main
.type constants, @object
constants: .quad 1, 2
.size constants, 16
.type many, @function
many: .rept 257
      990: nop
      .pushsection .note.stapsdt, "", "note"
      .balign 4
      .4byte 8, 32, 3
      .asciz "stapsdt"
      .8byte 990b, 0, 0
      .asciz "a", "many", ""
      .popsection
      .endr
      .pushsection .note.stapsdt, "", "note"
      .4byte 8, 32, 3
      .asciz "stapsdt"
      .8byte main, 0, 0
      .asciz "a", "liar", ""
      .popsection
.size many, . - many
.section .note.GNU-stack
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    if not Path("/sys/bus/event_source/devices/uprobe").exists() or platform.machine() != "x86_64":
        pytest.skip("needs the uprobe PMU of x86-64")
    folder = tmp_path_factory.mktemp("refused")
    build_probed(folder / "p")
    compile_program(folder / "odd", write(folder / "odd.s", ODD_CODE))
    sources = [
        write(folder / name / "util.c", f"int {name}() {{ return 0; }}")
        for name in ("main", "other")
    ]
    compile_program(folder / "two", "-g", *sources)
    write(folder / "text", "#!/bin/sh\n")
    return folder


@pytest.mark.parametrize(
    ("event", "reason"),
    [
        ("uprobe:./p", "it takes PATH:FUNCTION"),
        ("uprobe:./none:f", "No such file"),
        ("uprobe:no-such-thing:f", "no command or library no-such-thing"),
        ("uprobe:./text:f", "not an ELF file"),
        ("uprobe:./p:laef", "did you mean leaf?"),
        ("uprobe:./p:a/b.(*T).F/period=2,name=f/u,cs", "has no function a/b.(*T).F\n"),
        (
            "uprobe:./p:<A<B, C> as D>::f::{{closure}}:u,cs",
            "function <A<B, C> as D>::f::{{closure}}\n",
        ),
        ("uprobe:./p:usleep", "only calls usleep; probe the library"),
        ("uprobe:./p:total", "has no function total"),
        ("uprobe:./p:leaf+1", "within an instruction; the nearest start at +0x0 and +0x"),
        ("uprobe:./p:leaf+999", "leaf has only"),
        ("uprobe:./p:0x10", "no code at the offset 0x10"),
        (f"uprobe:./p:{line_of('no code')}", "the next is on line"),
        ("uprobe:./p:robed.c:40", "no code from a source file robed.c"),
        ("uprobe:./p:probed.c:0", "there is no line 0"),
        ("uprobe:./two:util.c:1", "/main/util.c or /"),
        ("uprobe:./odd:odd.s:1", "no DWARF was found"),
        ("uprobe:./odd:main+2", "some kernels run `vpbroadcastb"),
        ("uprobe:./odd:main+10", "main+0x9 is no instruction"),
        ("uprobe:./odd:constants", "constants is data"),
        ("uretprobe:./p:everywhere", "inlined wherever it is used"),
        (f"uretprobe:./p:{line_of('in the loop')}", "by its name or its start"),
        ("uretprobe:./p:_start", "it is not called"),
        ("uretprobe:libc:_setjmp", "may return twice"),
        ("sdt:./p:paid", "could be bank:paid or shop:paid"),
        ("sdt:./p:gaurded", "did you mean shop:guarded?"),
        ("sdt:./p:something", "only bank:paid, shop:guarded, shop:order__done, shop:paid"),
        ("sdt:./two:any", "has no SDT markers"),
        ("sdt:./odd:many", "the limit of 256"),
        ("sdt:./odd:liar", "where the file has no nop"),
        ("{uprobe:./p:everywhere,cpu-clock}", "has several sites"),
        ("{uprobe:./p:leaf,cpu-clock}", "can share a group only with -a"),
        ("mem:", "it takes an ADDRESS"),
        ("mem:0x1000:rx", "x cannot go with r or w"),
        ("mem:0x1000:ww", "given twice"),
        ("mem:0x1000/0", "not a length"),
        ("mem:table", "it has 100 bytes"),
        ("mem:table+100", "has only 100 bytes"),
        ("mem:neighbuor", "did you mean neighbour?"),
    ],
)
def test_refusal(folder, event, reason):
    result = perfsym("record", "-e", event, "./p", cwd=folder, status=None)
    if "a probe takes root" in result.stderr:
        pytest.skip("needs root")
    assert result.returncode in {1, 2}
    assert reason in result.stderr
    assert not (folder / "perf.data").exists()


def test_latency_needs_a_function(folder, usual):
    assert "name a function" in perfsym("latency", "true", status=2).stderr
    assert "takes uprobe:" in perfsym("latency", "-e", "cycles", "true", status=2).stderr
    assert "no terms" in perfsym("latency", "-e", "uprobe:./p:leaf:u", status=2, cwd=folder).stderr
    assert "has no probes on both" in perfsym("latency", "-i", usual, status=1).stderr
