#include "base/scan.h"
#include "cli/common.h"
#include "cli/console.h"
#include "object/build_id_cache.h"
#include "record/cache/cache_edit.h"
#include "record/cache/cache_kernel.h"
#include "record/cache/cache_store.h"

struct cache_flags {
	struct strings add, update, remove, purge;
	const char *kcore, *missing, *directory;
	bool list, purge_all;
};

#define OPTION(member) offsetof(struct cache_flags, member)

static const struct flag flags[] = {
	{ 'a', "add", FLAG_LIST, OPTION(add), "FILE", "add programs, modules or debug files" },
	{ 'u', "update", FLAG_LIST, OPTION(update), "FILE",
	  "add files, and replace any cached copy, such as a stripped one" },
	{ 'k', "kcore", FLAG_STRING, OPTION(kcore), "FILE",
	  "add the live kernel code and kallsyms, from /proc/kcore or ROOT/proc/kcore" },
	{ 'r', "remove", FLAG_LIST, OPTION(remove), "FILE",
	  "remove the entry for a file's current build, or for a build-id" },
	{ 'p', "purge", FLAG_LIST, OPTION(purge), "FILE",
	  "remove every entry with this path or name" },
	{ 'P', "purge-all", FLAG_BOOL, OPTION(purge_all), NULL, "remove every entry" },
	{ 'l', "list", FLAG_BOOL, OPTION(list), NULL, "list the entries" },
	{ 'M', "missing", FLAG_STRING, OPTION(missing), "FILE",
	  "list the build-ids in a recording's header that have no entry" },
	{ 0, "buildid-dir", FLAG_STRING, OPTION(directory), "DIR",
	  "the cache (default: $PERF_BUILDID_DIR, or else ~/.debug)" },
	{ 0 },
};

/* Calls `act` for every word of every use of a flag. Each use is a comma-separated list. */
static struct error *for_each_word(const struct strings *uses, const char *cache,
				   struct error *(*act)(const char *cache, const char *word))
{
	vec_for_each(use, &uses->list) {
		for (struct slice rest = slice_of(*use); rest.size;) {
			struct slice slice = slice_cut(&rest, ',');
			AUTO_FREE char *word = TRY_ALLOC(strndup(slice.data, slice.size));

			TRY(act(cache, word));
		}
	}
	return NULL;
}

static struct error *add_kcore(const char *cache, const char *path, struct arena *arena)
{
	if (!ends_with(path, "/proc/kcore"))
		return error_new(ERROR_USAGE, "-k takes /proc/kcore or ROOT/proc/kcore, not %s",
				 path);

	size_t length = strlen(path) - strlen("/proc/kcore");
	const char *root = length ? TRY_ALLOC(arena_string(arena, path, length)) : NULL, *directory;

	TRY(cache_store_kcore(cache, root, arena, &directory));
	notify(console_notifier(), NOTICE_NOTE, "kept the kernel's code in %s", directory);
	return cache_store_kallsyms(cache, root);
}

static void put_entry(struct text *text, const struct build_id *id, const char *name)
{
	text_printf(text, "%s ", build_id_hex(id).text);
	text_put_safe(text, name);
	text_put_char(text, '\n');
}

static struct error *list(const char *cache)
{
	AUTO(cache_contents_free) struct cache_contents listing = { 0 };
	AUTO(text_free) struct text text = { 0 };

	TRY(cache_list(cache, &listing));
	vec_for_each(entry, &listing.entries)
		put_entry(&text, &entry->id, entry->name);
	return text_flush(&text, console_output());
}

static struct error *list_missing(const char *cache, const char *recording)
{
	struct reader_options options = { .notifier = console_notifier(), .may_map = true };
	AUTO(stored_recording_close) struct stored_recording stored = { 0 };
	AUTO(text_free) struct text text = { 0 };
	AUTO(text_free) struct text link = { 0 };
	struct stat status;

	TRY(stored_recording_open(recording, &options, &stored));
	vec_for_each(recorded, &reader_source(stored.reader)->info->build_ids) {
		link.size = 0;
		build_id_put_path(&link, cache, &recorded->id);
		if (stat(text_string(&link), &status) != 0)
			put_entry(&text, &recorded->id, recorded->path);
	}
	TRY(text_error(&link));
	return text_flush(&text, console_output());
}

static struct error *run_buildid_cache(struct invocation *invocation)
{
	const struct cache_flags *given = invocation->options;
	AUTO(arena_free) struct arena arena = { 0 };
	const char *cache;

	if (!given->add.list.count && !given->update.list.count && !given->remove.list.count &&
	    !given->purge.list.count && !given->kcore && !given->missing && !given->list &&
	    !given->purge_all)
		return error_new(ERROR_USAGE, "say what to do, such as --add FILE or --list");
	TRY(cache_directory(given->directory ?: invocation->common->search.buildid_dir, &arena,
			    &cache));
	if (!cache)
		return error_new(ERROR_USAGE,
				 "$HOME is not set, so name a cache with --buildid-dir");

	if (given->purge_all)
		TRY(cache_purge_all(cache));
	TRY(for_each_word(&given->purge, cache, cache_purge_name));
	TRY(for_each_word(&given->remove, cache, cache_remove_build));
	TRY(for_each_word(&given->add, cache, cache_add_file));
	TRY(for_each_word(&given->update, cache, cache_update_file));
	if (given->kcore)
		TRY(add_kcore(cache, given->kcore, &arena));
	if (given->missing)
		TRY(list_missing(cache, given->missing));
	return given->list ? list(cache) : NULL;
}

static const struct verb_example examples[] = {
	{ "perfsym buildid-cache -a ./server,./server.debug",
	  "keep this build and its debug file" },
	{ "sudo perfsym buildid-cache -k /proc/kcore", "keep the live kernel code" },
	{ "perfsym buildid-cache -l", "see what is kept" },
	{ "perfsym buildid-cache -p ./server", "remove every build of a program" },
	{ 0 },
};

const struct verb buildid_cache_verb = {
	.name = "buildid-cache",
	.summary = "add to, list and remove from the build-id cache",
	.description =
		"The cache keeps files by build-id, so that a recording still has names after "
		"its programs were rebuilt or removed. It is laid out like perf's, and the two "
		"can share it. Its folder is $PERF_BUILDID_DIR, or else ~/.debug.\n"
		"A FILE may be a comma-separated list. Removals come first, then additions, then "
		"listings.\n",
	.examples = examples,
	.flags = flags,
	.options_size = sizeof(struct cache_flags),
	.run = run_buildid_cache,
};
