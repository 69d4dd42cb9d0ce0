"""`decode` on the logs of made-up kernels, whose sources mark the right lines."""

import functools
import http.server
import os
import random
import re
import subprocess
import textwrap
import threading
import time
from types import SimpleNamespace

import pytest
from support.kernels import build_kernel, build_module
from support.logs import Code, codes_in, decode, frames_in, joined, line_of, lines_in
from support.terminal import Terminal
from support.tools import PERFSYM, ROOT, need, perfsym, started, write

FAULT = [line_of("load"), line_of("inlined")]
CALL, NEXT, SECOND_CALL = [line_of("call")], [line_of("next")], [line_of("second call")]
OOPS = [FAULT, CALL, SECOND_CALL]
ACCESS = "reads struct item.weight through RDI = 0"


def kernel_in(folder, *flags, **options):
    return Code(build_kernel(folder, "faults.c", *flags, **options))


def module_in(folder, *flags, **options):
    return Code(build_module(folder, "demo", "faults.c", *flags, **options))


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    folder = tmp_path_factory.mktemp("built")
    kernel, module = kernel_in(folder / "kernel"), module_in(folder / "module")
    flags = "-k", kernel.image.path, "--module-dir", folder / "module"
    return SimpleNamespace(kernel=kernel, module=module, flags=flags)


def problems_in(entries):
    assert not any(frame["lines"] for frame in frames_in(entries) if frame["problem"])
    return [frame["problem"] for frame in frames_in(entries)]


@pytest.mark.parametrize("where", ["kernel", "module"])
def test_an_oops(built, where):
    entries = decode(joined(getattr(built, where).oops()), *built.flags)
    assert lines_in(entries) == OOPS
    assert [frame["reliable"] for frame in frames_in(entries)] == [True, False, True]
    (code,) = codes_in(entries)
    (marked,) = (each for each in code["instructions"] if each["marked"])
    assert (marked["text"], marked["bytes"]) == ("mov    0x8(%rdi),%rax", "488b4708")
    assert code["instructions"][0]["text"].endswith("# sink")
    assert (code["matches"], code["access"]) == (True, ACCESS)


def test_the_text_keeps_each_line_and_adds_to_it(built):
    log = joined(built.module.oops())
    shown = perfsym("decode", *built.flags, input=log).stdout
    kept = [line for line in shown.splitlines() if line.startswith("[")]
    assert all(map(str.startswith, kept, log.splitlines())) and len(kept) == log.count("\n")
    assert re.search(
        rf"\[demo\] in weigh at \S*faults.c:{FAULT[0]}\n +inlined in fault at \S*:{FAULT[1]}\n",
        shown,
    )
    assert re.search(r"\n +=> \+0x\w+  48 8b 47 08 +mov    0x8\(%rdi\),%rax\n", shown)
    assert f"the marked instruction {ACCESS}\n" in shown


@pytest.mark.parametrize("build", [kernel_in, module_in])
def test_an_oops_on_arm64(tmp_path, build):
    need("llvm-objdump")
    code = build(tmp_path, arch="aarch64")
    entries = decode(joined(code.oops()), "--module-dir", tmp_path)
    assert lines_in(entries) == [FAULT, SECOND_CALL, FAULT, SECOND_CALL]
    (shown,) = codes_in(entries)
    assert re.fullmatch(r"ldr\s+x0, \[x0, #8\]", shown["instructions"][-1]["text"])
    assert (shown["matches"], shown["access"]) == (True, "reads struct item.weight through x0 = 0")


