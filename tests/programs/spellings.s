# One of each family of x86-64 instructions that objdump spells in its own way.
	.globl	_start
	.type	_start, @function
_start:
	movabs	$0x1122334455667788, %rax
	movabs	0x1122334455667788, %eax
	movzbl	(%rdi), %eax
	movswq	%si, %rax
	movslq	-4(%rbp,%rcx,4), %rax
	mov	%ds, %eax
	mov	%db7, %rax
	mov	%fs:0x28, %rax
	lea	(,%rax,8), %rdx
	addb	$-1, (%rdi)
	and	$-16, %rsp
	push	$-1
	pushq	8(%rax)
	shr	%rax
	shll	%cl, (%rax)
	cltq
	cqto
	sete	%al
	cmova	%rax, %rbx
	jrcxz	1f
	jge	1f
1:	notrack jmp *%rax
	bnd jmp	*8(%rax)
	ljmp	*(%rax)
	lretq
	enter	$16, $0
	rep stosq
	repnz scasb
	repz cmpsb
	rep movsb
	in	(%dx), %al
	outsb
	lock cmpxchg16b (%rdi)
	xchg	%ax, %ax
	xchg	%eax, %ecx
	.byte	0x66, 0x66, 0x2e, 0x0f, 0x1f, 0x84, 0, 0, 0, 0, 0
	ud1	(%eax), %eax
	.byte	0x66, 0x66, 0x48, 0xe8, 0, 0, 0, 0
	endbr64
	prefetcht0 (%rax)
	lgdt	(%rax)
	crc32b	(%rax), %eax
	fldt	(%rax)
	fildll	(%rax)
	fsubp	%st, %st(1)
	fdivr	%st(2), %st
	fxch	%st(1)
	fstcw	(%rax)
	cvtsi2sdq (%rax), %xmm0
	cmpltsd	%xmm1, %xmm0
	blendvps %xmm0, %xmm2, %xmm1
	pclmulhqlqdq %xmm1, %xmm0
	vcmpge_oqps %ymm2, %ymm1, %ymm0
	vcvtpd2psy (%rax), %xmm0
	vpcmpnequb %zmm1, %zmm0, %k1{%k2}
	vaddps	(%rax){1to16}, %zmm1, %zmm0{%k1}{z}
	vaddpd	{rz-sae}, %zmm2, %zmm1, %zmm0
	vpgatherdd %ymm2, (%rax,%ymm1,4), %ymm0
	kmovq	%k1, %rax
	ret
	.size	_start, . - _start
