#include "capture/vendor_names.h"

#include <strings.h>

/* A name stands for itself and for NAME.MASK. One that ends in _ is followed by a number. */
static const char *const translations[][2] = {
	/* Intel. The kernel moves the events of the fixed counters there by itself. */
	{ "inst_retired.any", "INST_RETIRED:ANY_P" },
	{ "cpu_clk_unhalted.thread", "CPU_CLK_UNHALTED:THREAD_P" },
	{ "cpu_clk_unhalted.core", "CPU_CLK_UNHALTED:CORE_P" },
	{ "cpu_clk_unhalted.ref_tsc", "UNHALTED_REFERENCE_CYCLES" },
	{ "longest_lat_cache.reference", "LONGEST_LAT_CACHE:REFERENCES" },
	{ "mem_trans_retired.load_latency_gt_", "MEM_TRANS_RETIRED:LOAD_LATENCY:ldlat=" },

	/* AMD Zen, where libpfm has the titles of the manual and perf its mnemonics. */
	{ "bp_dyn_ind_pred", "DYNAMIC_INDIRECT_PREDICTIONS" },
	{ "bp_l1_tlb_miss_l2_tlb_hit", "L1_ITLB_MISS_L2_ITLB_HIT" },
	{ "bp_l1_tlb_miss_l2_tlb_miss", "L1_ITLB_MISS_L2_ITLB_MISS" },
	{ "de_no_dispatch_per_slot", "DISPATCH_STALLS_1" },
	{ "de_op_queue_empty", "OPS_QUEUE_EMPTY" },
	{ "de_src_op_disp", "OPS_SOURCE_DISPATCHED_FROM_DECODER" },
	{ "ex_div_busy", "DIV_CYCLES_BUSY_COUNT" },
	{ "ex_div_count", "DIV_OP_COUNT" },
	{ "ex_no_retire", "CYCLES_NO_RETIRE" },
	{ "ex_ret_brn", "RETIRED_BRANCH_INSTRUCTIONS" },
	{ "ex_ret_brn_far", "RETIRED_FAR_CONTROL_TRANSFERS" },
	{ "ex_ret_brn_ind_misp", "RETIRED_INDIRECT_BRANCH_INSTRUCTIONS_MISPREDICTED" },
	{ "ex_ret_brn_misp", "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED" },
	{ "ex_ret_brn_tkn", "RETIRED_TAKEN_BRANCH_INSTRUCTIONS" },
	{ "ex_ret_brn_tkn_misp", "RETIRED_TAKEN_BRANCH_INSTRUCTIONS_MISPREDICTED" },
	{ "ex_ret_cond", "RETIRED_CONDITIONAL_BRANCH_INSTRUCTIONS" },
	{ "ex_ret_cops", "RETIRED_UOPS" },
	{ "ex_ret_fused_instr", "RETIRED_FUSED_INSTRUCTIONS" },
	{ "ex_ret_ind_brch_instr", "RETIRED_INDIRECT_BRANCH_INSTRUCTIONS" },
	{ "ex_ret_instr", "RETIRED_INSTRUCTIONS" },
	{ "ex_ret_near_ret", "RETIRED_NEAR_RETURNS" },
	{ "ex_ret_near_ret_mispred", "RETIRED_NEAR_RETURNS_MISPREDICTED" },
	{ "ex_ret_ops", "RETIRED_OPS" },
	{ "fp_ret_sse_avx_ops", "RETIRED_SSE_AVX_FLOPS" },
	{ "ic_cache_fill_l2", "INSTRUCTION_CACHE_REFILLS_FROM_L2" },
	{ "ic_cache_fill_sys", "INSTRUCTION_CACHE_REFILLS_FROM_SYSTEM" },
	{ "l2_cache_req_stat", "CORE_TO_L2_CACHEABLE_REQUEST_ACCESS_STATUS" },
	{ "l2_request_g1", "REQUESTS_TO_L2_GROUP1" },
	{ "ls_any_fills_from_sys", "ANY_DATA_CACHE_FILLS_FROM_SYSTEM" },
	{ "ls_dc_accesses", "DATA_CACHE_ACCESSES" },
	{ "ls_dmnd_fills_from_sys", "DEMAND_DATA_CACHE_FILLS_FROM_SYSTEM" },
	{ "ls_l1_d_tlb_miss", "L1_DTLB_MISS" },
	{ "ls_misal_loads", "MISALIGNED_LOADS" },
	{ "ls_not_halted_cyc", "CYCLES_NOT_IN_HALT" },
	{ "ls_stlf", "STORE_TO_LOAD_FORWARD" },
	{ "ls_tlb_flush", "TLB_FLUSHES" },
};

