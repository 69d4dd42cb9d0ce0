#include "profile/code/code_times.h"

struct error *code_time_find(struct code_times *times, const struct function *function,
			     uint64_t sample_time, uint64_t *code_time)
{
	const struct object *object = function->object;

	*code_time = 0;
	if (!object || !object_is_in_kernel(object))
		return NULL;
	if (function->id >= times->by_function.count)
		TRY(vec_resize(&times->by_function, (size_t)function->id + 1));

	struct known_span *known = &times->by_function.items[function->id];
	size_t poke_count = object->system->pokes.count;

	if (known->poke_count != poke_count || sample_time < known->span.start ||
	    sample_time >= known->span.end)
		*known = (struct known_span){
			text_pokes_quiet_span(object, &function->symbol, sample_time), poke_count
		};
	*code_time = known->span.start;
	return NULL;
}
