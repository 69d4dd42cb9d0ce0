#include "profile/label.h"

#include <inttypes.h>

#include "resolve/build.h"

static bool labels_match(enum label_match match, const struct label *a, const struct label *b)
{
	if (!streq(a->name, b->name))
		return false;
	return match == MATCH_NAME ||
	       (a->kind == b->kind && streq(a->object, b->object) &&
		a->start.offset.value == b->start.offset.value &&
		a->start.version == b->start.version && a->build == b->build);
}

static struct error *intern(struct labels *labels, struct label wanted, struct label **label)
{
	uint64_t hash = hash_string(wanted.name);

	if (labels->match != MATCH_NAME) {
		/* A BPF program is its own object, and two equal hashes in a row would cancel. */
		hash = hash_add(hash_add(hash, wanted.start.offset.value), wanted.start.version);
		hash = hash_add(hash, hash_string(wanted.object) + wanted.build);
	}
	table_for_each_match(*label, &labels->by_hash, hash)
		if (labels_match(labels->match, *label, &wanted))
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
		return LABEL_UNKNOWN;
	default:
		return LABEL_USER;
	}
}

/* A JIT object is named after its process, whose pid is different in every run. */
static const char *object_name_of(const struct labels *labels, const struct function *function)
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

static const char *name_of(struct labels *labels, const struct function *function,
			   const char *object)
{
	bool is_exact = labels->match == MATCH_FUNCTION;

	if (function->is_named && labels->builds) {
		const char *name = builds_function_name(labels->builds, function);

		return name == function->name ? name : arena_strdup(&labels->arena, name);
	}
	if (function->is_named)
		return labels->match == MATCH_SYMBOL ? lasting_name(&labels->arena, function->name)
						     : function->name;
	if (is_exact && function->symbol.size)
		return arena_printf(&labels->arena, "%s+0x%" PRIx64, object,
				    function->symbol.offset.value);
	return object[0] == '[' ? object : arena_printf(&labels->arena, "[%s]", object);
}

static struct error *set_names(struct labels *labels, struct label *label)
{
	label->object = object_name_of(labels, label->function);
	label->name = TRY_ALLOC(name_of(labels, label->function, label->object));
	return NULL;
}

/* The same for all loads of one build. Working it out takes a lock, so the answer is kept. */
static struct error *find_build(struct labels *labels, struct object *object, uint64_t *build)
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

struct error *label_for_function(struct labels *labels, const struct function *function,
				 const struct label **label)
{
	*label = table_get(&labels->by_function, (uintptr_t)function);
	if (likely(*label))
		return NULL;

	struct label wanted = { .kind = kind_of(function), .function = function };
	struct label *found;

	if (labels->match == MATCH_FUNCTION) {
		wanted.start = (struct place){ function->symbol.offset, function->symbol.version };
		if (function->object)
			TRY(find_build(labels, function->object, &wanted.build));
	}
	TRY(set_names(labels, &wanted));
	TRY(intern(labels, wanted, &found));
	found->function = function;
	*label = found;
	return table_add(&labels->by_function, (uintptr_t)function, *label);
}

struct error *label_for_name(struct labels *labels, const char *name, enum label_kind kind,
			     const struct label **label)
{
	struct label *found;

	TRY(intern(labels, (struct label){ .name = name, .object = "", .kind = kind }, &found));
	*label = found;
	return NULL;
}

struct error *labels_tag_builds(struct labels *labels, const struct builds *builds)
{
	labels->builds = builds;
	vec_for_each(label, &labels->list)
		if ((*label)->function)
			TRY(set_names(labels, *label));
	labels->builds = NULL;
	return NULL;
}

void labels_free(struct labels *labels)
{
	table_free(&labels->builds_by_object);
	vec_free(&labels->list);
	table_free(&labels->by_function);
	table_free(&labels->by_hash);
	arena_free(&labels->arena);
}

int label_compare(const struct label *a, const struct label *b)
{
	return a == b ? 0 : strcmp(a->name, b->name) ?: COMPARE(a->index, b->index);
}

const char *label_kind_name(enum label_kind kind)
{
	static const char *const names[LABEL_KIND_COUNT] = {
		[LABEL_USER] = "user",	     [LABEL_KERNEL] = "kernel", [LABEL_MODULE] = "module",
		[LABEL_JIT] = "JIT",	     [LABEL_GUEST] = "guest",	[LABEL_INLINED] = "inlined",
		[LABEL_UNKNOWN] = "unknown", [LABEL_THREAD] = "thread", [LABEL_CUT] = "cut short",
		[LABEL_RARE] = "left out",
	};

	return names[kind];
}
