"""The summary of `perfsym why`, and its fixes, which these tests follow wherever they can."""

import re
import shlex
import shutil

import pytest
from support.binaries import map_program, names_in, record_at, symbols_of, why
from support.jit import CODE, DUMP, FOLLOWED, MAP, PID, Dump, entry, keep
from support.perfdata import CONTEXT_USER, Recording
from support.tools import compile_program, need, perfsym, run, write

STACK_POINTER, INSTRUCTION_POINTER = 7, 8
COMMAND_LINE = 11
RUNTIME, LIBRARY = 0x400000, 0x500000
SETTINGS = {
    "/usr/bin/node": "--perf-basic-prof",
    "/usr/lib/libnode.so.108": "--perf-basic-prof",
    "/jdk/lib/server/libjvm.so": "-XX:+DumpPerfMapAtExit",
    "/dotnet/libcoreclr.so": "DOTNET_PerfMapEnabled=1",
    "/usr/lib/libpython3.12.so.1.0": "-X perf",
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    return compile_program(tmp_path_factory.mktemp("advice") / "demo", "names.c", "-g")


def summary(data, *flags):
    return perfsym("why", "-i", data, *flags).stdout.split("\n\n")[0].splitlines()[1:]


def heaviest(data, *flags):
    return why(data, *flags)["problems"][0]


def running(runtime, *command_line, pid=PID, recording=None):
    """A recording of a process that mapped the runtime's file, and then memory for code."""
    recording = recording or Recording()
    recording.features[COMMAND_LINE] = recording.pack("I", len(command_line)) + b"".join(
        recording.string(word) for word in command_line
    )
    recording.comm(pid, "vm")
    recording.mmap(pid, RUNTIME, 0x1000, runtime)
    recording.mmap(pid, CODE, 0x10000, "//anon", CODE, prot="rwx")
    return recording


def unwound(recording, address, *stack, pid=1):
    registers = {STACK_POINTER: 0x7000_0000, INSTRUCTION_POINTER: address}
    recording.sample(address, pid=pid, chain=[], regs=registers, stack=recording.words(*stack))


def test_one_line_says_that_nothing_is_wrong(tmp_path, program):
    (line,) = summary(record_at(tmp_path / "perf.data", program, ["main"]))
    assert line.startswith("Nothing is wrong")


def test_names_and_stacks_are_ranked_together(tmp_path, program):
    recording = Recording()
    main = map_program(recording, program) + symbols_of(program)["main"].address
    recording.mmap(1, LIBRARY, 0x1000, "/gone/libdemo.so", build_id="ab" * 20)
    for address in (LIBRARY, main, main, main):
        unwound(recording, address, main + 1)
    lines = summary(recording.write(tmp_path / "perf.data"))
    assert re.match(r" 75.00% .* demo: .*copied stack", lines[0])
    assert "perfsym record --call-graph dwarf`" in lines[1]
    assert re.match(r" 25.00% .* libdemo.so: .*not found", lines[2])
    assert "buildid-cache --add" in lines[3]


def test_the_summary_stays_short(tmp_path):
    recording = Recording()
    for pid in range(100, 132):
        running("/usr/bin/node", pid=pid, recording=recording).sample(CODE, pid=pid)
    for number in range(20):
        write(tmp_path / f"lib{number}.so", "not a program at all")
        recording.mmap(1, LIBRARY + number * 0x1000, 0x1000, f"/lib{number}.so")
        recording.sample(LIBRARY + number * 0x1000)
    lines = summary(recording.write(tmp_path / "perf.data"), "--root", tmp_path)
    assert len(lines) == 8 and "and 31 more" in lines[0]
    assert not any("--trust-symbols" in line for line in lines)


def test_paths_tried_in_vain_need_verbose(tmp_path, program):
    data = record_at(tmp_path / "perf.data", program, ["main"], path="/gone/demo")
    assert "/.build-id/" not in perfsym("why", "-i", data).stdout
    assert "/.build-id/" in perfsym("why", "-v", "-i", data).stdout


@pytest.mark.parametrize(
    "flags", ["", "--root", "--symfs", "--buildid-dir", "--root --buildid-dir"]
)
def test_each_way_to_supply_a_program_works(tmp_path, program, flags):
    data = record_at(tmp_path / "perf.data", program, ["main"], path="/gone/demo")
    (tree := tmp_path / "tree").mkdir()
    flags = [word for flag in flags.split() for word in (flag, tree)]
    command = re.search("`perfsym (.*) FILE`", heaviest(data, *flags)["fix"])
    assert (command is None) == (flags == ["--root", tree])
    if command:
        perfsym(*shlex.split(command[1]), program)
    else:
        write(tree / "gone/demo", program)
    assert names_in(data, *flags) == ["main"]


@pytest.mark.parametrize("has_link", [False, True])
def test_the_fix_for_a_stripped_program_works(tmp_path, program, has_link):
    stripped = write(tmp_path / "opt/demo", program)
    link = [f"--add-gnu-debuglink={shutil.copy(program, tmp_path / 'demo.dbg')}"] * has_link
    run(need("objcopy"), "--strip-all", *link, stripped)
    data = record_at(tmp_path / "perf.data", program, ["main"], path=str(stripped))
    problem = heaviest(data)
    assert problem["cause"] == "it is stripped"
    write(stripped.with_name(re.search(r"demo\.\w+", problem["fix"])[0]), program)
    assert names_in(data) == ["main"]


@pytest.mark.parametrize(
    ("package", "debug"),
    [
        ("libc6", "libc6-dbg "),
        ("libpython3.11-stdlib", "python3.11-dbg "),
        ("openjdk-17-jre-headless", "openjdk-17-dbg "),
    ],
)
def test_debug_packages_have_debians_names(tmp_path, program, package, debug):
    run(need("strip"), write(tmp_path / "usr/bin/demo", program))
    write(tmp_path / f"var/lib/dpkg/info/{package}.list", "/usr/bin/demo\n")
    data = record_at(tmp_path / "perf.data", program, ["main"], path="/usr/bin/demo")
    assert f"install {debug}under {tmp_path}" in heaviest(data, "--root", tmp_path)["fix"]


@pytest.mark.parametrize(("path", "is_ours"), [("/opt/demo", True), ("/usr/lib/demo", False)])
def test_only_ones_own_code_is_to_be_rebuilt(tmp_path, path, is_ours):
    bare = compile_program(tmp_path / "bare", "names.c", "-fno-asynchronous-unwind-tables")
    write(tmp_path / path[1:], bare)
    recording = Recording()
    unwound(
        recording, map_program(recording, bare, path=path) + symbols_of(bare)["main"].address, 0
    )
    fix = heaviest(recording.write(tmp_path / "perf.data"), "--root", tmp_path)["fix"]
    assert ("-fasynchronous-unwind-tables" in (fix or "")) == is_ours


def test_no_larger_copy_is_advised_than_the_kernel_makes(tmp_path, program):
    recording = Recording()
    recording.event().stack_size = 65528
    main = map_program(recording, program) + symbols_of(program)["main"].address
    unwound(recording, main)
    problem = heaviest(recording.write(tmp_path / "perf.data"))
    assert "copied stack" in problem["cause"] and "dwarf" not in problem["fix"]


@pytest.mark.parametrize("runtime", SETTINGS)
def test_advice_fits_the_runtime(tmp_path, runtime):
    recording = running(runtime)
    recording.sample(CODE, pid=PID)
    data = recording.write(tmp_path / "perf.data")
    for flags in ([], ["--json"]):
        text = perfsym("why", "-i", data, "--root", tmp_path, *flags).stdout
        assert {setting for setting in SETTINGS.values() if setting in text} == {SETTINGS[runtime]}


def test_each_process_gets_its_own_runtimes_advice(tmp_path):
    """A running process is described in the order of addresses, so its runtime may come last."""
    recording = running("/usr/bin/node", pid=5)
    recording.mmap(PID, CODE, 0x10000, "//anon", CODE, prot="rwx")
    recording.mmap(PID, RUNTIME, 0x1000, "/usr/bin/python3.13")
    recording.mmap(PID, LIBRARY, 0x1000, "/jdk/libjvm.so")
    for pid in (PID, PID, 5):
        recording.sample(CODE, pid=pid)
    java, node = why(recording.write(tmp_path / "perf.data"), "--root", tmp_path)["problems"]
    assert f"`jcmd {PID} Compiler.perfmap`" in java["fix"]
    assert "-XX:+PreserveFramePointer" in java["fix"] and "--perf-basic-prof" in node["fix"]


@pytest.mark.parametrize(
    ("command", "caller", "is_advised"),
    [("java", "Interpreter", True), ("java", "int A.b()", False), ("-p", "Interpreter", False)],
)
def test_javas_stacks_show_whether_it_kept_frame_pointers(tmp_path, command, caller, is_advised):
    recording = running("/jdk/libjvm.so", command)
    recording.sample(CODE, pid=PID, chain=[CONTEXT_USER, CODE, CODE + 0x28, RUNTIME + 8])
    write(tmp_path / MAP[1:], entry(0, "int A.c()") + entry(0x20, caller))
    text = perfsym("why", "-i", recording.write(tmp_path / "perf.data"), "--root", tmp_path).stdout
    assert ("-XX:+PreserveFramePointer" in text) == is_advised


def test_what_was_done_is_not_advised(tmp_path):
    recording = running("/jdk/libjvm.so", "-XX:+PreserveFramePointer", "-XX:+DumpPerfMapAtExit")
    recording.sample(CODE, pid=PID)
    recording.exit(PID)
    fix = heaviest(recording.write(tmp_path / "perf.data"), "--root", tmp_path)["fix"]
    assert "jcmd PID" in fix and "-XX" not in fix


@pytest.mark.parametrize(
    ("name", "has_map", "has_stack", "expected"),
    [
        ("python3.11", False, True, []),
        ("python3.12", False, True, ["-X perf", "--call-graph dwarf"]),
        ("python3.14t", False, False, ["-X perf", "--call-graph dwarf"]),
        ("python3.13", True, False, ["--call-graph dwarf"]),
        ("python3.13", True, True, []),
    ],
)
def test_python_with_only_c_names(tmp_path, program, name, has_map, has_stack, expected):
    write(tmp_path / name, program)
    recording = Recording()
    main = map_program(recording, program, path=f"/{name}", pid=PID)
    main += symbols_of(program)["main"].address
    if has_map:
        recording.mmap(PID, CODE, 0x10000, "//anon", CODE)
        write(tmp_path / MAP[1:], entry(0, "py::work"))
    recording.sample(main, pid=PID, **({"chain": [CONTEXT_USER, main]} if has_stack else {}))
    problems = why(recording.write(tmp_path / "perf.data"), "--root", tmp_path)["problems"]
    fixes = " ".join(each["fix"] for each in problems if each["kind"] == "interpreted")
    assert [flag for flag in ("-X perf", "--call-graph dwarf") if flag in fixes] == expected


@pytest.mark.parametrize(
    ("contents", "cause"),
    [(b"", "is empty"), (Dump().data, "is empty"), (Dump().load(1, 64, "f").data, "does not list")],
    ids=["nothing", "header", "some"],
)
def test_a_jitdump_that_was_not_flushed(tmp_path, contents, cause):
    recording = running("/usr/bin/node")
    recording.mmap(PID, 0x9000, 0x1000, DUMP)
    recording.sample(CODE, pid=PID)
    write(tmp_path / DUMP[1:], contents)
    problem = heaviest(recording.write(tmp_path / "perf.data"), "--root", tmp_path)
    assert cause in problem["cause"]
    assert "exit normally" in problem["fix"] and "--perf-basic-prof" in problem["fix"]


@pytest.mark.parametrize("is_there", [False, True])
def test_pe_files(tmp_path, is_there):
    def fix_under(runtime):
        recording = running(runtime)
        recording.mmap(PID, LIBRARY, 0x1000, "/app/Lib.dll")
        recording.sample(LIBRARY, pid=PID)
        problem = heaviest(recording.write(tmp_path / "perf.data"), "--root", tmp_path)
        assert "PE file" in problem["cause"]
        return problem["fix"]

    if is_there:
        write(tmp_path / "app/Lib.dll", b"MZ" + bytes(100))
    assert "DOTNET_PerfMapEnabled=1 DOTNET_ReadyToRun=0" in fix_under("/dotnet/libcoreclr.so")
    write(tmp_path / MAP[1:], entry(0, "jitted"))
    assert fix_under("/dotnet/libcoreclr.so") == "run it with DOTNET_ReadyToRun=0"
    assert "/tmp/perf-PID.map" in fix_under("/usr/lib/wine/wine64")
    write(tmp_path / MAP[1:], entry(LIBRARY - CODE, "WinMain"))
    assert names_in(tmp_path / "perf.data", "--root", tmp_path) == ["WinMain"]


def test_dotnet_stops_its_jitdump_though_it_buffers_nothing(tmp_path):
    recording = running("/dotnet/libcoreclr.so")
    recording.mmap(PID, 0x9000, 0x1000, DUMP)
    recording.sample(CODE, pid=PID)
    data = recording.write(tmp_path / "perf.data")
    write(tmp_path / DUMP[1:], Dump().load(1, 64, "f").data)
    fix = heaviest(data, "--root", tmp_path)["fix"]
    assert fix == "for a perf map, run it with DOTNET_PerfMapEnabled=1"
    write(tmp_path / MAP[1:], entry(0x100, "elsewhere"))
    assert heaviest(data, "--root", tmp_path)["fix"] is None


def test_generated_code_in_a_file_needs_a_log_and_no_copy_of_the_file(tmp_path):
    recording = Recording()
    recording.mmap(PID, CODE, 0x1000, "/dev/shm/code")
    recording.sample(CODE, pid=PID)
    data = recording.write(tmp_path / "perf.data")
    write(tmp_path / "dev/shm/code", b"\x90" * 0x1000)
    text = perfsym("why", "-i", data, "--root", tmp_path).stdout
    assert "/tmp/perf-PID.map" in text and "--symfs" not in text
    write(tmp_path / MAP[1:], entry(0x100, "elsewhere"))
    assert "fix" not in perfsym("why", "-i", data, "--root", tmp_path).stdout.split()
    write(tmp_path / MAP[1:], entry(0, "generated"))
    assert names_in(data, "--root", tmp_path) == ["generated"]


@pytest.mark.parametrize(("runtime", "may_fork"), [("/bin/php", True), ("/bin/node", False)])
def test_a_process_that_perf_attached_to_may_be_a_forked_worker(tmp_path, runtime, may_fork):
    recording = running(runtime)
    recording.sample(CODE, pid=PID)
    fix = heaviest(recording.write(tmp_path / "perf.data"), "--root", tmp_path)["fix"]
    assert ("perfsym record -p" in fix) == may_fork


@pytest.mark.parametrize(("path", "is_jit"), [("/memfd:code", True), ("/lib/libold.so", False)])
def test_a_deleted_library_is_not_taken_for_generated_code(tmp_path, path, is_jit):
    """An unprivileged recorder cannot identify it, and follows the process in case it is a JIT."""
    recording = Recording()
    recording.mmap(PID, CODE, 0x1000, f"{path} (deleted)")
    keep(recording, FOLLOWED)
    recording.sample(CODE, pid=PID)
    fix = heaviest(recording.write(tmp_path / "perf.data"), "--root", tmp_path)["fix"]
    assert ("/tmp/perf-PID.map" in fix) == is_jit and ("as root" in fix) != is_jit
