/* Runs functions straight out of a file: zip_loader FILE (OFFSET SIZE FUNCTION_OFFSET)... */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>

int main(int count, char **arguments)
{
	int fd = open(arguments[1], O_RDONLY);

	for (char **each = arguments + 2; each + 2 < arguments + count; each += 3) {
		char *code = mmap(NULL, (size_t)atol(each[1]), PROT_READ | PROT_EXEC, MAP_PRIVATE,
				  fd, atol(each[0]));

		((void (*)(void))(code + atol(each[2])))();
	}
	return 0;
}
