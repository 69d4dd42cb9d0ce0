"""A recording with one of everything that the reader decodes."""

from support.perfdata import (
    BRANCH_ANY,
    BRANCH_COUNTERS,
    BRANCH_HW_INDEX,
    CONTEXT_USER,
    USUAL_FIELDS,
    Field,
    ReadFormat,
    Recording,
)


def everything(**options):
    """Every field of a sample, and every side-band record that has a decoder."""
    recording = Recording(**options)
    leader = recording.event(
        "leader",
        read_format=ReadFormat.GROUP | ReadFormat.ID | ReadFormat.TIME_ENABLED | ReadFormat.LOST,
        branch_type=BRANCH_ANY | BRANCH_HW_INDEX | BRANCH_COUNTERS,
        precise_ip=2,
        exclude_guest=1,
    )
    leader.sample_type |= Field.ID | Field.STREAM_ID
    member = recording.event(
        "member",
        USUAL_FIELDS | Field.READ | Field.WEIGHT_STRUCT,
        read_format=ReadFormat.ID | ReadFormat.TIME_RUNNING,
        leader=leader,
    )
    recording.build_id("/bin/demo", "cd" * 16)
    recording.comm(7, "demo", tid=8, exec=True)
    recording.fork(9, 7)
    recording.mmap(7, 0x1000, 0x2000, "/bin/demo", 0x3000, device=(8, 1), inode=5, generation=6)
    recording.mmap(7, 0x4000, 0x1000, "/lib/demo.so", build_id="ab" * 20, event=member)
    recording.mmap(7, 0x5000, 0x1000, "/data", version=1, prot="r--")
    recording.ksymbol(0xFFFF0000, 64, "bpf_prog")
    recording.text_poke(0xFFFF0010, b"\x90", b"\xcc")
    recording.switch(7, out=True, preempted=True, other=(3, 4))
    recording.lost(11)
    recording.lost_samples(12)
    recording.sample(
        0x1234,
        pid=7,
        tid=8,
        cpu=3,
        period=99,
        addr=0xADD,
        read=[(leader, 10), (member, 20)],
        chain=[CONTEXT_USER, 0x1234, 0x1500],
        raw=b"\1\2\3\4",
        branches=[(0x1100, 0x1200, True, 300)],
        regs={6: 0x66, 8: 0x88},
        stack=b"0123456789abcdef",
        weight=41,
        data_src=0x42,
        transaction=0x43,
        intr_regs={1: 0x11},
        phys_addr=0x44,
        cgroup=45,
        data_page_size=46,
        code_page_size=47,
        aux=bytes(48),
    )
    recording.sample(0x1240, pid=7, event=member, read=[(member, 30)], weight=(1, 2, 3))
    recording.exit(9, 7)
    return recording
