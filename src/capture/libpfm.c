#include "capture/libpfm.h"

#include <dlfcn.h>
#include <errno.h>
#include <perfmon/pfmlib_perf_event.h>

enum {
	/* The installed library may have more tables than the PFM_PMU_MAX of our header. */
	MOST_TABLES = 4096,
	LONGEST_EVENT = 512,
};

struct libpfm_calls {
	typeof(pfm_initialize) *initialize;
	typeof(pfm_strerror) *strerror;
	typeof(pfm_get_pmu_info) *get_pmu_info;
	typeof(pfm_find_event) *find_event;
	typeof(pfm_get_event_next) *get_event_next;
	typeof(pfm_get_event_info) *get_event_info;
	typeof(pfm_get_event_attr_info) *get_event_attr_info;
	typeof(pfm_get_os_event_encoding) *get_os_event_encoding;
};

#define BIND(calls, handle, name) ((calls)->name = dlsym(handle, "pfm_" #name))

static bool bind_calls(struct libpfm_calls *calls)
{
	void *handle = dlopen("libpfm.so.4", RTLD_LAZY | RTLD_LOCAL | RTLD_NODELETE);
	bool is_whole = handle && BIND(calls, handle, initialize) &&
			BIND(calls, handle, strerror) && BIND(calls, handle, get_pmu_info) &&
			BIND(calls, handle, find_event) && BIND(calls, handle, get_event_next) &&
			BIND(calls, handle, get_event_info) &&
			BIND(calls, handle, get_event_attr_info) &&
			BIND(calls, handle, get_os_event_encoding);

	if (handle)
		dlclose(handle);
	return is_whole;
}

/* The other tables repeat what the kernel names itself, and without its scales. */
static bool is_of_a_model(const pfm_pmu_info_t *info)
{
	return (info->type == PFM_PMU_TYPE_CORE && !streq(info->name, "ix86arch")) ||
	       (info->type == PFM_PMU_TYPE_UNCORE && !ends_with(info->name, "rapl"));
}

struct error *libpfm_load(struct libpfm *libpfm)
{
	AUTO_FREE struct libpfm_calls *calls = TRY_ALLOC(calloc(1, sizeof(*calls)));

	errno = 0;
	if (!bind_calls(calls))
		return error_if_starved();
	libpfm->calls = TAKE(calls);
	if (libpfm->calls->initialize() != PFM_SUCCESS)
		return error_if_starved();
	for (int id = 0; id < MOST_TABLES; id++) {
		pfm_pmu_info_t info = { .size = sizeof(info) };

		if (libpfm->calls->get_pmu_info((pfm_pmu_t)id, &info) == PFM_SUCCESS &&
		    info.is_present && is_of_a_model(&info))
			TRY(vec_push(&libpfm->tables,
				     (struct libpfm_table){ info.name, info.desc,
							    info.type == PFM_PMU_TYPE_CORE,
							    info.first_event }));
	}
	return NULL;
}

void libpfm_free(struct libpfm *libpfm)
{
	vec_free(&libpfm->tables);
	free(TAKE(libpfm->calls));
}

/* Without its table's name, an event would be sought in every table. */
static bool qualify(const struct libpfm_table *table, struct slice event,
		    char name[static LONGEST_EVENT])
{
	return !slice_find(event, ",") && snprintf(name, LONGEST_EVENT, "%s::%.*s", table->name,
						   SLICE_ARGS(event)) < LONGEST_EVENT;
}

struct error *libpfm_encode(const struct libpfm *libpfm, const struct libpfm_table *table,
			    const char *event, struct libpfm_encoding *encoding)
{
	struct perf_event_attr attr = { 0 };
	pfm_perf_encode_arg_t request = { .attr = &attr, .size = sizeof(request) };
	char name[LONGEST_EVENT];
	int status = PFM_ERR_NOTFOUND;

	errno = 0;
	if (qualify(table, slice_of(event), name))
		status = libpfm->calls->get_os_event_encoding(name, PFM_PLM0 | PFM_PLM3,
							      PFM_OS_PERF_EVENT, &request);
	TRY(status == PFM_ERR_NOMEM ? error_no_memory() : error_if_starved());
	if (status != PFM_SUCCESS)
		return error_new(status == PFM_ERR_NOTFOUND || status == PFM_ERR_ATTR
					 ? ERROR_NOT_FOUND
					 : ERROR_USAGE,
				 "%s", libpfm->calls->strerror(status));
	*encoding = (struct libpfm_encoding){ attr.type,    attr.config, attr.config1,
					      attr.config2, "",		 "" };
	if (table->is_of_core && attr.exclude_user)
		encoding->modes = attr.exclude_kernel ? "h" : "k";
	else if (table->is_of_core && attr.exclude_kernel)
		encoding->modes = "u";
	if (table->is_of_core && !attr.exclude_guest)
		encoding->machines = attr.exclude_host ? "G" : "GH";
	return NULL;
}

static bool get_event(const struct libpfm *libpfm, int index, pfm_event_info_t *event)
{
	*event = (pfm_event_info_t){ .size = sizeof(*event) };
	return index >= 0 &&
	       libpfm->calls->get_event_info(index, PFM_OS_PERF_EVENT, event) == PFM_SUCCESS;
}

static bool get_attribute(const struct libpfm *libpfm, const pfm_event_info_t *event, int index,
			  pfm_event_attr_info_t *attribute)
{
	*attribute = (pfm_event_attr_info_t){ .size = sizeof(*attribute) };
	return index < event->nattrs &&
	       libpfm->calls->get_event_attr_info(event->idx, index, PFM_OS_PERF_EVENT,
						  attribute) == PFM_SUCCESS;
}

bool libpfm_has_attribute(const struct libpfm *libpfm, const struct libpfm_table *table,
			  struct slice event, struct slice word)
{
	pfm_event_attr_info_t attribute;
	char name[LONGEST_EVENT];
	pfm_event_info_t info;

	if (!qualify(table, event, name) ||
	    !get_event(libpfm, libpfm->calls->find_event(name), &info))
		return false;
	for (int i = 0; get_attribute(libpfm, &info, i, &attribute); i++)
		if (attribute.ctrl == PFM_ATTR_CTRL_PMU && slice_is_caseless(word, attribute.name))
			return true;
	return false;
}

struct error *libpfm_list(const struct libpfm *libpfm, const struct libpfm_table *table,
			  size_t most, struct libpfm_events *events)
{
	pfm_event_attr_info_t mask;
	pfm_event_info_t event;

	errno = 0;
	for (int index = table->first_event;
	     events->list.count < most && get_event(libpfm, index, &event);
	     index = libpfm->calls->get_event_next(index)) {
		size_t first = events->list.count;

		for (int i = 0;
		     events->list.count < most && get_attribute(libpfm, &event, i, &mask); i++)
			if (mask.type == PFM_ATTR_UMASK)
				TRY(vec_push(&events->list,
					     (struct libpfm_event){ event.name, event.desc,
								    mask.name, mask.desc }));
		if (events->list.count == first)
			TRY(vec_push(&events->list,
				     (struct libpfm_event){ event.name, event.desc }));
	}
	return error_if_starved();
}
