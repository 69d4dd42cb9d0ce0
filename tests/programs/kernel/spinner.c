/* A real module. Reading /proc/spinner spends a second in the function that -DHOT names. */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/seq_file.h>

static noinline void HOT(void)
{
	for (volatile int turns = 0; turns < 100000; turns++)
		;
}

static int spinner_show(struct seq_file *file __always_unused, void *data __always_unused)
{
	unsigned long end = jiffies + HZ;

	while (time_before(jiffies, end)) {
		HOT();
		cond_resched();
	}
	return 0;
}

static int __init spinner_init(void)
{
	return proc_create_single("spinner", 0444, NULL, spinner_show) ? 0 : -ENOMEM;
}

static void __exit spinner_exit(void)
{
	remove_proc_entry("spinner", NULL);
}

module_init(spinner_init);
module_exit(spinner_exit);
MODULE_DESCRIPTION("Spends time where a profiler can find it");
MODULE_LICENSE("Dual BSD/GPL");
