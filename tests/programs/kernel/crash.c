/*
 * A real module that crashes. Loading it warns from its init code. Reading /proc/crash follows a
 * NULL pointer, and reading /proc/count spends time on a per-CPU variable.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/seq_file.h>

struct item {
	long id[5];
	long weight;
};

static struct item *nothing;
static DEFINE_PER_CPU(long, visits);

static __always_inline long weigh(struct item *item)
{
	return READ_ONCE(item->weight); /* LINE load */
}

static noinline long fault(struct item *item)
{
	/* The kernel shows the code before a fault only if that is mapped. */
	asm volatile(".rept 48\nnop\n.endr" ::: "memory");
	return weigh(item); /* LINE inlined */
}

static int crash_show(struct seq_file *file, void *data __always_unused)
{
	long weight = fault(READ_ONCE(nothing)); /* LINE call */

	seq_printf(file, "%ld\n", weight);
	return 0;
}

static int count_show(struct seq_file *file __always_unused, void *data __always_unused)
{
	for (int round = 0; round < 60; round++) {
		for (unsigned long now = jiffies; now == jiffies;)
			this_cpu_inc(visits);
		cond_resched();
	}
	return 0;
}

static int __init crash_init(void)
{
	proc_create_single("crash", 0444, NULL, crash_show);
	WARN_ON(!READ_ONCE(nothing)); /* LINE warning */
	proc_create_single("count", 0444, NULL, count_show);
	return 0;
}

module_init(crash_init);
MODULE_DESCRIPTION("Crashes on request");
MODULE_LICENSE("Dual BSD/GPL");
