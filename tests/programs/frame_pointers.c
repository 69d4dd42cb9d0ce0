/*
 * Functions that each treat the frame pointer in one way. A label NAME_at marks the return address
 * of a call in NAME, which also serves as a sampled address. Nothing here runs.
 */
#define BEGIN(name) ".globl " name "; .type " name ",@function; " name ": .cfi_startproc;"
#define SAVE "push %rbp; .cfi_def_cfa_offset 16; .cfi_offset 6,-16;"
#define LINK "mov %rsp,%rbp; .cfi_def_cfa_register 6;"
#define CALL(name, target) ".fill 16,1,0x90; call " target "; .set " name "_at, . - " name ";"
#define END(name, size) ".fill " size ",1,0x90; ret; .cfi_endproc; .size " name ", . - " name ";"

/* The sizes of `keeps` and `clobbers` decide how the whole file seems to have been built. */
#ifdef MOSTLY_KEEPS
#define KEEPS "4000"
#define CLOBBERS "16"
#else
#define KEEPS "16"
#define CLOBBERS "4000"
#endif

__asm__(BEGIN("leaf") CALL("leaf", "*%rax") END("leaf", "16"));
__asm__(BEGIN("keeps") SAVE LINK CALL("keeps", "*%rax") END("keeps", KEEPS));
__asm__(BEGIN("clobbers") SAVE CALL("clobbers", "*%rax") END("clobbers", CLOBBERS));
__asm__(BEGIN("main") SAVE LINK CALL("main", "*%rax") END("main", "16"));
__asm__(BEGIN("start_thread") SAVE CALL("start_thread", "*%rax") END("start_thread", "16"));
__asm__(BEGIN("direct") SAVE CALL("direct", "1f; 1:") END("direct", "16"));