bool vendor_name_translate(struct slice name, struct text *translation)
{
	for (size_t i = 0; i < ARRAY_SIZE(translations); i++) {
		const char *known = translations[i][0];
		size_t size = strlen(known);

		if (name.size < size || strncasecmp(name.data, known, size) != 0 ||
		    (name.size > size && name.data[size] != '.' && !ends_with(known, "_")))
			continue;
		text_puts(translation, translations[i][1]);
		text_put(translation, name.data + size, name.size - size);
		return true;
	}
	return false;
}

enum {
	EVENT_AND_MASK = 0xffff,
	COUNTER_MASK = 0x7f000000,
};

/* As of libpfm 4.13, these would count something else. The right values are Intel's. */
static const struct erratum {
	const char *tables, *event;
	uint16_t wrong;
	uint64_t config, config1;
} errata[] = {
	{ "glm", "CPU_CLK_UNHALTED:CORE_P", 0, 0x3c },
	{ "glm", "CPU_CLK_UNHALTED:REF", 0x100, 0x13c },
	{ "ivb ivb_ep", "MOVE_ELIMINATION:INT_ELIMINATED", 0x458, 0x158 },
	{ "ivb ivb_ep", "MOVE_ELIMINATION:INT_NOT_ELIMINATED", 0x158, 0x458 },
	{ "icl icx", "MEM_LOAD_MISC_RETIRED:UC", 0x4c4, 0x4d4 },
	{ "icl icx spr", "TOPDOWN:BACKEND_BOUND_SLOTS", 0x200, 0x2a4 },
	{ "spr", "TOPDOWN:BAD_SPEC_SLOTS", 0x400, 0x4a4 },
	{ "spr", "TOPDOWN:BR_MISPREDICT_SLOTS", 0x800, 0x8a4 },
	{ "spr", "TOPDOWN:MEMORY_BOUND_SLOTS", 0x1000, 0x10a4 },
	{ "spr", "ARITH:IDIV_ACTIVE", 0x8b0, 0x10008b0 },
	{ "spr", "EXE:AMX_BUSY", 0x2b7, 0x2b7, 0 },
	{ "spr adl_glc", "INST_RETIRED:ANY", 0x1c0, 0xc0 },
	{ "spr", "INT_MISC:UNKNOWN_BRANCH_CYCLES", 0x7ad, 0x40ad, 7 },
	{ "spr", "MEM_TRANS_RETIRED:STORE_SAMPLE", 0x3cd, 0x2cd },
	{ "spr", "UOPS_RETIRED:MS", 0x8c2, 0x4c2, 8 },
};

void vendor_encoding_correct(const struct libpfm_table *table, const char *event,
			     struct libpfm_encoding *encoding)
{
	for (const struct erratum *each = errata; each < errata + ARRAY_SIZE(errata); each++) {
		size_t size = strlen(each->event);

		if (!slice_is_among(slice_of(table->name), each->tables) ||
		    strncasecmp(event, each->event, size) != 0 ||
		    (event[size] && event[size] != ':') ||
		    (encoding->config & EVENT_AND_MASK) != each->wrong)
			continue;

		bool chose_counter_mask = encoding->config & COUNTER_MASK;

		encoding->config ^= each->wrong;
		encoding->config |=
			chose_counter_mask ? each->config & EVENT_AND_MASK : each->config;
		encoding->config1 = each->config1;
		return;
	}
}
