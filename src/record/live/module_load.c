#include "record/live/module_load.h"

#include <stdio.h>

#include "capture/number_set.h"
#include "capture/settings.h"
#include "format/kernel/landmarks.h"
#include "object/kernel/module/kept.h"
#include "object/kernel/root.h"

/* Samples wait while code is copied, so the code of a larger module comes from its file. */
#define MAX_COPY_SIZE (4 * MIB)
/* sysfs remembers where init code was, but not how large. */
#define USUAL_INIT_LIMIT (64 * KIB)

/* Leaves `number` alone if the file is unreadable. */
static void read_number(const struct module_load *load, const char *folder, const char *file,
			uint64_t *number)
{
	struct kernel_setting setting;

	if (kernel_setting_read(&setting, NULL, "/sys/module/%s/%s%s", load->name, folder, file))
		slice_to_number(slice_of(setting.text), number);
}

struct error *module_load_read(const struct listed_module *listed, struct module_load *load)
{
	*load = (struct module_load){ .core = { .start = listed->start, .size = listed->size } };
	snprintf(load->name, sizeof(load->name), "%s", listed->name);
	/* While a module starts, its listed size includes init code that lies elsewhere. */
	read_number(load, "", "coresize", &load->core.size);
	return root_module_build_id(NULL, load->name, &load->build_id);
}

static bool holds_code(const char *section)
{
	return strstr(section, "text") || strstr(section, "plt") ||
	       slice_is_among(slice_of(section), ".altinstr_replacement .altinstr_aux .fixup");
}

/* Code ends where data begins, which must stay out of the recording. */
static void end_before(struct runtime_addr start, uint64_t *size, uint64_t address)
{
	if (address > start.value)
		*size = MIN(*size, address - start.value);
}

struct error *module_load_find_code(struct module_load *load)
{
	AUTO(directory_free) struct directory sections = { 0 };
	struct mapping *init = &load->init;
	char path[sizeof("/sys/module//sections") + MODULE_NAME_SIZE];

	read_number(load, "sections/", MODULE_INIT_SECTION, &init->start.value);
	read_number(load, "", "initsize", &init->size);
	init->size = init->start.value ? init->size ?: USUAL_INIT_LIMIT : 0;
	end_before(init->start, &init->size, load->core.start.value);

	uint64_t size = load->core.size;
	bool knows_data = false;

	end_before(load->core.start, &size, init->start.value);
	snprintf(path, sizeof(path), "/sys/module/%s/sections", load->name);
	TRY(error_tolerate(directory_list(NULL, path, &sections)));
	vec_for_each(section, &sections.entries) {
		uint64_t address = 0;

		if (!holds_code(section->name))
			read_number(load, "sections/", section->name, &address);
		end_before(load->core.start, &size, address);
		end_before(init->start, &init->size, address);
		knows_data |= address != 0;
	}
	load->code_size = knows_data ? size : 0;
	return NULL;
}

static bool has_state(const struct module_load *load, const char *states)
{
	struct build_id id = { 0 };
	struct kernel_setting state;

	error_free(root_module_build_id(NULL, load->name, &id));
	return !build_ids_differ(&id, &load->build_id) &&
	       kernel_setting_read(&state, NULL, "/sys/module/%s/initstate", load->name) &&
	       slice_is_among(slice_of(state.text), states);
}

bool module_load_is_starting(const struct module_load *load)
{
	return has_state(load, "coming");
}

bool module_load_is_out_of_tree(const struct module_load *load)
{
	struct kernel_setting taint;

	return kernel_setting_read(&taint, NULL, "/sys/module/%s/taint", load->name) &&
	       strchr(taint.text, 'O');
}

/* The copy ends early at a page of zeros, which is how kcore shows an allocation's guard page. */
static struct error *copy_pages(const struct kcore *kcore, struct runtime_addr start, uint64_t size,
				struct text *code)
{
	static const uint8_t zeros[KERNEL_PAGE_SIZE];

	code->size = 0;
	for (size_t done; size <= MAX_COPY_SIZE && code->size < size; code->size += done) {
		if (!text_reserve(code, sizeof(zeros)))
			return error_no_memory();

		char *page = code->data + code->size;

		TRY(kcore_read(kcore, RUNTIME_ADDR(start.value + code->size), page,
			       (size_t)MIN(sizeof(zeros), size - code->size), &done));
		if (memcmp(page, zeros, done) == 0)
			break;
	}
	return NULL;
}

struct error *module_load_copy_code(const struct module_load *load, const struct kcore *kcore,
				    struct text *code)
{
	TRY(copy_pages(kcore, load->core.start, load->code_size, code));
	if (!has_state(load, "coming live going"))
		code->size = 0;
	return NULL;
}

struct error *module_load_copy_init_code(const struct module_load *load, const struct kcore *kcore,
					 struct text *code)
{
	TRY(copy_pages(kcore, load->init.start, load->init.size, code));
	if (!module_load_is_starting(load))
		code->size = 0;
	return NULL;
}
