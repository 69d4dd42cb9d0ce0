#include "output/flamegraph/flamegraph.h"

const struct flame_tint kind_tints[LABEL_KIND_COUNT] = {
	[LABEL_USER] = { 40, 90 },	[LABEL_KERNEL] = { 14, 78 },
	[LABEL_MODULE] = { 322, 52 },	[LABEL_JIT] = { 118, 44 },
	[LABEL_GUEST] = { 268, 58 },	[LABEL_INLINED] = { 184, 52 },
	[LABEL_UNKNOWN] = { 30, 6 },	[LABEL_THREAD] = { 216, 46 },
	[LABEL_CUT] = { 352, 100 },	[LABEL_RARE] = { 216, 8 },
	[LABEL_SLEEPING] = { 202, 90 }, [LABEL_UNINTERRUPTIBLE] = { 244, 80 },
	[LABEL_RUNNABLE] = { 156, 62 }, [LABEL_OTHER_WAIT] = { 202, 30 },
};

const struct flame_tint grown_tint = { 6, 85 }, shrunk_tint = { 214, 85 };
