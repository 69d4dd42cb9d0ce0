/* A stand-in for a module, with code in several sections. NAME prefixes its symbols. */
#define PASTE(prefix, name) prefix##_##name
#define JOIN(prefix, name) PASTE(prefix, name)
#define OWN(name) JOIN(NAME, name)
#define QUOTE(word) #word
#define STRING(word) QUOTE(word)
#define IN(name) __attribute__((section(name), used, noinline))

__attribute__((section(".modinfo"), used)) static const char info[] =
	"name=" STRING(NAME) "\0depends=" DEPENDS "\0vermagic=" RELEASE " SMP mod_unload ";

void schedule(void);
void printk(const char *text);
extern volatile long jiffies;

__attribute__((section(".gnu.linkonce.this_module"), used)) static char this_module[64] = { 1 };
volatile long OWN(count) = 1;
#ifdef BALLAST
char OWN(ballast)[BALLAST] = { 1 };
#endif

IN(".text.unlikely") static void OWN(complain)(void)
{
	printk("overflow"); /* LINE complain */
	OWN(count) = 0;
}

#ifdef REBUILT
void OWN(new_helper)(void)
{
	OWN(count) += jiffies;
}
#endif

void OWN(work)(void)
{
	if (++OWN(count) > jiffies) /* LINE work */
		OWN(complain)();
	schedule();
#ifdef CALLS
	extern void CALLS(void);
	CALLS();
#endif
	OWN(count)--;
}

void OWN(rest)(void)
{
	OWN(work)();
	OWN(count) = 2;
}

IN(".init.text") static int OWN(init)(void)
{
	OWN(work)();
	return 0;
}

IN(".exit.text") static void OWN(exit)(void)
{
	OWN(count) = -1; /* LINE exit */
}

#ifdef __aarch64__
/* The stand-ins that the kernel's linker script adds, for the loader to grow. */
__asm__(".pushsection .plt, \"ax\"\n.byte 0\n.popsection");
#endif

#ifdef ALIASED
void cleanup_module(void) __attribute__((alias(STRING(OWN(exit)))));
#endif
