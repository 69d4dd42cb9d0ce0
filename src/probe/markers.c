#include "probe/markers.h"

#include "base/limits.h"
#include "base/suggest.h"
#include "format/elf/sdt.h"

enum {
	MOST_MARKERS_SHOWN = 12
};

/* DTrace writes a marker's __ as a dash. */
static bool is_marker_called(const char *name, const char *typed)
{
	for (; *typed; typed++) {
		if (*typed == '-' && starts_with(name, "__"))
			name += 2;
		else if (*typed != *name++)
			return false;
	}
	return !*name;
}

/* Returns false if no bytes of the file are loaded at the address with these rights. */
static bool offset_of(const struct elf_file *elf, struct link_addr address, uint32_t rights,
		      struct file_offset *offset)
{
	vec_for_each(header, &elf->segments) {
		struct segment segment = { FILE_OFFSET(header->p_offset),
					   LINK_ADDR(header->p_vaddr), header->p_filesz };

		*offset = link_to_offset(&segment, address);
		if (header->p_type == PT_LOAD && header->p_flags & rights &&
		    segment_has_address(&segment, address))
			return true;
	}
	return false;
}

static struct error *add_site(const struct user_code *code, const struct sdt_marker *marker,
			      struct probe *probe)
{
	struct file_offset offset, semaphore = { 0 };

	if (!offset_of(code->elf, marker->address, PF_X, &offset))
		return error_new(ERROR_BAD_INPUT, "the marker's note points outside the code");
	TRY(user_code_check_nop(code, offset));
	if (marker->semaphore.value &&
	    (!offset_of(code->elf, marker->semaphore, PF_W, &semaphore) ||
	     semaphore.value > UINT32_MAX))
		return error_new(ERROR_UNSUPPORTED,
				 "the marker's semaphore is not in the file's data, so the kernel "
				 "cannot raise it");
	vec_for_each(site, &probe->sites)
		if (site->offset == offset.value)
			return NULL;
	if (probe->sites.count == LIMIT_PROBE_SITES)
		return error_new(ERROR_LIMIT, "it is in more places than the limit of %d",
				 LIMIT_PROBE_SITES);
	return vec_push(&probe->sites, (struct probe_site){ NULL, offset.value, semaphore.value });
}

struct error *markers_add_sites(const struct user_code *code, const struct probe_location *location,
				struct probe *probe)
{
	AUTO(vec_free) struct sdt_markers markers = { 0 };
	const char *provider = NULL;

	TRY(sdt_markers_read(code->elf, &markers));
	vec_for_each(marker, &markers.list) {
		if (!is_marker_called(marker->name, location->name.typed) ||
		    (location->scope.size && !slice_is(location->scope, marker->provider)))
			continue;
		if (provider && !streq(provider, marker->provider))
			return error_new(ERROR_USAGE, "it could be %s:%s or %s:%s", provider,
					 marker->name, marker->provider, marker->name);
		provider = marker->provider;
		TRY(add_site(code, marker, probe));
	}
	return NULL;
}

struct error *markers_explain_none(const struct user_code *code,
				   const struct probe_location *location)
{
	struct suggestion suggestion = suggestion_for(slice_of(location->name.typed));
	AUTO(vec_free) struct sdt_markers markers = { 0 };
	AUTO(text_free) struct text names = { 0 };
	const struct sdt_marker *nearest = NULL;
	size_t shown = 0;

	TRY(sdt_markers_read(code->elf, &markers));
	if (!markers.list.count)
		return error_new(ERROR_NOT_FOUND, "%s has no SDT markers", code->object->name);
	vec_sort(&markers.list, sdt_marker_compare);
	vec_for_each(marker, &markers.list) {
		suggestion_consider(&suggestion, marker->name);
		nearest = suggestion.best == marker->name ? marker : nearest;
		if ((marker == markers.list.items || sdt_marker_compare(marker - 1, marker)) &&
		    shown++ < MOST_MARKERS_SHOWN)
			text_printf(&names, "%s%s:%s", shown > 1 ? ", " : "", marker->provider,
				    marker->name);
	}
	if (nearest)
		return error_new(ERROR_NOT_FOUND, "%s has no such marker; did you mean %s:%s?",
				 code->object->name, nearest->provider, nearest->name);
	TRY(text_error(&names));
	return error_new(ERROR_NOT_FOUND, "%s has no such marker, only %s%s", code->object->name,
			 text_string(&names),
			 shown > MOST_MARKERS_SHOWN ? " and more that `readelf -n` lists" : "");
}
