#include "object/kernel/evidence.h"

#include <inttypes.h>
#include <stdio.h>

/* No kernel or module is this large: perf extends a map whose end it does not know. */
#define IMPLAUSIBLE_SIZE (512 * MIB)

void objection_raise(struct source_objection *objection, const char *remedy, const char *format,
		     ...)
{
	va_list arguments;

	if (objection->reason[0])
		return;
	va_start(arguments, format);
	vsnprintf(objection->reason, sizeof(objection->reason), format, arguments);
	va_end(arguments);
	objection->remedy = remedy;
}

struct error *kernel_source_judge(struct object *object, struct source_evidence evidence,
				  const struct source_objection *objection,
				  enum source_standing *standing)
{
	bool accepted;

	if (objection->reason[0])
		evidence.contradiction = objection->reason;
	TRY(object_judge(object, &evidence, &accepted));
	if (!accepted)
		*standing = STANDING_REFUSED;
	else if (!evidence.is_vouched_for &&
		 object_source_is_forced(object, evidence.kind, evidence.path))
		*standing = STANDING_FORCED;
	else
		*standing = STANDING_ACCEPTED;
	if (!accepted && evidence.is_vouched_for && object->identity.kind == OBJECT_KERNEL &&
	    !object->system->logged)
		notify(object->system->catalog->notifier, NOTICE_WARNING,
		       "%s is not used for %s; `perfsym why` gives the reason", evidence.path,
		       object->short_name);
	if (!objection->remedy)
		return NULL;
	return object_note_remedy(object, evidence.kind, evidence.path, "%s", objection->remedy);
}

const struct build_id *recorded_build_id(const struct object *object)
{
	return object && identity_trusted_id(&object->identity)->size ? &object->identity.build_id
								      : NULL;
}

void check_release(const char *recorded, const char *found, struct source_objection *objection)
{
	if (recorded && found && !streq(recorded, found))
		objection_raise(objection, NULL, "it is for kernel %s, not %s", found, recorded);
}

uint64_t check_reference(const struct object *kernel, const struct kernel_landmarks *marks,
			 struct source_objection *objection)
{
	const struct identity *identity = &kernel->identity;
	const char *name = identity->reference_symbol ?: "_text";
	struct kernel_landmarks copy = *marks;
	const uint64_t *mark = landmark_named(&copy, name);

	if (!identity->reference_address.value)
		objection_raise(objection,
				"record with sysctl kernel.kptr_restrict=0, "
				"or pass that boot's /proc/kallsyms as --kallsyms",
				"the recording does not say where the kernel was");
	else if (!mark || !*mark)
		objection_raise(objection, NULL,
				"it lacks %s, by which the recording places the kernel", name);
	else
		return *mark;
	return identity->reference_address.value;
}

/* Old versions of perf stop one byte short. */
static bool ends_at(const struct mapping *map, uint64_t address)
{
	return address - (map->start.value + map->size) <= 1;
}

/* Depending on its version, perf ends the map at _etext, at _edata or where a module begins. */
bool check_text_length(const struct object *kernel, const struct kernel_landmarks *marks,
		       uint64_t reference, struct source_objection *objection)
{
	const struct mapping *map = &kernel->identity.mapping;
	uint64_t recorded_end = map->start.value + map->size;
	uint64_t length = recorded_end - kernel->identity.reference_address.value;
	uint64_t end = reference + length;

	if (!marks->etext || !reference || !map->size || length >= IMPLAUSIBLE_SIZE)
		return false;
	if (end == marks->etext || end == marks->edata || end == marks->end)
		return true;
	/* Without KALLSYMS_ALL the image's end is unknown, but it is within twice its text. */
	if (ends_at(map, align_up(recorded_end, KERNEL_PAGE_SIZE)) &&
	    length > (marks->end ? marks->end - reference : 2 * (marks->etext - reference)))
		return false;
	objection_raise(objection, NULL,
			"its text is %#" PRIx64 " bytes long, and the recorded map %#" PRIx64,
			marks->etext - reference, length);
	return false;
}

bool module_size_is_exact(const struct object *module)
{
	const struct mapping *map = &module->identity.mapping;

	if (!map->size || map->size >= IMPLAUSIBLE_SIZE)
		return false;

	/* perf gives a module of unknown size the room up to the next one; see ends_at(). */
	const struct recorded_loads *loads = &module->system->modules;
	uint64_t end = map->start.value + map->size;

	LOCK(&module->system->catalog->lock);
	return !recorded_loads_begin_at(loads, end) && !recorded_loads_begin_at(loads, end + 1);
}
