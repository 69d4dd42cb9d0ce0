"""Writes a small library with a Go table, in the layout that any version of Go gives it."""

from support.tools import compile_program, write

TOP_FRAME, WRITES_SP = 1, 2
SIZE, FRAME = 24, 16
FILE = "/src/demo.go"
# Where `gofunc` is in the module data. Version 99 has added members, as later ones may.
FUNCTION_DATA_WORD = {18: 38, 20: 40, 26: 40, 99: 43}


def runs(*pairs):
    """A table of values, from the value and the length of each run."""
    text, before = "", -1
    for value, length in pairs:
        change, before = value - before, value
        text += f".uleb128 {2 * change if change >= 0 else -2 * change - 1}, {length}\n"
    return text + ".byte 0"


def assembly(functions, version):
    """`functions` maps names to flags. Each has code on lines 10 to 13, in runs of 4, 4, 8 and 8.

    The last three runs have a frame. The third is in main.inner, which is inlined in main.middle at
    line 11. That is the second run, which is inlined at line 10.
    """
    numbered = list(enumerate(functions.items()))

    def each(template):
        return "\n".join(template.format(n=n, name=name, flags=f) for n, (name, f) in numbered)

    def call(name, site):
        if version == 18:
            return f".long 0, 0, 0, .L{name} - .Lnames, {site}"
        return f".long 0, .L{name} - .Lnames, {site}, 1"

    def part(start, end):
        return f".quad .L{start}, .L{end} - .L{start}, .L{end} - .L{start}"

    code = (
        f'.balign 32\n.Lcode{{n}}: .type "{{name}}", @function\n"{{name}}": .fill {SIZE}, 1, 0x90'
    )
    code += f'\n.size "{{name}}", {SIZE}'
    record = f"""
.Lrecord{{n}}: .long .Lcode{{n}} - .Lcode0, .Lname{{n}} - .Lnames, 0, 0
.long .Lframes - .Lvalues, .Lfile - .Lvalues, .Llines - .Lvalues, 3, 0 {", 1" * (version > 18)}
.byte 0, {{flags}}, 0, 4
.long 0, 0, .Lcalls - .Lvalues, -1, -1, -1, 0"""
    names = each('.Lname{n}: .asciz "{name}"')
    return f"""
.text
.fill 64, 1, 0xcc
{each(code)}
.Lcode_end:

.section .data.rel.ro, "aw"
.quad 1, 2, 3
.Lheader: .long {0xFFFFFFF0 if version == 18 else 0xFFFFFFF1}
.byte 0, 0, 1, 8
.quad {len(functions)}, 1, {".Lcode0" if version < 26 else 0}, .Lnames - .Lheader
.quad .Lunits - .Lheader, .Lfiles - .Lheader, .Lvalues - .Lheader, .Llist - .Lheader
.Lnames: {names}
.Lmiddle: .asciz "main.middle"
.Linner: .asciz "main.inner"
.Lunits: .long 0
.Lfiles: .asciz "{FILE}"
.Lvalues: .byte 0
.Lframes: {runs((0, 4), (FRAME, 20))}
.Lfile: {runs((0, SIZE))}
.Llines: {runs((10, 4), (11, 4), (12, 8), (13, 8))}
.Lcalls: {runs((-1, 4), (0, 4), (1, 8), (-1, 8))}
.Llist: {each(".long .Lcode{n} - .Lcode0, .Lrecord{n} - .Llist")}
.long .Lcode_end - .Lcode0
{each(record)}
.Lend:

.section .rodata
.Lzeros: .zero 64
.Ldata: {call("middle", 0)}
{call("inner", 4)}

.section {".noptrdata" if version < 26 else ".go.module"}, "aw"
.balign 8
.quad 5, .Lheader
{part("names", "units")}
{part("units", "files")}
{part("files", "values")}
{part("values", "list")}
{part("list", "end")}
.quad .Llist, {len(functions) + 1}, {len(functions) + 1}, 0, .Lcode0, .Lcode_end, .Lcode0
.quad {".Lzeros, " * (FUNCTION_DATA_WORD[version] - 23)}.Ldata
"""


def build_library(output, functions, version, *flags, compiler="gcc"):
    source = write(output.with_suffix(".s"), assembly(functions, version))
    usual = "-shared", "-nostdlib", "-Wl,--build-id"
    return compile_program(output, source, *usual, *flags, compiler=compiler)
