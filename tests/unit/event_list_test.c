/* Event syntax, against a made-up sysfs and tracefs. The numbers are from the kernel's ABI. */
#include "capture/event_list.h"

#include <stdio.h>

#include "base/output_file.h"
#include "base/remove_tree.h"
#include "capture/pmu.h"
#include "unit.h"

#define TRACING "/sys/kernel/tracing/events"

static char root[] = "/tmp/perfsym-events-XXXXXX";

static void put(const char *folder, const char *name, const char *text)
{
	char path[256];

	snprintf(path, sizeof(path), "%s%s", root, folder);
	assert_ok(make_private_directories(path));
	assert_ok(write_private_file(path, name, (struct bytes){ (uint8_t *)text, strlen(text) }));
}

static int make_machine(void **state UNUSED)
{
	assert_non_null(mkdtemp(root));
	put(PMU_DIRECTORY "/cpu", "type", "4\n");
	put(PMU_DIRECTORY "/cpu/format", "event", "config:0-7,32-35\n");
	put(PMU_DIRECTORY "/cpu/format", "umask", "config:8-15\n");
	put(PMU_DIRECTORY "/cpu/format", "inv", "config:23\n");
	put(PMU_DIRECTORY "/cpu/format", "ldlat", "config1:0-15\n");
	put(PMU_DIRECTORY "/cpu/events", "mem-loads", "event=0xcd,umask=0x1,ldlat=3\n");
	put(PMU_DIRECTORY "/cpu/events", "open-ended", "event=7,ldlat=?\n");
	put(PMU_DIRECTORY "/cpu/events", "slots", "umask=4\n");
	put(PMU_DIRECTORY "/cpu/events", "topdown-retiring", "umask=0x80\n");
	put(PMU_DIRECTORY "/cpu/events", "topdown-be-bound", "umask=0x83\n");
	put(PMU_DIRECTORY "/uncore_imc_0", "type", "18\n");
	put(PMU_DIRECTORY "/uncore_imc_0", "cpumask", "0\n");
	put(PMU_DIRECTORY "/uncore_imc_1", "type", "19\n");
	put(PMU_DIRECTORY "/uncore_imc_1", "cpumask", "0\n");
	put(PMU_DIRECTORY "/uncore", "type", "17\n");
	put(PMU_DIRECTORY "/uncore", "cpumask", "0,8\n");
	put(TRACING "/sched/sched_wakeup", "id", "301\n");
	put(TRACING "/sched/sched_waking", "id", "302\n");
	put(TRACING "/sched/sched_switch", "id", "303\n");
	put(TRACING "/sched", "enable", "0\n");
	return 0;
}

static int remove_machine(void **state UNUSED)
{
	assert_ok(remove_tree(NULL, root));
	return 0;
}

#define PARSED(text)                                                     \
	AUTO(event_list_free) struct event_list list = { .root = root }; \
	assert_ok(event_list_parse(&list, text));                        \
	const struct event_request *events = list.requests.items

TEST(names_give_types_and_configs)
{
	static const struct {
		const char *text;
		uint32_t type;
		uint64_t config, config1;
	} cases[] = {
		{ "cpu-cycles", 0, 0 },
		{ "ref-cycles", 0, 9 },
		{ "cs", 1, 3 },
		{ "major-faults", 1, 6 },
		{ "L1-dcache-load-misses", 3, 0x10000 },
		{ "dTLB-stores", 3, 0x103 },
		{ "llc-prefetch-misses", 3, 0x10202 },
		{ "r1a8", 4, 0x1a8 },
		{ "cpu/event=0x3c,umask=2,inv/", 4, 0x80023c },
		{ "cpu/event=0xabc/", 4, 0xa000000bc },
		{ "cpu/config=5,config1=0x10/", 4, 5, 16 },
		{ "cpu/mem-loads/", 4, 0x1cd, 3 },
		{ "cpu/mem-loads,ldlat=30/pp", 4, 0x1cd, 30 },
		{ "mem-loads:u", 4, 0x1cd, 3 },
		{ "cpu/ldlat=30,mem-loads/", 4, 0x1cd, 30 },
		{ "cpu/event=mem-loads, ldlat=4/", 4, 0x1cd, 4 },
		{ "cpu/open-ended,ldlat=9/", 4, 7, 9 },
		{ "cpu/r1a8/", 4, 0x1a8 },
		{ "cs/config=2,config1=3/", 1, 2, 3 },
		{ "cpu/instructions/", 0, 1 },
		{ "sched:sched_switch", 2, 303 },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		PARSED(cases[i].text);
		assert_int_equal(list.requests.count, 1);
		assert_string_equal(events->name, cases[i].text);
		assert_int_equal(events->attr.type, cases[i].type);
		assert_int_equal(events->attr.config, cases[i].config);
		assert_int_equal(events->attr.config1, cases[i].config1);
	}
}

