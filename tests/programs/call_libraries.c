/* call_libraries LIBRARY...: loads each, and calls what its `entry` points at. */
#include <dlfcn.h>
#include <stddef.h>

int main(int count, char **words)
{
	for (int i = 1; i < count; i++) {
		void *library = dlopen(words[i], RTLD_NOW);
		void (**entry)(void) = library ? dlsym(library, "entry") : NULL;

		if (!entry)
			return 1;
		(*entry)();
	}
	return 0;
}
