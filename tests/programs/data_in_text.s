# Code that a disassembler gets wrong if it only reads on. Each label is an instruction that runs.
	.text
	.globl main
	.type main, @function
main:
	jmp at_1
	.byte 0x48, 0xb8	# would swallow the next eight bytes
at_1:	inc %eax
at_2:	inc %ecx
at_3:	inc %edx
at_4:	je at_5
	lock
at_5:	cmpxchg %ecx, (%rdi)
at_6:	je at_7
	lock
at_7:	cmpxchg %ecx, (%rdi)
at_8:	jmp *%rax
	.byte 0x48, 0xb8	# a jump table
at_9:	inc %eax
at_10:	inc %ecx
at_11:	ret
	.size main, . - main
	.section .note.GNU-stack, "", @progbits
