#include "object/user/own_vdso.h"

#include <link.h>
#include <sys/auxv.h>

struct error *own_vdso_copy(struct contents *image)
{
	const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);

	*image = (struct contents){ 0 };
	if (!header)
		return NULL;

	/* The section headers come last. */
	size_t size = header->e_shoff + (size_t)header->e_shnum * header->e_shentsize;

	*image = (struct contents){ memcpy(TRY_ALLOC(malloc(size)), header, size), size };
	return NULL;
}
