/*
 * Finds the sites of a kprobe. They are given as addresses, since the kernel refuses a name that
 * several functions share. It checks for itself that an instruction starts at each.
 */
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

#include "capture/open.h"
#include "lookup/target.h"
#include "object/names.h"
#include "probe/finder.h"
#include "probe/location.h"

/* Lists the kernel and its modules, or the one that `scope` names. */
static struct error *list_objects(const struct lookup_target *target, struct slice scope,
				  struct loaded_objects *objects)
{
	AUTO_FREE char *wanted = TRY_ALLOC(strndup(scope.data ?: "", scope.size));
	size_t kept = 0;

	TRY(lookup_objects(target_scope(target), MODE_KERNEL, objects));
	vec_for_each(loaded, &objects->list) {
		const struct identity *identity = &loaded->object->identity;
		bool is_kernel = identity->kind == OBJECT_KERNEL;
		struct module_name name = module_name_of(is_kernel ? "vmlinux" : identity->path);

		if ((is_kernel ? !loaded->code : identity->kind == OBJECT_MODULE) &&
		    (!scope.size || streq(name.text, module_name_of(wanted).text)))
			objects->list.items[kept++] = *loaded;
	}
	objects->list.count = kept;
	return kept ? NULL : error_new(ERROR_NOT_FOUND, "no module %s is loaded", wanted);
}

/* A module's DWARF is read only if it has the symbol, or if nothing before it had the place. */
static struct error *find_places(const struct loaded_objects *objects,
				 const struct probe_location *location, struct code_places *places)
{
	if (!location->line)
		vec_for_each(loaded, &objects->list)
			TRY(code_places_add_symbols(places, loaded, location));
	vec_for_each(loaded, &objects->list) {
		bool is_likely = !places->list.count && !places->has_left_out_copies;

		vec_for_each(place, &places->list)
			is_likely |= place->loaded == loaded;
		if (is_likely && !location->has_offset)
			TRY(code_places_add_dwarf(places, loaded, location));
	}
	return NULL;
}

/* Some code may not be probed, and one inlined copy in it should not cost all the others. */
static bool is_forbidden(uint64_t address)
{
	struct pmu pmu;

	if (!pmu_find(NULL, "kprobe", &pmu))
		return false;

	struct perf_event_attr attr = { .type = pmu.type, .config2 = address, .disabled = true };

	return !perf_event_can_open(&attr, gettid(), -1) &&
	       (errno == EINVAL || errno == EBUSY || errno == EILSEQ);
}

static struct error *add_sites(const struct probe_lookup *lookup, const struct probe_text *text,
			       const struct lookup_scope *scope, const struct code_places *places,
			       struct probe *probe)
{
	vec_for_each(place, &places->list) {
		struct found_place found;

		TRY(lookup_in_symbol(scope, place->loaded, &place->function,
				     place->offset.value - place->function.offset.value, &found));
		if (places->list.count > 1 && is_forbidden(found.runtime.value))
			notify(lookup->session.notifier, NOTICE_WARNING,
			       "%.*s misses its copy in %s, where the kernel forbids a probe",
			       SLICE_ARGS(text->whole), place->function.name ?: "[unknown]");
		else
			TRY(vec_push(&probe->sites,
				     (struct probe_site){ .offset = found.runtime.value }));
	}
	return probe->sites.count
		       ? NULL
		       : error_new(ERROR_UNSUPPORTED, "the kernel forbids a probe on every copy");
}

/* Where kallsyms hides its addresses, the kernel can still look a name up. */
static struct error *leave_to_kernel(const struct probe_location *location, struct arena *arena,
				     struct probe *probe)
{
	struct probe_site site = { .offset = location->offset };

	site.symbol =
		TRY_ALLOC(arena_printf(arena, "%.*s%s%s", SLICE_ARGS(location->scope),
				       location->scope.size ? ":" : "", location->name.typed));
	return vec_push(&probe->sites, site);
}

struct error *find_kernel_sites(const struct probe_lookup *lookup, const struct probe_text *text,
				struct arena *arena, struct probe *probe)
{
	AUTO(target_closep) struct lookup_target *target = NULL;
	AUTO(vec_free) struct loaded_objects objects = { 0 };
	AUTO(vec_free)
	struct code_places places = { .wants_calls = text->is_return || lookup->wants_calls };
	struct probe_location location;

	TRY(probe_location_parse(text->location, arena, &location));
	if (!location.name.typed && !location.line)
		return vec_push(&probe->sites, (struct probe_site){ .offset = location.offset });

	AUTO(error_freep) struct error *error = target_open_kernel(&lookup->session, &target);

	if (error)
		return error->code == ERROR_NOT_FOUND && !location.line
			       ? leave_to_kernel(&location, arena, probe)
			       : TAKE(error);
	TRY(list_objects(target, location.scope, &objects));
	TRY(find_places(&objects, &location, &places));
	if (!places.list.count)
		return code_places_explain_none(&places, &objects, &location,
						location.scope.size
							? objects.list.items[0].object->short_name
							: "the kernel");
	TRY(code_places_settle(&places, text, lookup->session.notifier));
	return add_sites(lookup, text, target_scope(target), &places, probe);
}
