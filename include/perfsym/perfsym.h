/* libperfsym: from a sampled address to its object, symbol, source line and code. */
#pragma once
