/* A function of a made-up x86 kernel or module, with the tables that list its patches. */
__asm__(".pushsection .text\n"
	".type patched, @function\n"
	"patched:\n"
	"1: call schedule\n"
	"2: .byte 0x0f, 0x1f, 0x44, 0, 0\n"
	"3: lock incl (%rdi)\n"
	"4: .byte 0xe9; .long schedule - . - 4\n"
	".size patched, . - patched\n"
	".section __mcount_loc, \"a\"; .quad 1b\n"
	".section __jump_table, \"a\"; .long 2b - ., 4b - .; .quad jiffies - .\n"
	".section .smp_locks, \"a\"; .long 3b - .\n"
	".section .return_sites, \"a\"; .long 4b - .\n"
	".popsection\n");
