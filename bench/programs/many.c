/* Usage: many processes|symbols COUNT. Makes that many, and runs for a moment in each. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

/* x86-64: counts its argument down to zero. */
static const unsigned char spin[16] = { 0xff, 0xcf, 0x75, 0xfc, 0xc3 };

static void run(void *code, int rounds)
{
	((void (*)(int))code)(rounds);
}

static int many_processes(size_t count)
{
	while (count--) {
		if (fork() == 0)
			_exit(execlp("true", "true", (char *)NULL));
		wait(NULL);
	}
	return 0;
}

static int many_symbols(size_t count)
{
	char path[32];
	char *code = mmap(NULL, count * sizeof(spin), PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());

	FILE *map = fopen(path, "w");

	if (code == MAP_FAILED || !map)
		return 1;
	for (size_t i = 0; i < count; i++, code += sizeof(spin)) {
		fprintf(map, "%p %zx compiled method %zu\n", (void *)code, sizeof(spin), i);
		run(memcpy(code, spin, sizeof(spin)), 20000);
	}
	return fclose(map) != 0;
}

int main(int argument_count, char **arguments)
{
	if (argument_count != 3)
		return 2;

	size_t count = strtoul(arguments[2], NULL, 10);

	if (strcmp(arguments[1], "processes") == 0)
		return many_processes(count);
	return many_symbols(count);
}
