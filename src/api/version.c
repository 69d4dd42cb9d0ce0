#include <perfsym/perfsym.h>

const char *psym_version(void)
{
	return PERFSYM_VERSION;
}
