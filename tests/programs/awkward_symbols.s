# Symbols that nest, overlap, lack a size or leave gaps, many to a few hundred bytes.
	.macro	function name, size
	.type	\name, @function
\name:
	.size	\name, \size
	.endm

	.macro	code size
	.cfi_startproc
	.fill	\size, 1, 0x90
	.cfi_endproc
	.endm

	.text
	.globl	main, outer, unsized_export

	function main, 40
	.cfi_startproc
	call	puts@PLT
	.fill	30, 1, 0x90
	call	abort@PLT
	.cfi_endproc

	function outer, 700
	code	100
	function inner, 20
	code	30
	function innermost_by_itself, 1
	code	570

	function long_alias, 90
	function short_alias, 30
	code	90

	function overlapped, 50
	code	40
	function overlapping, 50
	code	50

	.fill	21, 1, 0xcc
unsized_export:
	code	33
	code	300
unsized_local:
	.fill	45, 1, 0x90
	function last, 3
	code	3

	.section .note.GNU-stack, "", @progbits