TEST(modifiers_and_terms)
{
	PARSED("cycles:upp,cycles:kG,cpu/event=1,freq=99,name=x/H,cs/period=7/,uncore//P");
	assert_int_equal(list.requests.count, 5);
	assert_true(events[0].attr.exclude_kernel && !events[0].attr.exclude_user);
	assert_int_equal(events[0].attr.precise_ip, 2);
	assert_true(events[1].attr.exclude_user && events[1].attr.exclude_host);
	assert_true(events[2].attr.exclude_guest && events[2].attr.freq);
	assert_string_equal(events[2].name, "x");
	assert_int_equal(events[3].attr.sample_period, 7);
	assert_true(events[4].wants_most_precision);
	assert_string_equal(events[4].cpus, "0,8");
}

TEST(groups_share_modifiers)
{
	PARSED("{cycles,cpu/event=1,umask=1/k}:uD,cs");
	assert_int_equal(list.requests.count, 3);
	assert_true(!events[0].is_member && events[1].is_member && !events[2].is_member);
	assert_true(events[0].attr.exclude_kernel && events[0].attr.pinned);
	assert_false(events[1].attr.exclude_kernel || events[1].attr.exclude_user);
	assert_false(events[1].attr.pinned);
}

TEST(tracepoints_take_globs)
{
	PARSED("s?hed:sched_wak*:k");
	assert_int_equal(list.requests.count, 2);
	assert_string_equal(events[1].name, "sched:sched_waking");
	assert_int_equal(events[1].attr.config, 302);
	assert_true(events[1].attr.exclude_user);
}

static void assert_refused(const char *text, const char *reason)
{
	AUTO(event_list_free) struct event_list list = { .root = root };

	assert_fails(event_list_parse(&list, text), reason);
}

TEST(mistakes_are_named)
{
	assert_refused("", "no name");
	assert_refused("cycles,,cs", "no name");
	assert_refused("cycels", "no such event");
	assert_refused("cycles:pppp", "most precision");
	assert_refused("cycles/umask=1/", "not one of the terms");
	assert_refused("cpu/event=1", "closing /");
	assert_refused("cpu/event=x/", "takes a number");
	assert_refused("cpu/umask=256/", "does not fit the 8 bits");
	assert_refused("cpu/colour=1/", "neither in events/");
	assert_refused("cpu/open-ended/", "needs a value for the term 'ldlat'");
	assert_refused("cs/call-graph=yes/", "fp, dwarf, lbr or no");
	assert_refused("cs/stack-size=70000/", "from 1 to 65528");
	assert_refused("cs/name=/", "lacks its value");
	assert_refused("cs/name='a/", "closing /");
	assert_refused("cs/overwrite/", "use --overwrite");
	assert_refused("cpu/aux-output/", "hardware traces");
	assert_refused("{cycles,cs", "closing }");
	assert_refused("{cycles}u", "may follow a group");
	assert_refused("sched:nothing", "no such tracepoint");
}

TEST(any_text_is_survived)
{
	static const char *const pieces[] = { "{", "}", "/", ",", ":",	"=",	 "cpu",	 "cs", "u",
					      "'", "S", "*", "1", "..", "sched", "name", "r" };
	uint64_t seed = 1;

	for (int round = 0; round < 2000; round++) {
		AUTO(event_list_free) struct event_list list = { .root = root };
		AUTO(text_free) struct text text = { 0 };

		for (uint64_t count = next_random(&seed) % 8; count; count--)
			text_puts(&text, pieces[next_random(&seed) % ARRAY_SIZE(pieces)]);

		AUTO(error_freep) struct error *error = event_list_parse(&list, text_string(&text));

		assert_true(error ? error->code == ERROR_USAGE : list.requests.count > 0);
	}
}

/* From here on, each test changes the machine. */
static void add_core_pmu(const char *name, const char *type, const char *cpus)
{
	char folder[128];

	snprintf(folder, sizeof(folder), PMU_DIRECTORY "/%s", name);
	put(folder, "type", type);
	put(folder, "cpus", cpus);
}

/* Each event as "NAME TYPE:CONFIG on CPUS", after a + if it is a member of a group. */
static void assert_events(const char *text, const char *expected)
{
	AUTO(text_free) struct text shown = { 0 };

	AUTO(event_list_free) struct event_list list = { .root = root, .is_for_counting = true };

	assert_ok(event_list_parse(&list, text));

	const struct event_request *events = list.requests.items;

	for (size_t i = 0; i < list.requests.count; i++)
		text_printf(&shown, "%s%s %u:%llx on %s; ", events[i].is_member ? "+" : "",
			    events[i].name, events[i].attr.type,
			    (unsigned long long)events[i].attr.config, events[i].cpus ?: "all");
	assert_string_equal(text_string(&shown), expected);
}

