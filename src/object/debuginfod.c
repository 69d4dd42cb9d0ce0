#include "object/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "object/user/file_object.h"

/* How long a download may stall, unless $DEBUGINFOD_TIMEOUT says otherwise. */
#define PATIENCE_SECONDS 20

struct debuginfod_library {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_set_user_data) *set_user_data;
	typeof(debuginfod_get_user_data) *get_user_data;
	typeof(debuginfod_find_executable) *find_executable;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_find_source) *find_source;
};

struct debuginfod_download {
	const struct notifier *notifier;
	const char *activity;
	long patience; /* in seconds */
	long calls, received;
	uint64_t last_movement_ms;
	bool is_cancelled;
};

static const char *const activities[] = {
	[DEBUGINFOD_PROGRAM] = "downloading a program",
	[DEBUGINFOD_DEBUG_FILE] = "downloading a debug file",
	[DEBUGINFOD_SOURCE] = "downloading source",
};

#define BIND(library, handle, name) ((library)->name = dlsym(handle, "debuginfod_" #name))

static bool load_library(struct debuginfod_library *library)
{
	/* The library is never unloaded, since curl's threads and handlers may outlive a client. */
	void *handle = dlopen(DEBUGINFOD_SONAME, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
	bool is_whole =
		handle && BIND(library, handle, begin) && BIND(library, handle, end) &&
		BIND(library, handle, set_progressfn) && BIND(library, handle, set_user_data) &&
		BIND(library, handle, get_user_data) && BIND(library, handle, find_executable) &&
		BIND(library, handle, find_debuginfo) && BIND(library, handle, find_source);

	if (handle)
		dlclose(handle);
	return is_whole;
}

/* The client calls this at least once a second. Returning 1 cancels the download. */
static int on_progress(debuginfod_client *client, long received, long total)
{
	struct debuginfod_library library; /* needed even to reach our own data from `client` */

	if (!load_library(&library))
		return 1;

	struct debuginfod_download *download = library.get_user_data(client);
	uint64_t now_ms = clock_now_ms(CLOCK_MONOTONIC);

	/* Until data flows, in each of its attempts, `received` only counts these calls. */
	if (received > ++download->calls && received != download->received) {
		download->received = received;
		download->last_movement_ms = now_ms;
		if (received != total)
			notify_progress(download->notifier, download->activity, (uint64_t)received,
					(uint64_t)MAX(total, 0));
	}

	bool has_stalled = download->patience > 0 && (now_ms - download->last_movement_ms) / 1000 >=
							     (uint64_t)download->patience;

	download->is_cancelled = has_stalled || notifier_exit_is_waiting(download->notifier);
	return download->is_cancelled;
}

/* Appends the client's cache directory, by the rules in debuginfod-client-config(7). */
static void put_client_cache(struct text *path)
{
	const char *named = getenv(DEBUGINFOD_CACHE_PATH_ENV_VAR), *xdg = getenv("XDG_CACHE_HOME");
	const char *home = getenv("HOME") ?: "/";

	if (named && *named) {
		text_puts(path, named);
		return;
	}
	text_printf(path, "%s/.debuginfod_client_cache", home);
	if (access(text_string(path), F_OK) == 0)
		return;
	path->size = 0;
	if (xdg && *xdg)
		text_printf(path, "%s/debuginfod_client", xdg);
	else
		text_printf(path, "%s/.cache/debuginfod_client", home);
}

/*
 * Whether `name` is the query's file in the client's cache. A source file is "source" and its path,
 * in which each version of the client escapes '/' and '#' differently.
 */
static bool is_cached_as(const struct debuginfod_query *query, const char *name)
{
	if (query->artifact != DEBUGINFOD_SOURCE)
		return streq(name,
			     query->artifact == DEBUGINFOD_PROGRAM ? "executable" : "debuginfo");

	const char *base = path_base_name(query->source_path), *mark = strrchr(base, '#');

	return starts_with(name, "source") && ends_with(name, mark ? mark + 1 : base);
}

/*
 * Version 0.188 of the client takes a cancelled download for "not found", and leaves an empty file
 * that says so to everyone who shares its cache, such as gdb.
 */
static struct error *remove_false_miss(const struct debuginfod_query *query)
{
	AUTO(directory_free) struct directory directory = { 0 };
	AUTO(text_free) struct text path = { 0 };
	struct stat status;

	put_client_cache(&path);
	text_printf(&path, "/%s/", build_id_hex(query->id).text);
	TRY(error_tolerate(directory_list(NULL, text_string(&path), &directory)));

	size_t length = path.size;

	vec_for_each(entry, &directory.entries) {
		path.size = length;
		text_puts(&path, entry->name);
		if (is_cached_as(query, entry->name) && lstat(text_string(&path), &status) == 0 &&
		    !status.st_size)
			unlink(text_string(&path));
	}
	return text_error(&path);
}

/* Runs one query, and returns a descriptor or a negative errno, as the client does. */
static int ask(const struct debuginfod_library *library, const struct debuginfod_query *query,
	       struct debuginfod_download *download, char **path)
{
	const struct build_id *id = query->id;
	debuginfod_client *client = library->begin();
	int result;

	if (!client)
		return -ENOMEM;
	library->set_user_data(client, download);
	library->set_progressfn(client, on_progress);
	if (query->artifact == DEBUGINFOD_PROGRAM)
		result = library->find_executable(client, id->bytes, id->size, path);
	else if (query->artifact == DEBUGINFOD_DEBUG_FILE)
		result = library->find_debuginfo(client, id->bytes, id->size, path);
	else
		result =
			library->find_source(client, id->bytes, id->size, query->source_path, path);
	library->end(client);
	if (download->received > 0)
		notify_progress(download->notifier, download->activity, 1, 1);
	return result < 0 && download->is_cancelled ? -ETIME : result;
}

static struct error *download_file(struct catalog *catalog, const struct debuginfod_query *query,
				   char **path)
{
	const char *urls = catalog->options.debuginfod,
		   *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	struct debuginfod_download download = {
		.notifier = catalog->notifier,
		.activity = activities[query->artifact],
		.patience = timeout ? strtol(timeout, NULL, 10) : PATIENCE_SECONDS,
		.last_movement_ms = clock_now_ms(CLOCK_MONOTONIC),
	};
	struct debuginfod_library library;

	if (!streq(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "", urls))
		return error_new(ERROR_UNSUPPORTED, "%s: the client asks only the servers in $%s",
				 urls, DEBUGINFOD_URLS_ENV_VAR);
	if (!load_library(&library))
		return error_new(ERROR_UNSUPPORTED, "%s is not installed", DEBUGINFOD_SONAME);

	/* Exit waits for the download, since only the client can remove its temporary file. */
	notifier_hold_exit(catalog->notifier);

	int fd = notifier_exit_is_waiting(catalog->notifier)
			 ? -EINTR
			 : ask(&library, query, &download, path);
	struct error *error = download.is_cancelled && fd < 0 ? remove_false_miss(query) : NULL;

	notifier_release_exit(catalog->notifier);
	TRY(error);
	if (fd < 0)
		return error_system(-fd, "%s", urls);
	close(fd);
	return NULL;
}

/* What a run has learnt of the servers in one list of URLs. */
struct debuginfod_servers {
	/* One download at a time: there is one progress bar, and one time-out to wait for. */
	pthread_mutex_t lock;
	bool are_silent;
};

/* The outcome of one query: the file's path in the client's cache, or the failure. */
struct debuginfod_answer {
	char *path;
	struct error *failure;
};

struct debuginfod_request {
	struct catalog *catalog;
	const struct debuginfod_query *query;
	struct debuginfod_servers *servers;
};

/* Once the servers have timed out, later queries fail with the same error without waiting. */
static struct error *load_answer(void *value, const void *context)
{
	const struct debuginfod_request *request = context;
	struct debuginfod_servers *servers = request->servers;
	struct debuginfod_answer *answer = value;

	LOCK(&servers->lock);
	struct error *error =
		servers->are_silent
			? error_system(ETIME, "%s", request->catalog->options.debuginfod)
			: download_file(request->catalog, request->query, &answer->path);

	if (!error || error_shortage(error))
		return error;
	servers->are_silent = servers->are_silent || error->errnum == ETIME;
	answer->failure = error;
	return NULL;
}

static void free_answer(void *value)
{
	struct debuginfod_answer *answer = value;

	free(answer->path);
	error_free(answer->failure);
}

static struct error *get_answer(struct catalog *catalog, const struct debuginfod_query *query,
				const struct debuginfod_answer **answer)
{
	static const struct store_kind servers_kind = { sizeof(struct debuginfod_servers),
							.is_never_dropped = true };
	static const struct store_kind answer_kind = { sizeof(**answer), load_answer, free_answer };
	struct debuginfod_request request = { catalog, query };
	struct store_key key = { &servers_kind };

	store_key_add_string(&key, catalog->options.debuginfod);
	TRY(store_get(&catalog->lease, &key, NULL, &request.servers));

	key = (struct store_key){ &answer_kind, { request.servers } };
	store_key_add_number(&key, query->artifact);
	store_key_add(&key, query->id->bytes, query->id->size);
	store_key_add_string(&key, query->source_path);
	return store_get(&catalog->lease, &key, &request, answer);
}

bool debuginfod_is_enabled(const struct catalog *catalog)
{
	return catalog->options.debuginfod && *catalog->options.debuginfod;
}

struct error *debuginfod_fetch(struct catalog *catalog, const struct debuginfod_query *query,
			       struct file *file)
{
	const struct debuginfod_answer *answer;

	*file = (struct file){ 0 };
	if (!debuginfod_is_enabled(catalog) || !query->id->size)
		return error_system(ENOENT, "debuginfod");

	LOCK(&catalog->debuginfod.lock);
	if (catalog->debuginfod.is_given_up)
		return error_new(ERROR_UNSUPPORTED, "not asked again after its failure");
	TRY(get_answer(catalog, query, &answer));

	const struct error *error = answer->failure;

	if (!error)
		return file_open(NULL, answer->path, file);
	catalog->debuginfod.is_given_up =
		error->errnum == ETIME || error->code == ERROR_UNSUPPORTED;
	if (!error_is_missing_file(error) &&
	    (catalog->debuginfod.is_given_up || !catalog->debuginfod.has_warned)) {
		catalog->debuginfod.has_warned = true;
		notify(catalog->notifier, NOTICE_WARNING, "debuginfod failed: %s", error->message);
	}
	return error_copy(error);
}

struct error *debuginfod_fetch_source(struct object *object, const char *path, struct file *file)
{
	struct debuginfod_query query = { DEBUGINFOD_SOURCE, identity_trusted_id(&object->identity),
					  path };

	*file = (struct file){ 0 };
	if (*path != '/')
		return error_system(ENOENT, "%s", path);
	if (object->own_ops == &file_object_ops)
		TRY(file_object_build_id(object, &query.id));
	return debuginfod_fetch(object->system->catalog, &query, file);
}
