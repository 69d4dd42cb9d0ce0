"""Real kernels crash, and are decoded. The recorded logs need the debug kernel of their release."""

import json
import re

import pytest
from support import vm
from support.kernels import source, source_line
from support.logs import codes_in, decode, frames_in
from support.tools import PROGRAMS, compile_program, need, perfsym, run, shared

pytestmark = pytest.mark.vm

CRASH = """
modprobe qemu_fw_cfg
insmod /crash.ko
sleep 1000 &
if cat /proc/crash; then false; fi
until grep -q nanosleep /proc/$!/stack; do :; done
cat /proc/$!/stack >stack
dmesg >dmesg
"""
RECORD = "perfsym record --kcore -e cpu-clock -F 999 -o count.data cat /proc/count\n"
RECORD_BPF = "perfsym record -N -e cpu-clock -F 999 -o bpf.data bpf_loader /busy.o\n"


def line_of(marker):
    return source_line("crash.c", marker)


@pytest.fixture(scope="module")
def boots(tmp_path_factory):
    """Yields the kernel, the flags that name its files, and the guest's output."""
    done = {}

    def boot(name):
        kernel, folder = vm.kernel(name), tmp_path_factory.mktemp("crash")
        module = kernel.build_module(folder / "crash", PROGRAMS / "kernel/crash.c")
        files, options, script = {"/crash.ko": module}, {"with_perfsym": False}, CRASH
        if name != "6.1":
            options, script = {"dump": folder / "vmcore"}, script + RECORD
        if name == "6.12":
            flags = "-target", "bpf", "-O2", "-g", "-c", "kernel/busy.bpf.c"
            files["/busy.o"] = compile_program(folder / "o", *flags, compiler="clang")
            options["programs"] = [compile_program(folder / "bpf_loader", "bpf_loader.c", "-lbpf")]
            script += RECORD_BPF
        out = vm.boot(kernel, folder, script, modules=["qemu_fw_cfg"], files=files, **options)
        return kernel, ("-k", kernel.vmlinux, "--module-dir", module.parent), out

    return lambda name: done.get(name) or done.setdefault(name, boot(name))


def places(frame):
    return [(level["function"], level["file"], level["line"]) for level in frame["lines"]]


@pytest.mark.parametrize("name", ["6.1", "6.12", "arm64"])
def test_a_warning_and_an_oops(boots, name):
    _, flags, out = boots(name)
    entries = decode((out / "dmesg").read_text(), *flags, status=None)
    frames = [frame for frame in frames_in(entries) if frame["reliable"]]
    assert len(frames) > 10 and not [frame for frame in frames if not frame["found"]]

    own = [places(frame) for frame in frames if "[crash]" in frame["query"]]
    assert own[0] == [("crash_init", "crash.c", line_of("warning"))]
    fault = [("weigh", "crash.c", line_of("load")), ("fault", "crash.c", line_of("inlined"))]
    assert fault in own and [("crash_show", "crash.c", line_of("call"))] in own
    files = {file for frame in frames for _, file, _ in places(frame)}
    assert {"fs/seq_file.c", "fs/read_write.c", "init/main.c"} <= files

    register = "x0" if name == "arm64" else "RDI"
    accesses = [code["access"] for code in codes_in(entries) if code["matches"]]
    assert f"reads struct item.weight through {register} = 0" in accesses
    assert False not in [code["matches"] for code in codes_in(entries)]


@pytest.mark.parametrize("name", ["6.1", "6.12", "arm64"])
def test_a_stack_agrees_with_llvm(boots, name):
    kernel, flags, out = boots(name)
    frames = frames_in(decode((out / "stack").read_text(), *flags))
    starts = dict(
        line.split()[::-2] for line in run(need("nm"), kernel.vmlinux).stdout.splitlines()
    )
    calls = [hex(int(starts[each["symbol"]], 16) + int(each["offset"], 16) - 1) for each in frames]
    theirs = run(need("llvm-symbolizer"), "--output-style=JSON", "-e", kernel.vmlinux, *calls)
    expected = [[level["Line"] for level in each["Symbol"]] for each in json.loads(theirs.stdout)]
    assert len(frames) > 3 and [[line for *_, line in places(each)] for each in frames] == expected


def test_no_other_kernel_answers(boots):
    _, _, out = boots("6.12")
    for log in "dmesg", "stack":
        entries = decode((out / log).read_text(), "-k", vm.kernel("6.1").vmlinux, status=3)
        assert frames_in(entries) and not any(frame["lines"] for frame in frames_in(entries))


