/* A stand-in for a kernel, with a real one's sections and kinds of symbol. It never runs. */
#define IN(name) __attribute__((section(name), used))

const char linux_banner[] = "Linux version " RELEASE " (test@example) #1 SMP\n";
volatile long jiffies = 1;
long idle_calls;

IN(".head.text") void startup(void)
{
	jiffies = 0;
}

#ifdef REBUILT
void only_in_the_rebuilt_kernel(void)
{
	jiffies += 7;
}
#endif

void schedule(void)
{
	jiffies++; /* LINE schedule */
}

void printk(const char *text)
{
	jiffies += text[0];
}

__attribute__((noinline)) static void do_idle(void)
{
	idle_calls++;
}

void cpu_startup_entry(void)
{
	do_idle();
	schedule();
}

/* Padding before a function, as since Linux 6.2, and labels that name nothing. */
__asm__(".pushsection .text\n"
	".balign 16\n"
	".globl __softirqentry_text_start, __pi___do_softirq, __do_softirq\n"
	".type __pfx___do_softirq, %function\n"
	".type __do_softirq, %function\n"
	"__pfx___do_softirq: .fill 16, 1, 0x90\n"
	".size __pfx___do_softirq, 16\n"
	"__softirqentry_text_start:\n"
	"__pi___do_softirq:\n"
	"__do_softirq: .fill 16, 1, 0x90\n"
	"\"$x.1\": .fill 16, 1, 0x90\n"
	".size __do_softirq, 32\n"
	".popsection\n");

IN(".init.text") void start_kernel(void)
{
	printk(linux_banner);
}

IN(".exit.text") void driver_exit(void)
{
	jiffies--;
}
