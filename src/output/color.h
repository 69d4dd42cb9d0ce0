/* The escape sequences that colour text on a terminal. */
#pragma once

#define PLAIN "\033[m"
#define BOLD "\033[1m"
#define RED "\033[31m"
#define GREEN "\033[32m"
#define YELLOW "\033[33m"
#define BLUE "\033[34m"
#define MAGENTA "\033[35m"