PREFIXES = {
    "dmesg -t": "",
    "dmesg -T": "[Fri Jan  1 07:00:00 2027] ",
    "dmesg -r": "<4>[   12.345678] ",
    "dmesg -x": "kern  :warn  : [   12.345678] ",
    "caller id": "[   12.345678][  T123] ",
    "colour": "\033[32m[   12.345678] \033[0m\033[1m",
    "kmsg": "4,1234,228363279,-;",
    "journal": "Jan 01 07:00:00 pc kernel: ",
    "syslog": "2027-01-01T07:00:00.123456+00:00 RIP kernel: [   12.345678] ",
    "quoted": "> [   12.345678] ",
    "quoted dmesg -t": ">",
    "journal export": "MESSAGE=",
}


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r\r\n", "\r", "\n\r", "^M\n", "#015\n"])
@pytest.mark.parametrize("prefix", PREFIXES)
def test_prefixes_and_line_ends(built, prefix, end):
    log = joined(built.module.oops(), PREFIXES[prefix], end).encode()
    entries = decode(b"\xef\xbb\xbf" + log, *built.flags)
    assert lines_in(entries) == OOPS and codes_in(entries)[0]["access"] == ACCESS


def cut(line, width):
    return [line[at : at + width] for at in range(0, len(line), width)]


@pytest.mark.parametrize(
    "wrap", [cut, functools.partial(textwrap.wrap, break_long_words=False, break_on_hyphens=False)]
)
def test_lines_that_were_wrapped_at_any_width(built, wrap):
    warning = f"WARNING: CPU: 0 PID: 7 at a/b.c:36 {built.module.frame('fault', built.module.load)}"
    kasan = f"BUG: KASAN: use-after-free in {built.module.caller('outer')}"
    lines = joined([warning, kasan, *built.module.oops()], PREFIXES["journal"]).splitlines()
    for width in range(40, 101):
        log = joined([piece for line in lines for piece in wrap(line, width)], "")
        entries = decode(log, *built.flags)
        assert lines_in(entries) == [FAULT, CALL, *OOPS], width
        assert codes_in(entries)[0]["access"] == ACCESS, width


REPORTS = {
    "hung task": (
        ["INFO: task sh:7 blocked", "      Not tainted 6.1.0-test #1", " {call}"],
        [CALL],
    ),
    "soft lockup": (["watchdog: BUG: soft lockup", "RIP: 0010:{call}"], [NEXT]),
    "kasan": (["BUG: KASAN: slab-out-of-bounds in {call}", "Freed by:", " {call}"], [CALL, CALL]),
    "lockdep": (
        ["6.1.0-test #1 Not tainted", " #0: ffff8881 (&a->b){{+.+.}}-{{3:3}}, at: {call}"],
        [CALL],
    ),
    "irq flags": (["hardirqs last  enabled at (9): [<ffffffff81001234>] {call}"], [CALL]),
    "a task's stack": (["[<0>] {call}"], [CALL]),
    "an interrupted frame": ([" {load}"], [FAULT]),
    "init code": ([" {init}"], [[line_of("init")]]),
    "a variable": (["The buggy address belongs to the variable:", " ours+0x0/0x40 [demo]"], []),
    "a lock's key": ([" ... key      at: [<ffffffffc0001234>] __key.0+0x0/0x10 [demo]"], []),
}


@pytest.mark.parametrize("kind", REPORTS)
def test_other_reports(built, kind):
    module, (messages, lines) = built.module, REPORTS[kind]
    frames = {
        "call": module.caller("outer"),
        "load": module.frame("fault", module.load),
        "init": module.caller("starting"),
    }
    assert lines_in(decode(joined(messages).format(**frames), *built.flags)) == lines


@pytest.mark.parametrize("where", ["kernel", "module"])
def test_tracers(built, tmp_path, where):
    code, flags = getattr(built, where), built.flags[:2]
    if where == "module":
        flags = "-k", build_kernel(tmp_path).path, *built.flags[2:]
    call, begins = code.after_call("outer"), [line_of("first")]
    bpftrace = f"Attaching 1 probe...\n@[\n    outer+{call}\n    outer+{call}\n]: 3\n"
    assert lines_in(decode(bpftrace, *flags)) == [CALL, CALL]

    head = "  sh-7  [001] .....  12.345678: "
    ftrace = [
        "# tracer: function",
        f"{head}fault <-outer",
        f"{head}{code.frame('fault', code.load)} <-{code.caller('outer')}",
        f"{head}<stack trace>",
        " => fault",
        f" => {code.caller('outer')}",
        " 1)   0.120 us    |    fault();",
    ]
    entries = decode(joined(ftrace, ""), *flags)
    assert lines_in(entries) == [begins, FAULT, CALL, begins, CALL, begins]


