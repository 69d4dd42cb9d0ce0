"""Names in programs and libraries, against readelf, objdump and perf."""

import re
import shutil

import pytest
from support.binaries import (
    UNKNOWN,
    map_program,
    names_at,
    names_in,
    readelf,
    record_at,
    symbols_of,
)
from support.objdump import disassemble
from support.perfdata import CONTEXT_USER, Recording
from support.tools import compile_program, need, perf_record, perfsym, run

LINKERS = ["bfd", "gold", "lld", "mold"]


def link_with(linker):
    need(f"ld.{linker}")
    return f"-fuse-ld={linker}"


@pytest.mark.parametrize("kind", ["-pie", "-no-pie"])
@pytest.mark.parametrize("linker", LINKERS)
def test_functions_have_their_extents(tmp_path, linker, kind):
    program = compile_program(tmp_path / "demo", "names.c", "-O1", kind, link_with(linker))
    symbols = symbols_of(program)
    expected = {
        symbols[name].address + offset: f"{name}+{offset:#x}"
        for name in ("main", "exported", "local_worker", "_start")
        for offset in (0, symbols[name].size - 1)
    }
    assert names_at(program, list(expected), fields="ip,sym,symoff") == list(expected.values())


@pytest.mark.parametrize("linker", ["bfd", "gold"])
def test_variables_are_named(tmp_path, linker):
    program = compile_program(tmp_path / "demo", "names.c", link_with(linker))
    symbols = symbols_of(program)
    slot = re.search(r"(\w+) .*JUMP_SLOT .* puts@", readelf("-r", program))[1]
    recording = Recording()
    recording.event("page-faults", config=2)
    bias = map_program(recording, program)
    for address in (symbols["initialised"].address, symbols["zeroed"].address + 4, int(slot, 16)):
        recording.sample(bias + symbols["main"].address, addr=bias + address)
    data = recording.write(tmp_path / "perf.data")
    lines = perfsym("script", "-i", data, "-F", "addr,ip,sym").stdout.splitlines()
    assert [line.split()[1] for line in lines] == ["initialised", "zeroed", "puts@got"]


def test_a_stripped_program_keeps_its_exports_and_one_row_for_each_function(tmp_path):
    program = compile_program(tmp_path / "demo", "names.c", "-O1", "-rdynamic")
    worker, exported = (symbols_of(program)[name] for name in ("local_worker", "exported"))
    run(need("strip"), program)
    addresses = [exported.address, *range(worker.address, worker.address + worker.size)]
    data = record_at(tmp_path / "perf.data", program, addresses)

    assert names_in(data) == ["exported"] + [UNKNOWN] * worker.size
    report = perfsym("report", "-i", data, "--stdio", "--sort", "sym").stdout
    assert len(re.findall(r"^ +[\d.]+%", report, re.MULTILINE)) == 2


def test_an_export_without_a_size_does_not_take_in_stripped_functions(tmp_path):
    source = tmp_path / "unsized.s"
    body = ".cfi_startproc\nnop\nret\n.cfi_endproc\n"
    source.write_text(f".globl unsized\nunsized:\n{body}hidden:\n{body}")
    library = compile_program(tmp_path / "unsized.so", source, "-shared", "-nostdlib")
    addresses = [symbols_of(library)[name].address + 1 for name in ("unsized", "hidden")]
    assert names_at(library, addresses) == ["unsized", "hidden"]
    run(need("strip"), library)
    assert names_at(library, addresses) == ["unsized", UNKNOWN]


@pytest.mark.parametrize("compressor", ["xz", "zstd", "gzip"])
def test_a_compressed_program_is_read(tmp_path, compressor):
    program = compile_program(tmp_path / "demo", "names.c")
    data = record_at(tmp_path / "perf.data", program, ["main"])
    program.write_bytes(run(need(compressor), "-c", input=program.read_bytes()).stdout)
    assert names_in(data) == ["main"]


def test_the_other_byte_order_is_read(tmp_path):
    flags = ["--target=aarch64_be-linux-gnu", "-fPIC", "-shared", "-nostdlib", link_with("lld")]
    library = compile_program(tmp_path / "be.so", "stubs.c", *flags, compiler="clang")
    assert names_at(library, ["call_first"], arch="aarch64", with_id=False) == ["call_first"]


# Compiler and flags, and the flags that add landing pads to the stubs.
TARGETS = {
    "x86_64": (["gcc"], ["-fcf-protection", "-Wl,-z,ibtplt"]),
    "i686": (["gcc", "-m32"], ["-fcf-protection", "-Wl,-z,ibtplt"]),
    "aarch64": (["aarch64-linux-gnu-gcc"], ["-mbranch-protection=standard", "-Wl,-z,pac-plt"]),
}


def link_stubs(tmp_path, arch, linker, *more):
    (compiler, *flags), _ = TARGETS[arch]
    if linker in ("lld", "mold"):
        (tmp_path / f"ld.{linker}").symlink_to(need(f"ld.{linker}"))
    flags += [f"-B{tmp_path}", link_with(linker), "-nostdlib", "-Wl,--build-id", *more]
    return compile_program(tmp_path / "stubs", "stubs.c", *flags, compiler=compiler)


def stubs_called_in(program, arch):
    """Where each call_NAME() goes, as objdump reads it."""
    return {
        each.function.removeprefix("call_"): int(call[1], 16)
        for each in disassemble(program, arch=arch)
        if each.function.startswith("call_")
        and (call := re.match(r"(?:call|bl)\s+(\w+) <", each.text))
    }


