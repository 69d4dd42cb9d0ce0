ENTRY(startup)
SECTIONS
{
	. = 0xffffffff81000000;
	.head.text : { _text = .; *(.head.text) }
	.text : ALIGN(0x1000) { _stext = .; *(.text .text.*) . = ALIGN(16); _etext = .; }
	.rodata : ALIGN(0x4000) { *(.rodata .rodata.*) }
	.notes : { *(.note.gnu.build-id) }
	.data : ALIGN(0x1000) { *(.data) _edata = .; }
	.init.text : ALIGN(0x1000) { _sinittext = .; *(.init.text) _einittext = .; }
	.exit.text : ALIGN(0x100) { *(.exit.text) }
	.bss : ALIGN(0x1000) { *(.bss) _end = .; }
	/DISCARD/ : { *(.eh_frame .note.* .comment) }
}
