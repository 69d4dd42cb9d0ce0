/*
 * A real module under development. -DBUILD=NAME prefixes its two busy functions, and -DSTEP=NUMBER
 * is in their code. Reading /proc/busy spends time in NAME_work, under a lock. Loading it spends
 * `init_ms` in NAME_start, which may be changed meanwhile, and then fails if `fails` is set.
 * After `warns` is set, the next read prints a warning.
 */
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/sched.h>
#include <linux/seq_file.h>

#define PASTE(prefix, name) prefix##_##name
#define JOIN(prefix, name) PASTE(prefix, name)
#define WORK JOIN(BUILD, work)
#define START JOIN(BUILD, start)

static unsigned int init_ms;
static bool fails, warns;
module_param(init_ms, uint, 0600);
module_param(fails, bool, 0);
module_param(warns, bool, 0600);

static DEFINE_MUTEX(lock);

static noinline void WORK(void)
{
	for (volatile int turns = 0; turns < 20000 * STEP; turns += STEP)
		;
}

static noinline void __init START(void)
{
	for (volatile int turns = 0; turns < 20000 * STEP; turns += STEP)
		;
}

/* The instruction before the trap is of another line. */
static noinline void warn(void)
{
	WRITE_ONCE(warns, false);
	WARN_ON(true); /* LINE warning */
}

/* Counts rounds and not time, so that a busy host takes no samples away. */
static int driver_show(struct seq_file *file __always_unused, void *data __always_unused)
{
	if (warns)
		warn();
	mutex_lock(&lock);
	for (int round = 0; round < 60; round++) {
		for (unsigned long now = jiffies; now == jiffies;)
			WORK();
		cond_resched();
	}
	mutex_unlock(&lock);
	return 0;
}

static int __init driver_init(void)
{
	for (unsigned int spent = 0; spent < READ_ONCE(init_ms); spent += jiffies_to_msecs(1)) {
		for (unsigned long now = jiffies; now == jiffies;)
			START();
		cond_resched();
	}
	if (fails)
		return -EAGAIN;
	return proc_create_single("busy", 0444, NULL, driver_show) ? 0 : -ENOMEM;
}

static void __exit driver_exit(void)
{
	remove_proc_entry("busy", NULL);
}

module_init(driver_init);
module_exit(driver_exit);
MODULE_DESCRIPTION("Spends time where a profiler can find it, also while it starts");
MODULE_LICENSE("Dual BSD/GPL");