def listing(data, symbol, *flags):
    return json.loads(perfsym("annotate", "--json", "-i", data, symbol, *flags).stdout)[
        "functions"
    ][0]


def test_a_per_cpu_variable_of_a_module_has_its_name_and_type(boots):
    _, flags, out = boots("6.12")
    for given in flags, ():
        rows = listing(out / "count.data", "count_show", "--code-with-type", *given)["instructions"]
        (row,) = (row for row in rows if "%gs:" in row["text"])
        assert row["target"] == "visits" and (not given or row["access"]["type"].startswith("long"))


def test_routine_patches_are_folded(boots):
    _, flags, out = boots("6.12")
    words = "annotate", "--stdio", "--patched", "-i", out / "count.data", "count_show", *flags
    assert re.search(r"Routine patches.* 1 ftrace, 1 return thunk", text := perfsym(*words).stdout)
    assert "[ftrace]" not in text and "unknown kind" not in text
    assert re.search(r"the file has: call.*__fentry__.* \[ftrace\]", perfsym(*words, "-v").stdout)


@pytest.mark.parametrize("name", ["6.12", "arm64"])
def test_a_vmcore_has_the_code_of_kernel_and_modules(boots, name):
    _, flags, out = boots(name)
    alone, vmcore = out / "count.data/data", out.parent / "vmcore"
    copy = out.parent / "alone.data"
    copy.write_bytes(alone.read_bytes())
    report = perfsym(
        "report", "--stdio", "-i", copy, "-F", "sym", "-d", "[kernel.kallsyms]", *flags
    )
    for symbol in "count_show", re.search(r"\[k\] (\w+)", report.stdout)[1]:
        dumped = listing(copy, symbol, "--kcore", vmcore, *flags)
        recorded = listing(out / "count.data", symbol, *flags)
        for owner in "[crash]", "[kernel.kallsyms]":
            assert (
                source(copy, owner, "vmcore", "-v", "--kcore", vmcore, *flags)["verdict"]
                != "rejected"
            )
        assert "file" not in (dumped["code"]["kind"], recorded["code"]["kind"])
        assert [row["bytes"] for row in dumped["instructions"]] == [
            row["bytes"] for row in recorded["instructions"]
        ]


def test_a_bpf_program_has_its_lines_and_their_text(boots):
    _, _, out = boots("6.12")
    report = perfsym("report", "--stdio", "-i", out / "bpf.data", "-F", "sym,srcline").stdout
    line = source_line("busy.bpf.c", "mix")
    (symbol,) = re.findall(rf"(bpf_prog_\w+_mix) +busy.bpf.c:{line}\b", report)
    text = perfsym("annotate", "--stdio", "-i", out / "bpf.data", symbol).stdout
    assert re.search(rf"busy.bpf.c:{line} +value = value \* ", text)
    assert (
        symbol in run(need("perf"), "report", "--header-only", "-f", "-i", out / "bpf.data").stdout
    )


def test_the_recorded_logs(tmp_path):
    run("tar", "-xf", shared("kernel/driver.tar.zst"), "-C", tmp_path, "driver/logs", "driver/v1")
    kernel, folder = vm.kernel("6.12"), tmp_path / "driver"
    if kernel.release not in (folder / "logs/oops.txt").read_text():
        pytest.skip("Debian has replaced the kernel of the recorded logs")
    flags = "-k", kernel.vmlinux, "--module-dir", folder / "v1"
    logs = {path.stem: decode(path.read_text(), *flags) for path in (folder / "logs").iterdir()}

    fault, caller, *_ = map(places, frames_in(logs["oops"]))
    assert fault == [("weigh", "kt.c", 21), ("kt_oops", "kt.c", 43)]
    assert caller == [("kt_write", "kt.c", 56)]
    assert codes_in(logs["oops"])[0]["access"] == "reads struct item.weight through RDI = 0"
    core = places(frames_in(logs["oops-core"])[0])
    assert (core[0][1:], core[-1][1:]) == (("include/linux/mmzone.h", 1125), ("mm/swap.c", 99))
    assert places(frames_in(logs["warn"])[0]) == [("check", "kt.c", 36), ("kt_warn", "kt.c", 38)]
    assert places(frames_in(logs["procstack"])[0])[0][:2] == ("do_wait", "kernel/exit.c")
