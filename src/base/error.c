#include "base/error.h"

#include <errno.h>
#include <stdarg.h>

#include "base/text.h"

const struct error out_of_memory = { ERROR_NO_MEMORY, ENOMEM, "out of memory" };

PRINTF_LIKE(4, 0)
static struct error *make_error(enum error_code code, int errnum, const char *cause,
				const char *format, va_list arguments)
{
	AUTO(text_free) struct text raw = { 0 };
	AUTO(text_free) struct text message = { 0 };

	text_vprintf(&raw, format, arguments);
	if (cause)
		text_printf(&raw, ": %s", cause);
	text_put_safe(&message, text_string(&raw));
	text_put_char(&message, '\0');
	if (raw.failed || message.failed)
		return error_no_memory();

	struct error *error = TRY_ALLOC(malloc(sizeof(*error) + message.size));

	*error = (struct error){ code, errnum, memcpy(error + 1, message.data, message.size) };
	return error;
}

struct error *error_new(enum error_code code, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error = make_error(code, 0, NULL, format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_system(int errnum, const char *format, ...)
{
	char buffer[128];
	va_list arguments;

	va_start(arguments, format);
	struct error *error =
		make_error(errnum == ENOMEM ? ERROR_NO_MEMORY : ERROR_SYSTEM, errnum,
			   strerror_r(errnum, buffer, sizeof(buffer)), format, arguments);
	va_end(arguments);
	return error;
}

struct error *error_wrap(struct error *cause, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	struct error *error =
		make_error(cause->code, cause->errnum, cause->message, format, arguments);
	va_end(arguments);
	error_free(cause);
	return error;
}

struct error *error_copy(const struct error *error)
{
	struct error *copy = error_new(error->code, "%s", error->message);

	if (copy != &out_of_memory)
		copy->errnum = error->errnum;
	return copy;
}

void error_free(struct error *error)
{
	if (error != &out_of_memory)
		free(error);
}

int error_shortage(const struct error *error)
{
	if (error && error->code == ERROR_NO_MEMORY)
		return ENOMEM;
	return error && (error->errnum == EMFILE || error->errnum == ENFILE) ? error->errnum : 0;
}

struct error *error_for_shortage(int shortage)
{
	return shortage == ENOMEM ? error_no_memory()
				  : error_system(shortage, "cannot open a file");
}

struct error *error_tolerate(struct error *error)
{
	if (error_shortage(error))
		return error;
	error_free(error);
	return NULL;
}

struct error *error_if_starved(void)
{
	return errno == ENOMEM ? error_no_memory() : NULL;
}

struct error *error_first(struct error *first, struct error *second)
{
	if (!first)
		return second;
	error_free(second);
	return first;
}