def test_paths_are_relative_to_the_source_tree(tmp_path):
    tree = tmp_path / "net/linux"
    source = (ROOT / "tests/programs/kernel/faults.c").read_text()
    main = write(tree / "init/main.c", "void start_kernel(void) {}\n")
    files = write(tree / "mm/faults.c", source), main
    linked = Code(build_kernel(tmp_path / "out", *files, "-Wl,-z,muldefs"))
    (frame,) = frames_in(decode(linked.caller("outer"), "-k", linked.image.path))
    assert frame["lines"][0]["file"] == "mm/faults.c"

    own = write(tmp_path / "mine/src/a.c", source + "int init_module(void) { return 0; }\n")
    module = Code(build_module(tmp_path / "mine", "demo", own))
    (frame,) = frames_in(decode(module.caller("outer"), "--module-dir", tmp_path / "mine"))
    assert frame["lines"][0]["file"] == "a.c"


@pytest.mark.parametrize(
    ("heading", "reason"),
    [
        ({"release": "6.2.0-test"}, "it is for kernel 6.1.0-test, not 6.2.0-test"),
        ({"build": "#2"}, "it is build #1, and the log is of #2"),
        ({"build": f"#1 {'ab' * 20}"}, "build-id"),
    ],
)
def test_another_kernel_is_not_used(built, heading, reason):
    warning = f"WARNING: CPU: 0 PID: 7 at a.c:1 {built.kernel.caller('outer')}"
    log = joined([warning, *built.kernel.oops(**heading)[1:]])
    entries = decode(log, *built.flags, status=3)
    assert len(frames_in(entries)) == 4 and all(reason in each for each in problems_in(entries))
    (code,) = codes_in(entries)
    assert (code["matches"], code["access"]) == (None, "reads 8 bytes through RDI = 0")


def test_each_boot_of_a_log_has_its_own_kernel(built, tmp_path):
    other = kernel_in(tmp_path / "other", "-DGROWN", release="6.2.0-test")
    for each in built.kernel, other:
        write(tmp_path / f"root/boot/vmlinux-{each.image.release}", each.image.path)
    banner = "Linux version 6.1.0-test (test@example) #1 SMP"
    log = joined([*other.oops(), banner, f" {built.kernel.caller('outer')}"])
    entries = decode(log, "--root", tmp_path / "root")
    assert lines_in(entries) == [*OOPS, CALL]
    assert [frame["object"][-10:] for frame in frames_in(entries)[2:]] == [
        "6.2.0-test",
        "6.1.0-test",
    ]


@pytest.mark.parametrize("build", [kernel_in, module_in])
@pytest.mark.parametrize(
    ("change", "reason"), [("-DGROWN", "its outer has"), ("-DWEIGHT=height", "its code differs")]
)
def test_a_wrong_build_answers_no_frame_of_the_report(tmp_path, build, change, reason):
    """The other frames fit it, in both cases."""
    log = joined(build(tmp_path / "ran").oops())
    build(tmp_path / "rebuilt", change)
    entries = decode(log, "--module-dir", tmp_path / "rebuilt", status=3)
    assert len(frames_in(entries)) == 3 and all(reason in each for each in problems_in(entries))
    assert codes_in(entries)[0]["matches"] == {"-DGROWN": None}.get(change, False)
    assert "height" not in codes_in(entries)[0]["access"]


