# After each indirect jump lies data that decodes cleanly, and swallows the instructions that run.
	.macro function name, before, after
	.type \name, @function
\name:	\before
	jmp *%rax
	.byte 0x48, 0xb8
1:	.irp step, 1, 2, 3, 4
at_\name\()_\step:
	inc %eax
	.endr
	\after
	ret
	.size \name, . - \name
	.endm

	.text
	.globl main
	function main, nop, nop
	.irp number, 1, 2
	function takes_address_\number, "lea 1f(%rip), %rax", nop
	function loops_\number, nop, "jne 1b"
	.endr
	.section .note.GNU-stack, "", @progbits
