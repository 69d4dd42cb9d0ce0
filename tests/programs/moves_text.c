/*
 * Moves a function onto an anonymous huge page at its own address, and runs it. The argument's
 * letters vary that: 'r' moves it with mremap(), 'w' leaves it writable, 'o' puts other code there,
 * 'f' runs it in a child, and 'l' prints a line and then runs it until killed.
 */
#define _GNU_SOURCE
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define HUGE_PAGE (2L << 20)

static volatile long whole;

__attribute__((section("moved"), aligned(HUGE_PAGE), noinline)) static void inner(long count)
{
	while (count--)
		whole += count, whole ^= whole >> 3, whole *= 77, whole -= count / 5;
}

__attribute__((section("moved"), noinline)) void outer(long count)
{
	inner(count);
	whole++;
}

__asm__(".pushsection moved,\"ax\"\n.subsection 1\n.balign 0x200000\n.popsection");

int main(int count, char **arguments)
{
	/* x86-64 code that counts its argument down, with instructions of its own lengths. */
	static const char other[] = "\x90\x48\xff\xcf\x75\xfb\xc3";
	const char *how = arguments[count - 1];
	int anonymous = MAP_PRIVATE | MAP_ANONYMOUS, all = PROT_READ | PROT_WRITE | PROT_EXEC;
	char *text = (char *)((long)outer & -HUGE_PAGE);
	char *copy = mmap(NULL, HUGE_PAGE, PROT_READ | PROT_WRITE, anonymous, -1, 0);

	memcpy(copy, text, HUGE_PAGE);
	if (strchr(how, 'o'))
		memcpy(copy + ((char *)outer - text), other, sizeof(other));
	if (strchr(how, 'r'))
		mremap(copy, HUGE_PAGE, HUGE_PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, text);
	else
		memcpy(mmap(text, HUGE_PAGE, PROT_READ | PROT_WRITE, anonymous | MAP_FIXED, -1, 0),
		       copy, HUGE_PAGE);
	mprotect(text, HUGE_PAGE, strchr(how, 'w') ? all : all & ~PROT_WRITE);
	if (strchr(how, 'f') && fork())
		return wait(NULL) < 0;
	if (strchr(how, 'l'))
		printf("%p\n", (void *)outer), fflush(stdout);
	do
		outer(30000000);
	while (strchr(how, 'l'));
	return 0;
}
