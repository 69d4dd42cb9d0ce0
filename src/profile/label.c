#include "profile/label.h"

#include <inttypes.h>

#include "resolve/build.h"

static bool labels_match(enum label_match match, const struct stack_label *a,
			 const struct stack_label *b)
{
	if (!streq(a->name, b->name))
		return false;
	/* Inlined code counts as its host's own, so it never shares a box with a real function. */
	if (match == MATCH_NAME)
		return (a->kind == LABEL_INLINED) == (b->kind == LABEL_INLINED);
	return a->kind == b->kind && streq(a->object, b->object) &&
	       a->start.offset.value == b->start.offset.value &&
	       a->start.version == b->start.version && a->build == b->build;
}

static uint64_t hash_label(enum label_match match, const struct stack_label *label)
{
	uint64_t hash = hash_string(label->name);

	if (match == MATCH_NAME)
		return hash;
	/* A BPF program has its object's name, and two equal hashes in a row would cancel out. */
	hash = hash_add(hash_add(hash, label->start.offset.value), label->start.version);
	return hash_add(hash, hash_string(label->object) + label->build);
}

static struct stack_label *find(const struct stack_labels *labels, uint64_t hash,
				const struct stack_label *wanted)
{
	struct stack_label *label;

	table_for_each_match(label, &labels->by_hash, hash)
		if (labels_match(labels->match, label, wanted))
			break;
	return label;
}

static struct error *intern(struct stack_labels *labels, struct stack_label wanted,
			    struct stack_label **label)
{
	uint64_t hash = hash_label(labels->match, &wanted);

	if ((*label = find(labels, hash, &wanted)))
		return NULL;
	wanted.index = (uint32_t)labels->list.count;
	*label = TRY_ALLOC(arena_copy(&labels->arena, &wanted, sizeof(wanted)));
	TRY(vec_push(&labels->list, *label));
	return table_add(&labels->by_hash, hash, *label);
}

static enum label_kind kind_of(const struct function *function)
{
	if (function->is_inlined)
		return LABEL_INLINED;
	if (mode_is_guest(function->mode))
		return LABEL_GUEST;
	if (!function->object)
		return LABEL_UNKNOWN;
	switch (function->object->identity.kind) {
	case OBJECT_KERNEL:
		return LABEL_KERNEL;
	case OBJECT_MODULE:
		return LABEL_MODULE;
	case OBJECT_JIT:
	case OBJECT_KSYMBOL:
		return LABEL_JIT;
	case OBJECT_DATA:
	case OBJECT_MOVED_TEXT:
	case OBJECT_ZIP:
		return LABEL_UNKNOWN;
	case OBJECT_FILE:
	case OBJECT_VDSO:
		break;
	}
	return LABEL_USER;
}

/* A JIT object is named after a pid, which differs in every run, so across runs it is "[JIT]". */
static const char *object_name_of(const struct stack_labels *labels,
				  const struct function *function)
{
	const struct object *object = function->object;

	if (object && object->identity.kind == OBJECT_JIT && labels->match != MATCH_FUNCTION)
		return "[JIT]";
	return object && !labels->builds ? object->short_name
					 : function_object_short_name(function);
}

/* Leaves out the hash that ThinLTO appends to a static function, which a rebuild changes. */
static const char *lasting_name(struct arena *arena, const char *name)
{
	const char *suffix = strstr(name, ".llvm.");

	if (!suffix || suffix == name)
		return name;

	const char *hash = suffix + strlen(".llvm.");

	return hash[strspn(hash, "0123456789")]
		       ? name
		       : arena_string(arena, name, (size_t)(suffix - name));
}

/* Whether an unnamed function's offset means the same in all the recordings. */
static bool is_known_by_offset(const struct stack_labels *labels, const struct function *function)
{
	if (!function->symbol.size)
		return false;
	return labels->match == MATCH_FUNCTION ||
	       (object_has_builds(function->object) && labels->unnamed_builds &&
		!unnamed_builds_differ(labels->unnamed_builds, function->object->short_name));
}

