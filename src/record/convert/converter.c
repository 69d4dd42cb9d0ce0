#include "record/convert/converter.h"

#include <inttypes.h>

#include "recording/unwound_sample.h"
#include "resolve/unwind/unwind.h"

void conversion_totals_add(struct conversion_totals *sum, struct conversion_totals more)
{
	sum->unwound += more.unwound;
	sum->lacked_files += more.lacked_files;
	sum->lacked_time += more.lacked_time;
}

static void report_kept(uint64_t count, struct conversion_totals totals,
			const struct notifier *notifier, const char *name, const char *cause)
{
	double percent =
		percent_of(count, totals.unwound + totals.lacked_files + totals.lacked_time);

	if (count)
		notify(notifier, percent >= 5 ? NOTICE_NOTE : NOTICE_DETAIL,
		       "%s: %" PRIu64 " samples (%.1f%%) keep their raw stacks, since %s", name,
		       count, percent, cause);
}

void conversion_totals_report(struct conversion_totals totals, const struct notifier *notifier,
			      const char *name)
{
	report_kept(totals.lacked_files, totals, notifier, name,
		    "some of their unwind data is missing and may turn up");
	report_kept(totals.lacked_time, totals, notifier, name,
		    "they could not be unwound in time; `perfsym inject --convert-callchain` "
		    "shrinks them");
}

struct error *converter_init(struct converter *converter, struct machine *machine, enum arch arch)
{
	*converter = (struct converter){ machine };
	return unwinder_create(arch, &converter->unwinder);
}

void converter_free(struct converter *converter)
{
	unwinder_destroy(TAKE(converter->unwinder));
}

/* Whether the stack ended as one does that was unwound by the rules of another build. */
static bool may_have_strayed(const struct unwound_stack *stack)
{
	return stack_was_cut(stack->end) && stack->end != STACK_COPY_RAN_OUT;
}

static struct error *awaits_rule(const struct thread_context *context, struct runtime_addr address,
				 uint64_t time, bool needs_proof, bool *awaits)
{
	struct mapped_address location;
	const struct unwind_rule *rule;
	struct place place;

	*awaits = false;
	TRY(thread_context_locate(context, MODE_USER, address, &location));
	if (!location.object || !location.is_code)
		return NULL;
	place.offset = location.offset;
	TRY(object_version(location.object, place.offset, time, &place.version));
	TRY(object_unwind_rule_at(location.object, place, &rule));
	*awaits = needs_proof && object_has_doubtful_source_for(location.object, NEED_UNWIND);
	return rule || *awaits ? NULL : object_awaits_unwind_rule(location.object, place, awaits);
}

/* A stack is final unless a frame may yet get the rule that it lacked, or a better one. */
static struct error *is_final(const struct thread_context *context, const struct sample *sample,
			      const struct unwound_stack *stack, bool *answer)
{
	bool needs_proof = may_have_strayed(stack), awaits = false;

	for (size_t i = 0; (stack->lacked_rule || needs_proof) && i < stack->count && !awaits; i++)
		TRY(awaits_rule(context, stack->addresses[i], sample->time, needs_proof, &awaits));
	*answer = !awaits;
	return NULL;
}

static struct error *try_to_convert(struct converter *converter, const struct record *record,
				    const struct sample *sample, struct text *out, bool *is_done)
{
	struct thread_context *context;
	struct unwound_stack stack;

	TRY(machine_context(converter->machine, sample->pid, sample->tid, &context));
	TRY(unwinder_run(converter->unwinder, context, sample, SIZE_MAX, &stack));
	TRY(is_final(context, sample, &stack, is_done));
	*is_done = *is_done &&
		   sample_put_unwound(out, record, sample,
				      &(struct unwound_chain){ stack.addresses, stack.count,
							       (uint8_t)stack.end });
	if (*is_done)
		converter->totals.unwound++;
	else
		converter->totals.lacked_files++;
	return NULL;
}

static struct error *take_sample(struct converter *converter, const struct record *record,
				 struct text *out)
{
	struct sample sample;
	bool is_done = false;

	if (sample_decode(record, &sample) && sample_needs_unwinding(record, &sample)) {
		/* A sample that comes late would meet the maps of a later moment. */
		if (record->time < converter->side_band_time)
			converter->totals.lacked_time++;
		else
			TRY(try_to_convert(converter, record, &sample, out, &is_done));
	}
	if (!is_done)
		record_put_trimmed(out, record);
	return text_error(out);
}

struct error *converter_take(struct converter *converter, const struct record *record,
			     struct text *out)
{
	if (record->type == RECORD_SAMPLE)
		return take_sample(converter, record, out);
	converter->side_band_time = MAX(converter->side_band_time, record->time);
	TRY(machine_apply(converter->machine, record));
	while (machine_take_forgotten(converter->machine))
		continue;
	return NULL;
}