def test_each_report_finds_its_own_build_of_a_module(tmp_path):
    builds = module_in(tmp_path / "a"), module_in(tmp_path / "b", "-DWEIGHT=height")
    entries = decode("".join(joined(each.oops()) for each in builds), "--module-dir", tmp_path)
    assert [frame["object"][-9:] for frame in frames_in(entries)] == sorted(
        ["a/demo.ko", "b/demo.ko"] * 3
    )
    assert [code["access"].split()[2] for code in codes_in(entries)] == [
        "item.weight",
        "item.height",
    ]


def test_builds_that_the_log_cannot_tell_apart(built, tmp_path):
    source = "\n" + (ROOT / "tests/programs/kernel/faults.c").read_text()
    build_module(tmp_path / "a", "demo", write(tmp_path / "faults.c", source))
    right = module_in(tmp_path / "b")
    frame = right.caller("outer")
    (problem,) = problems_in(decode(frame, "--module-dir", tmp_path, status=3))
    assert "their lines differ" in problem
    with_id = frame.replace("]", f" {right.image.build_id}]")
    assert lines_in(decode(with_id, "--module-dir", tmp_path)) == [CALL]


def test_a_stack_without_sizes_is_checked_against_the_code(built):
    call = built.kernel.after_call("outer")
    log = f"@[\n    outer+{call}\n    outer+{call + 1}\n]: 1\n@[\n    outer+{call}\n]: 1\n"
    first, second, third = problems_in(decode(log, *built.flags[:2], status=3))
    assert first == second and "no instruction begins at" in first and not third


@pytest.mark.parametrize(
    ("message", "reason"),
    [
        (" f+0x1/0x2 [other]", "other.ko was not found; pass its folder with --module-dir"),
        (" bpf_prog_1f_a+0x1/0x2", "has no function bpf_prog_1f_a"),
        ("RIP: 0010:0xffffffffc0001000", "the kernel itself had no name for it"),
    ],
)
def test_an_unknown_frame_spoils_no_other(built, message, reason):
    log = joined([message, f" {built.kernel.caller('outer')}"])
    unknown, known = problems_in(decode(log, *built.flags, status=3))
    assert reason in unknown and not known
    assert reason in perfsym("decode", *built.flags, input=log, status=3).stdout


def test_what_is_missing_is_named(built, tmp_path):
    log = joined(built.kernel.oops())
    assert "pass it with -k" in problems_in(decode(log, "--root", tmp_path, status=3))[0]
    plain = kernel_in(tmp_path, "-g0")
    assert "has no DWARF" in problems_in(decode(log, "-k", plain.image.path, status=3))[0]
    assert "missing" in perfsym("decode", tmp_path / "missing", status=1).stderr
    assert "missing" in perfsym("decode", "-k", tmp_path / "missing", status=1).stderr


def test_files_come_from_debuginfod_by_the_ids_in_the_log(built, tmp_path):
    for code in built.kernel, built.module:
        write(tmp_path / f"served/buildid/{code.image.build_id}/debuginfo", code.image.path)
    frame = built.module.caller("outer").replace("]", f" {built.module.image.build_id}]")
    log = joined([*built.kernel.oops(build=f"#1 {built.kernel.image.build_id}"), frame])
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path / "served")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            flag = f"--debuginfod=http://127.0.0.1:{server.server_port}"
            client = {"DEBUGINFOD_CACHE_PATH": tmp_path / "cache", "no_proxy": "127.0.0.1"}
            assert lines_in(decode(log, flag, env=client)) == [*OOPS, CALL]
        finally:
            server.shutdown()


def test_a_stream_is_answered_before_it_ends(built):
    with started(PERFSYM, "decode", *built.flags, stdin=subprocess.PIPE) as process:
        for _ in range(2):
            process.stdin.write(f" {built.kernel.caller('outer')}\n")
            process.stdin.flush()
            assert process.stdout.readline().endswith(f"faults.c:{CALL[0]}\n")
        process.stdin.close()
        assert process.wait() == 0