static const char *name_of(struct stack_labels *labels, const struct function *function,
			   const char *object)
{
	if (function->is_absent)
		return function->name;
	if (function->is_named && labels->builds) {
		const char *name = builds_function_name(labels->builds, function);

		return name == function->name ? name : arena_strdup(&labels->arena, name);
	}
	if (function->is_named)
		return labels->match == MATCH_SYMBOL ? lasting_name(&labels->arena, function->name)
						     : function->name;
	if (is_known_by_offset(labels, function))
		return arena_printf(&labels->arena, "%s+0x%" PRIx64, object,
				    function->symbol.offset.value);
	return object[0] == '[' ? object : arena_printf(&labels->arena, "[%s]", object);
}

/* Finds a number that all loads of one build share. It is cached, since finding it takes a lock. */
static struct error *find_build(struct stack_labels *labels, struct object *object, uint64_t *build)
{
	uint64_t *known = table_get(&labels->builds_by_object, (uintptr_t)object);

	if (!known) {
		known = TRY_ALLOC(arena_new(&labels->arena, uint64_t));
		*known = hash_string(object_build_name(object).text);
		TRY(table_add(&labels->builds_by_object, (uintptr_t)object, known));
	}
	*build = *known;
	return NULL;
}

static struct error *describe(struct stack_labels *labels, const struct function *function,
			      struct stack_label *label)
{
	*label = (struct stack_label){ .kind = kind_of(function), .function = function };
	if (labels->match == MATCH_FUNCTION) {
		const struct symbol *symbol = &builds_stand_in(labels->builds, function)->symbol;

		label->start = (struct place){ symbol->offset, symbol->version };
		if (function->object)
			TRY(find_build(labels, function->object, &label->build));
	}
	label->object = object_name_of(labels, function);
	label->name = TRY_ALLOC(name_of(labels, function, label->object));
	return NULL;
}

struct error *label_for_function(struct stack_labels *labels, const struct function *function,
				 const struct stack_label **label)
{
	struct stack_label wanted, *found;

	*label = table_get(&labels->by_function, (uintptr_t)function);
	if (likely(*label))
		return NULL;
	TRY(describe(labels, function, &wanted));
	TRY(intern(labels, wanted, &found));
	found->function = function;
	*label = found;
	return table_add(&labels->by_function, (uintptr_t)function, *label);
}

struct error *label_find(struct stack_labels *labels, const struct function *function,
			 const struct stack_label **label)
{
	struct stack_label wanted;

	TRY(describe(labels, function, &wanted));
	*label = find(labels, hash_label(labels->match, &wanted), &wanted);
	return NULL;
}

struct error *label_for_name(struct stack_labels *labels, const char *name, enum label_kind kind,
			     const struct stack_label **label)
{
	struct stack_label *found;

	TRY(intern(labels, (struct stack_label){ .name = name, .object = "", .kind = kind },
		   &found));
	*label = found;
	return NULL;
}

void labels_free(struct stack_labels *labels)
{
	table_free(&labels->builds_by_object);
	vec_free(&labels->list);
	table_free(&labels->by_function);
	table_free(&labels->by_hash);
	arena_free(&labels->arena);
}

int label_compare(const struct stack_label *a, const struct stack_label *b)
{
	return a == b ? 0 : strcmp(a->name, b->name) ?: COMPARE(a->index, b->index);
}

const char *label_kind_name(enum label_kind kind)
{
	static const char *const names[LABEL_KIND_COUNT] = {
		[LABEL_USER] = "user",
		[LABEL_KERNEL] = "kernel",
		[LABEL_MODULE] = "module",
		[LABEL_JIT] = "JIT",
		[LABEL_GUEST] = "guest",
		[LABEL_INLINED] = "inlined",
		[LABEL_UNKNOWN] = "unknown",
		[LABEL_THREAD] = "thread",
		[LABEL_CUT] = "cut short",
		[LABEL_RARE] = "left out",
		[LABEL_SLEEPING] = "sleeping",
		[LABEL_UNINTERRUPTIBLE] = "uninterruptible",
		[LABEL_RUNNABLE] = "waiting for a CPU",
		[LABEL_OTHER_WAIT] = "off the CPU",
	};

	return names[kind];
}
