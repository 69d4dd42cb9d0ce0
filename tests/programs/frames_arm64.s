// At each no_record_N label, x29 is the caller's frame record. At each record_N it is the function's.
	.text
	.macro function name
	.globl \name
	.type \name, %function
\name:
	.endm

	function leaf
	.cfi_startproc
no_record_1:
	subs x0, x0, #1
no_record_2:
	b.ne leaf
no_record_3:
	br x1
	.cfi_endproc
	.size leaf, . - leaf

	function leaf_without_cfi
no_record_4:
	subs x0, x0, #1
	b.ne leaf_without_cfi
no_record_5:
	ret
	.size leaf_without_cfi, . - leaf_without_cfi

// As some compilers write it, the CFI leaves out the epilogue.
	function framed
	.cfi_startproc
no_record_6:
	stp x29, x30, [sp, #-16]!
	.cfi_def_cfa_offset 16
	.cfi_offset 29, -16
	.cfi_offset 30, -8
no_record_7:
	mov x0, #3
	mov x29, sp
record_1:
	bl leaf
record_2:
	mov x0, #0
record_3:
	ldp x29, x30, [sp], #16
no_record_8:
	ret
	.cfi_endproc
	.size framed, . - framed

	function framed_without_cfi
no_record_9:
	stp x29, x30, [sp, #-16]!
	mov x29, sp
record_4:
	bl leaf
record_5:
	ldp x29, x30, [sp], #16
	ret
	.size framed_without_cfi, . - framed_without_cfi

// Its way out is a branch away, and further than one read of the code.
	function loop_without_cfi
1:	tbz x0, #0, 2f
no_record_10:
	sub x0, x0, #1
	b 1b
2:	.rept 40
	nop
	.endr
	ret
	.size loop_without_cfi, . - loop_without_cfi

// As clang writes it, the CFI describes the prologue only at its end.
	function described_late
	.cfi_startproc
	stp x29, x30, [sp, #-32]!
no_record_11:
	mov x29, sp
	str x19, [sp, #16]
record_6:
	str x20, [sp, #24]
	.cfi_def_cfa 29, 32
	.cfi_offset 29, -32
	.cfi_offset 30, -24
	ldp x29, x30, [sp], #32
	ret
	.cfi_endproc
	.size described_late, . - described_late

	function caller
	bl framed
	ret
	.size caller, . - caller

	function main
	bl caller
	ret
	.size main, . - main