def test_a_report_that_comes_line_by_line_is_read_whole(built):
    with started(PERFSYM, "decode", *built.flags, stdin=subprocess.PIPE) as process:
        for line in joined(built.module.oops()[:6]).splitlines():
            sent = time.monotonic()
            print(line, file=process.stdin, flush=True)
            time.sleep(0.15)
            if time.monotonic() - sent > 0.4:
                pytest.skip("the machine is too busy to pace the lines")
        assert ACCESS in process.communicate()[0]


def test_two_cpus_that_print_at_once(built):
    ours, theirs = built.kernel.oops(), built.module.oops()
    theirs = [line.replace("RDI: 0000000000000000", "RDI: 0000000000000007") for line in theirs]

    def mixed(*tags):
        pairs = zip(ours, theirs, strict=True)
        lines = (f"{tag} {line}" for pair in pairs for tag, line in zip(tags, pair, strict=True))
        entries = decode(joined(lines, "[   12.345678]"), *built.flags)
        return [(code["matches"], code["access"]) for code in codes_in(entries)]

    assert mixed("[  T7]", "[  C7]") == [(True, ACCESS), (True, ACCESS.replace("= 0", "= 0x7"))]
    assert mixed("", "") == [(None, "reads 8 bytes through RDI")] * 2


@pytest.mark.parametrize("outermost", ["main+44", "0x7f3a4c029d90"])
def test_the_stack_of_a_program_gets_no_lines_of_the_kernel(built, outermost):
    frame = f"outer+{built.kernel.after_call('outer')}"
    entries = decode(f"@[\n    {frame}\n    {outermost}\n]: 1\n", *built.flags[:2], status=3)
    assert "it may be a program's" in problems_in(entries)[0]


def test_no_report_is_split_in_a_long_log(built, tmp_path):
    report = joined(built.kernel.oops())
    count = (20 << 20) // len(report)
    shown = perfsym("decode", *built.flags, write(tmp_path / "log", report * count)).stdout
    assert shown.count(ACCESS) == count


@pytest.mark.parametrize(
    "text",
    [
        b"",
        b"no newline at the end",
        b"a\r\nb\n\n\n\tc \r",
        b"\xef\xbb\xbfCode: of conduct\n    count+1\n => result\n  buffer[0x10]\n./a/b[0x10]\n",
        b"#define CTRL (BASE+0x10)\ntable(i+1)[0x3];\ny = size+0x10/0x20;\nf(a+0x1)\n  0x10\n",
        b"caf\xe9 \033[1mbold\033]0;title\007\0\n",
        b"x" * (9 << 20),
        (ROOT / "src/lookup/answer.c").read_bytes(),
        b"text" + random.Random(1).randbytes(1 << 20),
    ],
    ids=range(9),
)
def test_text_that_is_no_log_passes_unchanged(built, text):
    result = perfsym("decode", *built.flags, input=text)
    assert (result.stdout, result.stderr) == (text, b"")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "utf-16-be"])
def test_utf16_is_refused_by_name(built, tmp_path, encoding):
    log = write(tmp_path / "log.txt", joined(built.kernel.oops()).encode(encoding))
    assert f"{log}: it is UTF-16" in perfsym("decode", log, status=1).stderr


def test_a_terminal_gets_no_control_but_colours(tmp_path):
    os.mkfifo(fifo := tmp_path / "log")
    with Terminal("decode", fifo) as terminal, open(fifo, "w") as log:
        print("\033[1mbold\033[0m \033[2Jcleared", file=log, flush=True)
        terminal.shows(r"bold \x1b[2Jcleared")


def test_a_log_of_too_many_kernels_is_refused():
    log = joined(f"Linux version 6.1.{number} #1" for number in range(257))
    assert "standard input: it is of more than 256" in perfsym("decode", input=log, status=1).stderr
