#include "object/debuginfod.h"

#include <dlfcn.h>
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <unistd.h>

#include "base/clock.h"
#include "object/user/file_object.h"

/* How long a download may stand still, unless $DEBUGINFOD_TIMEOUT says otherwise. */
#define PATIENCE_SECONDS 20

struct library {
	typeof(debuginfod_begin) *begin;
	typeof(debuginfod_end) *end;
	typeof(debuginfod_set_progressfn) *set_progressfn;
	typeof(debuginfod_set_user_data) *set_user_data;
	typeof(debuginfod_get_user_data) *get_user_data;
	typeof(debuginfod_find_executable) *find_executable;
	typeof(debuginfod_find_debuginfo) *find_debuginfo;
	typeof(debuginfod_find_source) *find_source;
};

struct download {
	const struct notifier *notifier;
	const char *activity;
	long patience;
	long received, last_movement;
	bool has_stalled;
};

static const char *const activities[] = {
	[DEBUGINFOD_PROGRAM] = "downloading a program",
	[DEBUGINFOD_DEBUG_FILE] = "downloading a debug file",
	[DEBUGINFOD_SOURCE] = "downloading source",
};

#define BIND(library, handle, name) ((library)->name = dlsym(handle, "debuginfod_" #name))

static bool load_library(struct library *library)
{
	/* It is never unloaded: curl's threads and handlers may outlive a client. */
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

static long seconds_now(void)
{
	return (long)(clock_now(CLOCK_MONOTONIC) / NS_PER_SECOND);
}

/* The client calls this at least once a second. Returning 1 cancels the download. */
static int on_progress(debuginfod_client *client, long received, long total)
{
	struct library library; /* even the way to our own data is one of its functions */

	if (!load_library(&library))
		return 1;

	struct download *download = library.get_user_data(client);
	long now = seconds_now();

	if (received != download->received) {
		download->received = received;
		download->last_movement = now;
	}
	if (received > 0 && received != total)
		notify_progress(download->notifier, download->activity, (uint64_t)received,
				(uint64_t)MAX(total, 0));
	download->has_stalled =
		download->patience > 0 && now - download->last_movement > download->patience;
	return download->has_stalled;
}

/* Returns a descriptor or a negative errno, as the client does. */
static int ask(const struct library *library, const struct debuginfod_query *query,
	       struct download *download, char **path)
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
	return result < 0 && download->has_stalled ? -ETIME : result;
}

static struct error *download_file(struct catalog *catalog, const struct debuginfod_query *query,
				   char **path)
{
	const char *urls = catalog->options.debuginfod,
		   *timeout = getenv(DEBUGINFOD_TIMEOUT_ENV_VAR);
	struct download download = {
		.notifier = catalog->notifier,
		.activity = activities[query->artifact],
		.patience = timeout ? strtol(timeout, NULL, 10) : PATIENCE_SECONDS,
		.last_movement = seconds_now(),
	};
	struct library library;

	if (!streq(getenv(DEBUGINFOD_URLS_ENV_VAR) ?: "", urls))
		return error_new(ERROR_UNSUPPORTED, "%s: the client asks only the servers in $%s",
				 urls, DEBUGINFOD_URLS_ENV_VAR);
	if (!load_library(&library))
		return error_new(ERROR_UNSUPPORTED, "%s is not installed", DEBUGINFOD_SONAME);

	int fd = ask(&library, query, &download, path);

	if (fd < 0)
		return error_system(-fd, "%s", urls);
	close(fd);
	return NULL;
}

bool debuginfod_is_enabled(const struct catalog *catalog)
{
	return catalog->options.debuginfod && *catalog->options.debuginfod;
}

struct error *debuginfod_fetch(struct catalog *catalog, const struct debuginfod_query *query,
			       struct file *file)
{
	AUTO_FREE char *path = NULL;

	*file = (struct file){ 0 };
	if (!debuginfod_is_enabled(catalog) || !query->id->size)
		return error_system(ENOENT, "debuginfod");

	/* One at a time: there is one progress bar, and one time-out is enough to wait for. */
	LOCK(&catalog->debuginfod.lock);
	if (catalog->debuginfod.is_given_up)
		return error_new(ERROR_UNSUPPORTED, "not asked again after its failure");

	struct error *error = download_file(catalog, query, &path);

	if (!error)
		return file_open(NULL, path, file);
	catalog->debuginfod.is_given_up =
		error->errnum == ETIME || error->code == ERROR_UNSUPPORTED;
	if (!error_is_missing_file(error) &&
	    (catalog->debuginfod.is_given_up || !catalog->debuginfod.has_warned)) {
		catalog->debuginfod.has_warned = true;
		notify(catalog->notifier, NOTICE_WARNING, "debuginfod failed: %s", error->message);
	}
	return error;
}

struct error *debuginfod_fetch_source(struct object *object, const char *path, struct file *file)
{
	struct debuginfod_query query = { DEBUGINFOD_SOURCE, identity_trusted_id(&object->identity),
					  path };

	*file = (struct file){ 0 };
	if (*path != '/')
		return error_system(ENOENT, "%s", path);
	if (object->ops == &file_object_ops)
		TRY(file_object_build_id(object, &query.id));
	return debuginfod_fetch(object->system->catalog, &query, file);
}
