/* Lists the places where a module's file and debug file may be, and checks each one found. */
#pragma once

#include "object/kernel/file_search.h"

extern const struct file_search_ops module_search_ops;
