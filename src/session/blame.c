#include "session/blame.h"

static bool is_tracing(const struct function *function)
{
	return starts_with(function->name, "perf_trace_") ||
	       starts_with(function->name, "__traceiter_");
}

static bool is_scheduling(const struct function *function)
{
	static const char *const prefixes[] = {
		"schedule",	  "__schedule", "preempt_schedule",
		"try_to_wake_up", "wake_up",	"__wake_up",
		"swake_up",	  "ttwu_",	"pollwake",
	};

	return is_tracing(function) ||
	       starts_with_any(function->name, prefixes, ARRAY_SIZE(prefixes)) ||
	       ends_with(function->name, "wake_function");
}

static bool is_system_library(const struct object *object)
{
	static const char *const prefixes[] = {
		"libc.so",  "libc-", "libpthread", "libstdc++", "libc++",
		"ld-linux", "ld-2.", "ld-musl",	   "[vdso]",
	};

	return starts_with_any(object->short_name, prefixes, ARRAY_SIZE(prefixes));
}

static const struct stack_entry *blame_in_kernel(const struct resolved_sample *sample)
{
	for (const struct stack_entry *entry = sample->stack; entry < sample->stack + sample->depth;
	     entry++) {
		const struct function *function = entry->frame->function;

		if (function->mode == MODE_KERNEL && !function->is_inlined &&
		    !is_scheduling(function))
			return entry;
	}
	return sample->ip;
}

static const struct stack_entry *caller_of_leaf(const struct resolved_sample *sample)
{
	for (size_t i = 0; i + 1 < sample->depth; i++)
		if (!sample->stack[i].frame->function->is_inlined)
			return &sample->stack[i + 1];
	return NULL;
}

const struct stack_entry *blame_caller(const struct resolved_sample *sample)
{
	const struct stack_entry *in_library = NULL;

	if (sample->span && sample->span->kind == SPAN_CALL)
		return caller_of_leaf(sample);
	if (!sample->depth)
		return sample->ip;
	for (const struct stack_entry *entry = sample->stack; entry < sample->stack + sample->depth;
	     entry++) {
		const struct function *function = entry->frame->function;

		if (function->mode != MODE_USER || function->is_inlined || !function->object)
			continue;
		if (!is_system_library(function->object))
			return entry;
		in_library = in_library ?: entry;
	}
	return in_library ?: blame_in_kernel(sample);
}

static const char *const bound_names[] = { "__sched_text_start", "__sched_text_end",
					   "__lock_text_start", "__lock_text_end" };

static size_t bound_index(const char *name)
{
	size_t index = 0;

	while (index < ARRAY_SIZE(bound_names) && !streq(name, bound_names[index]))
		index++;
	return index;
}

bool symbol_bounds_lock_text(const char *name)
{
	return name[0] == '_' && bound_index(name) < ARRAY_SIZE(bound_names);
}

static struct error *note_bound(void *context, const struct symbol *symbol)
{
	if (symbol_bounds_lock_text(symbol->name))
		((struct lock_text *)context)->bounds[bound_index(symbol->name)] = symbol->offset;
	return NULL;
}

struct lock_text_load {
	struct lock_text *text;
	struct object *kernel;
};

static struct error *load_lock_text(void *context)
{
	const struct lock_text_load *load = context;

	return object_each_symbol(load->kernel, note_bound, load->text);
}

static bool is_lock_code(const struct lock_text *text, struct file_offset offset)
{
	for (size_t i = 0; i < ARRAY_SIZE(text->bounds); i += 2)
		if (offset.value >= text->bounds[i].value &&
		    offset.value < text->bounds[i + 1].value)
			return true;
	return false;
}

struct error *blame_lock_caller(struct lock_text *text, const struct resolved_sample *sample,
				const struct stack_entry **caller)
{
	bool is_past_tracepoint = false;

	*caller = NULL;
	for (size_t i = 0; i < sample->depth && !*caller; i++) {
		const struct stack_entry *entry = &sample->stack[i];
		const struct function *function = entry->frame->function;
		bool is_core = function->object && function->object->identity.kind == OBJECT_KERNEL;

		if (function->mode != MODE_KERNEL)
			break;
		if (function->is_inlined || is_tracing(function))
			continue;
		if (is_core)
			TRY(once_run(&text->once, load_lock_text,
				     &(struct lock_text_load){ text, function->object }));
		/* Without the bounds, any function of the core kernel might be the lock's own. */
		if (is_past_tracepoint && is_core && !text->bounds[1].value)
			break;
		if (is_past_tracepoint && !(is_core && is_lock_code(text, entry->place.offset)))
			*caller = entry;
		is_past_tracepoint = true;
	}
	return NULL;
}

void put_blamed_function(struct text *out, const struct stack_entry *entry, bool with_offset)
{
	const struct function *function = entry->frame->function;

	if (function->is_named || function->is_absent) {
		text_puts(out, function->name);
		if (with_offset && frame_has_symbol(entry->frame)) {
			text_puts(out, "+0x");
			text_put_hex(out, offset_in_function(entry->frame, entry->place), 0);
		}
		return;
	}
	text_puts(out, function_object_short_name(function));
	if (function->object) {
		text_puts(out, "+0x");
		text_put_hex(out,
			     function->symbol.size && !with_offset ? function->symbol.offset.value
								   : entry->place.offset.value,
			     0);
	}
}

struct waker waker_of(const struct span *span)
{
	if (!span || !span->end_context || !thread_state_is_wait(span->state))
		return (struct waker){ NULL, -1 };

	const char *interrupt = tracepoint_interrupt(record_payload(&span->end));
	const struct thread_name *thread = span->end_context->thread;

	return interrupt ? (struct waker){ interrupt, -1 }
			 : (struct waker){ thread->comm, thread->tid };
}

void put_waker(struct text *out, struct waker waker, bool with_tid)
{
	text_puts(out, waker.name);
	if (with_tid && waker.tid >= 0) {
		text_put_char(out, ':');
		text_put_signed(out, waker.tid, 0);
	}
}

const struct stack_entry *blame_waker(const struct resolved_sample *wake)
{
	return tracepoint_interrupt(wake->sample->raw) ? blame_in_kernel(wake) : blame_caller(wake);
}
