/* cmocka, and assertions on error objects. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

#include "base/error.h"

#define TEST(name) static void name(void **state UNUSED)

#define assert_ok(call)                                                  \
	do {                                                             \
		struct error *unexpected_ = (call);                      \
		if (unexpected_)                                         \
			fail_msg("%s: %s", #call, unexpected_->message); \
	} while (0)

/* The call fails, and its message holds `fragment`. */
#define assert_fails(call, fragment) check_failure(call, fragment, #call)

static inline void check_failure(struct error *error, const char *fragment, const char *call)
{
	if (!error)
		fail_msg("%s did not fail", call);
	else if (!strstr(error->message, fragment))
		fail_msg("%s: \"%s\" lacks \"%s\"", call, error->message, fragment);
	error_free(error);
}

/* A seeded generator (splitmix64), so that property tests repeat. */
static inline uint64_t next_random(uint64_t *seed)
{
	uint64_t value = *seed += 0x9e3779b97f4a7c15ULL;

	value = (value ^ (value >> 30)) * 0xbf58476d1ce4e5b9ULL;
	value = (value ^ (value >> 27)) * 0x94d049bb133111ebULL;
	return value ^ (value >> 31);
}