TEST(each_box_of_a_family_gets_its_own_group)
{
	assert_events("{imc/config=1/,imc/config=2/,cycles}",
		      "imc/config=1/ 18:1 on 0; +imc/config=2/ 18:2 on 0; "
		      "imc/config=1/ 19:1 on 0; +imc/config=2/ 19:2 on 0; cycles 0:0 on all; ");
}

TEST(counted_topdown_metrics_follow_slots)
{
	assert_events("cs,topdown-retiring,cycles,topdown-be-bound",
		      "cs 1:3 on all; slots 4:400 on all; +topdown-retiring 4:8000 on all; "
		      "+topdown-be-bound 4:8300 on all; cycles 0:0 on all; ");
	assert_events("{cs,topdown-retiring,slots}",
		      "slots 4:400 on all; +cs 1:3 on all; +topdown-retiring 4:8000 on all; ");
	assert_events("topdown-retiring,cs,slots",
		      "slots 4:400 on all; +topdown-retiring 4:8000 on all; cs 1:3 on all; ");
}

TEST(one_kind_of_core_needs_no_choice)
{
	assert_ok(remove_tree(root, PMU_DIRECTORY "/cpu"));
	add_core_pmu("armv8_cortex_a55", "8\n", "0-3\n");
	assert_events("cycles", "cycles 0:0 on all; ");
}

TEST(big_and_little_cores_each_get_the_event)
{
	add_core_pmu("armv8_cortex_a76", "9\n", "4-7\n");
	assert_events("r11",
		      "armv8_cortex_a55/r11/ 8:11 on 0-3; armv8_cortex_a76/r11/ 9:11 on 4-7; ");
	assert_events("{cycles,cs,instructions}",
		      "armv8_cortex_a55/cycles/ 0:800000000 on 0-3; "
		      "+armv8_cortex_a55/instructions/ 0:800000001 on 0-3; "
		      "armv8_cortex_a76/cycles/ 0:900000000 on 4-7; "
		      "+armv8_cortex_a76/instructions/ 0:900000001 on 4-7; cs 1:3 on all; ");

	assert_ok(remove_tree(root, PMU_DIRECTORY "/armv8_cortex_a55"));
	assert_ok(remove_tree(root, PMU_DIRECTORY "/armv8_cortex_a76"));
}

TEST(a_third_kind_of_core_is_sampled)
{
	add_core_pmu("cpu_core", "4\n", "0-7\n");
	add_core_pmu("cpu_atom", "10\n", "8-15\n");
	add_core_pmu("cpu_lowpower", "11\n", "16-17\n");
	assert_events("instructions:u,cpu-clock",
		      "cpu_core/instructions/u 0:400000001 on 0-7; "
		      "cpu_atom/instructions/u 0:a00000001 on 8-15; "
		      "cpu_lowpower/instructions/u 0:b00000001 on 16-17; cpu-clock 1:0 on all; ");
}

TEST(an_offline_kind_of_core_is_not)
{
	add_core_pmu("cpu_atom", "10\n", "\n");
	put(PMU_DIRECTORY "/cpu_core/events", "mem-stores", "config=0x2cd\n");
	put(PMU_DIRECTORY "/cpu_atom/events", "mem-stores", "config=0x6d0\n");
	assert_events(
		"cycles",
		"cpu_core/cycles/ 0:400000000 on 0-7; cpu_lowpower/cycles/ 0:b00000000 on 16-17; ");
	assert_events("mem-stores:p", "cpu_core/mem-stores/p 4:2cd on 0-7; ");
	assert_refused("cpu_atom/cycles/", "CPUs of cpu_atom are offline");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(names_give_types_and_configs),
		cmocka_unit_test(modifiers_and_terms),
		cmocka_unit_test(groups_share_modifiers),
		cmocka_unit_test(tracepoints_take_globs),
		cmocka_unit_test(mistakes_are_named),
		cmocka_unit_test(any_text_is_survived),
		cmocka_unit_test(each_box_of_a_family_gets_its_own_group),
		cmocka_unit_test(counted_topdown_metrics_follow_slots),
		cmocka_unit_test(one_kind_of_core_needs_no_choice),
		cmocka_unit_test(big_and_little_cores_each_get_the_event),
		cmocka_unit_test(a_third_kind_of_core_is_sampled),
		cmocka_unit_test(an_offline_kind_of_core_is_not),
	};

	return cmocka_run_group_tests(tests, make_machine, remove_machine);
}