@pytest.mark.parametrize("style", ["lazy", "now", "landing pads"])
@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("arch", TARGETS)
def test_stubs_are_named_after_what_they_call(tmp_path, arch, linker, style):
    more = {"lazy": [], "now": ["-Wl,-z,now"], "landing pads": TARGETS[arch][1]}[style]
    if style == "landing pads" and linker != "bfd":
        more = more[:1]
    library = link_stubs(tmp_path, arch, linker, "-shared", "-fPIC", *more)
    stubs = stubs_called_in(library, arch)
    addresses = [address + offset for address in stubs.values() for offset in (0, 4)]
    names = names_at(library, addresses, arch=arch, fields="ip,sym,symoff")

    assert len(stubs) == 4
    assert names == [f"{name}@plt+{offset:#x}" for name in stubs for offset in (0, 4)]


@pytest.mark.parametrize("arch", ["x86_64", "i686"])
def test_the_lazy_half_of_a_split_stub_is_named(tmp_path, arch):
    library = link_stubs(tmp_path, arch, "bfd", "-shared", "-fPIC", *TARGETS[arch][1])
    lazy, called = (
        int(re.search(rf" {re.escape(name)} +PROGBITS +(\w+)", readelf("-S", library))[1], 16)
        for name in (".plt", ".plt.sec")
    )
    header, *halves = names_at(library, [lazy + 16 * i for i in range(4)], arch=arch)
    assert header == ".plt"
    assert halves == names_at(library, [called + 16 * i for i in range(3)], arch=arch)


def test_riscv_stubs_follow_their_relocations(tmp_path):
    flags = ["--target=riscv64-linux-gnu", "-mno-relax", "-fPIC", "-shared", "-nostdlib"]
    library = compile_program(
        tmp_path / "rv.so", "stubs.c", *flags, link_with("lld"), compiler="clang"
    )
    plt = int(re.search(r" \.plt +PROGBITS +(\w+)", readelf("-S", library))[1], 16)
    imports = re.findall(r"JUMP_SLOT +\w+ (\w+)", readelf("-r", library))
    stubs = [plt + 32 + 16 * i for i in range(3)]
    names = names_at(library, stubs, arch="riscv64", with_id=False)
    assert names == [f"{name}@plt" for name in imports]


@pytest.mark.parametrize("linker", LINKERS)
@pytest.mark.parametrize("arch", TARGETS)
def test_static_programs_have_named_stubs(tmp_path, arch, linker):
    defined = [f"-Wl,--defsym={name}=pointer" for name in ("first", "second", "pointed_at")]
    flags = ["-static", "-fno-pie", "-Wl,-e,pointer", *defined]
    program = link_stubs(tmp_path, arch, linker, *flags)
    stub = stubs_called_in(program, arch)["indirect"]
    # lld may move the symbol to the stub, which leaves the resolver only its own name.
    assert names_at(program, [stub], arch=arch) in (["indirect@plt"], ["choose@plt"])


@pytest.mark.parametrize(
    ("compiler", "arguments"),
    [
        ("gcc", ["names.c", "-O1"]),
        ("g++", ["names.cpp", "-O0", "-fuse-ld=gold"]),
        ("rustc", ["names.rs"]),
    ],
)
def test_names_agree_with_perf(tmp_path, compiler, arguments):
    if compiler == "rustc" and (
        not shutil.which("rustc") or run("rustc", "-V", status=None).returncode
    ):
        pytest.skip("needs rustc")
    program = compile_program(tmp_path / "demo", *arguments, compiler=compiler)
    data = perf_record(tmp_path / "perf.data", "-e", "cpu-clock:u", "-F", "10000", program, "200")
    command = ["script", "-i", data, "-F", "ip,sym,symoff,dso"]
    theirs, ours = run("perf", *command).stdout, perfsym(*command).stdout
    # perf 6.1 takes some stubs for _init and gives others the wrong name.
    pairs = [
        (their.split(), our.split())
        for their, our in zip(theirs.splitlines(), ours.splitlines(), strict=True)
        if UNKNOWN not in their and "plt+" not in our
    ]
    differing = [pair for pair in pairs if pair[0] != pair[1]]
    assert len(pairs) > 100
    assert len(differing) <= 0.005 * len(pairs), differing[:5]


@pytest.mark.parametrize(
    ("arch", "prefix", "calls"),
    [
        ("x86_64", "x86_64-linux-gnu-", ["call first", "call *%rax", "call *0x100(%rsp)"]),
        ("aarch64", "aarch64-linux-gnu-", ["bl first", "blr x1"]),
    ],
)
def test_a_function_s_first_byte_is_a_return_address_only_after_a_call(
    tmp_path, arch, prefix, calls
):
    endings = [*calls, "ret", "nop"]
    source = tmp_path / "ends.s"
    source.write_text(
        "first:\n"
        + "".join(
            f".type f{n},@function\nf{n}:\n.fill 8,1,0\n{ending}\n.size f{n},.-f{n}\n"
            for n, ending in enumerate(endings)
        )
    )
    program = tmp_path / "ends"
    run(need(prefix + "gcc"), "-nostdlib", "-static", "-Wl,--build-id,-e,0", source, "-o", program)
    recording = Recording(arch=arch)
    bias, symbols = map_program(recording, program), symbols_of(program)
    starts = [bias + symbols[f"f{n}"].address for n in range(len(endings))]
    recording.sample(starts[0], chain=[CONTEXT_USER, *starts])
    shown = perfsym("script", "-i", recording.write(tmp_path / "perf.data"), "-F", "ip,sym").stdout
    callers = [f"f{n}" for n in range(len(calls))]
    assert shown.split()[1::2] == ["f0", *callers, f"f{len(calls) + 1}"]
