#include "api/error.h"

SAME_VALUE(PSYM_ERROR_NO_MEMORY, ERROR_NO_MEMORY);
SAME_VALUE(PSYM_ERROR_SYSTEM, ERROR_SYSTEM);
SAME_VALUE(PSYM_ERROR_BAD_INPUT, ERROR_BAD_INPUT);
SAME_VALUE(PSYM_ERROR_LIMIT, ERROR_LIMIT);
SAME_VALUE(PSYM_ERROR_NOT_FOUND, ERROR_NOT_FOUND);
SAME_VALUE(PSYM_ERROR_UNSUPPORTED, ERROR_UNSUPPORTED);
SAME_VALUE(PSYM_ERROR_USAGE, ERROR_USAGE);

static const struct error *internal(const struct psym_error *error)
{
	return (const struct error *)error;
}

enum psym_error_kind psym_error_code(const struct psym_error *error)
{
	return (enum psym_error_kind)internal(error)->code;
}

int psym_error_errno(const struct psym_error *error)
{
	return internal(error)->errnum;
}

const char *psym_error_message(const struct psym_error *error)
{
	return internal(error)->message;
}

void psym_error_free(struct psym_error *error)
{
	error_free((struct error *)error);
}
