/* Reads which build of Linux a banner or the heading of an oops names. */
#pragma once

#include "base/scan.h"

/* The strings are printable, and empty if not known. Unused bytes are zero. */
struct kernel_version {
	char release[68];
	char number[12];  /* of "#3", which counts the builds in a tree */
	char package[64]; /* Debian's version, since its updates may keep the release */
};

/* "6.1.0-9-amd64", at the start of the text */
bool kernel_version_of_release(struct slice text, struct kernel_version *version);
/* "Linux version RELEASE (...) #1 SMP ...", anywhere in the text */
bool kernel_version_of_banner(struct bytes banner, struct kernel_version *version);
/* "RELEASE #1 ...", anywhere in the line */
bool kernel_version_of_heading(struct slice line, struct kernel_version *version);

/* Whether two versions of one release are known to be of different builds. */
bool kernel_builds_differ(const struct kernel_version *a, const struct kernel_version *b);

struct kernel_build_name {
	char text[sizeof(struct kernel_version)];
};

/* Returns "#1", or "#1 Debian 6.1.4-1". */
struct kernel_build_name kernel_build_name(const struct kernel_version *version);
