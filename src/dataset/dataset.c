#include "dataset/dataset.h"

#include <inttypes.h>

#include "dataset/shipment.h"

struct dataset_export {
	struct input_handler handler;
	struct profile_visitor visitor;
	const struct dataset_request *request;
	VEC(struct shipment *) shipments; /* by recording, from its reading until its turn */

	size_t counts[PART_CONFLICTS + 1]; /* of the recordings with samples, by their standing */
	size_t incomplete_count;
	uint64_t samples_added;
};

static struct error *fill(struct input_handler *handler, size_t recording,
			  const struct input *input, struct session_options options)
{
	struct dataset_export *export = container_of(handler, struct dataset_export, handler);
	const struct dataset_request *request = export->request;
	struct shipment **shipment = &export->shipments.items[recording];

	TRY(shipment_create(request->root, &request->files[recording], request->labels, shipment));
	return shipment_fill(*shipment, input, options);
}

static struct error *publish(struct profile_visitor *visitor, size_t recording,
			     const struct profile *profile UNUSED)
{
	struct dataset_export *export = container_of(visitor, struct dataset_export, visitor);
	AUTO(shipment_destroyp)
	struct shipment *shipment = TAKE(export->shipments.items[recording]);
	const struct notifier *notifier = export->request->session.notifier;
	const char *path = export->request->paths->list.items[recording], *conflict;
	enum part_standing standing;

	/* Its whole form would be another recording, and its samples would then count twice. */
	if (shipment_is_incomplete(shipment)) {
		export->incomplete_count++;
		notify(notifier, NOTICE_WARNING,
		       "%s: not added, since it is unfinished or damaged; if there will be no more of "
		       "it, export what `perfsym inject` makes of it",
		       path);
		return NULL;
	}
	if (!shipment_samples(shipment)) {
		if (export->shipments.count > 1)
			notify(notifier, NOTICE_WARNING,
			       "%s: it has no samples, or none pass the filters", path);
		return NULL;
	}
	TRY(shipment_publish(shipment, &standing, &conflict));
	export->counts[standing]++;
	if (standing == PART_IS_NEW)
		export->samples_added += shipment_samples(shipment);
	if (standing == PART_CONFLICTS)
		notify(notifier, NOTICE_WARNING,
		       "%s: not added; to export it anew, first remove %s/samples/*/*/%s", path,
		       export->request->root, path_base_name(conflict));
	return NULL;
}

static const char *ending_for(uint64_t count)
{
	return count == 1 ? "" : "s";
}

static struct error *sum_up(const struct dataset_export *export)
{
	const struct notifier *notifier = export->request->session.notifier;
	const char *root = export->request->root;
	size_t added = export->counts[PART_IS_NEW], there = export->counts[PART_IS_THERE],
	       conflicts = export->counts[PART_CONFLICTS];

	if (added)
		notify(notifier, NOTICE_NOTE,
		       "added %zu recording%s with %" PRIu64 " sample%s to %s", added,
		       ending_for(added), export->samples_added, ending_for(export->samples_added),
		       root);
	if (there)
		notify(notifier, NOTICE_NOTE, "%s has %zu recording%s already", root, there,
		       ending_for(there));
	if (conflicts)
		return error_new(
			ERROR_BAD_INPUT,
			"%s has %zu recording%s already with other labels, filters or names", root,
			conflicts, ending_for(conflicts));
	if (export->incomplete_count)
		return error_new(ERROR_BAD_INPUT, "left out %zu unfinished or damaged recording%s",
				 export->incomplete_count, ending_for(export->incomplete_count));
	if (!added && !there)
		return error_new(ERROR_NOT_FOUND, "there are no samples, or none pass the filters");
	return NULL;
}

static void export_free(struct dataset_export *export)
{
	vec_for_each(shipment, &export->shipments)
		shipment_destroy(*shipment);
	vec_free(&export->shipments);
}

struct error *dataset_add(const struct dataset_request *request)
{
	AUTO(export_free) struct dataset_export export = { { fill }, { publish }, request };
	struct input_plan plan = { request->session, .handler = &export.handler };

	/* No column tells apart two addresses of one line, or two that lie in no function. */
	plan.session.resolve.merges_addresses = plan.session.resolve.merges_unknown = true;
	plan.session.selection.is_exclusive = true;
	TRY(vec_resize(&export.shipments, request->paths->list.count));
	TRY(make_output_directories(request->root, &request->files[0]));
	TRY(input_set_read(request->inputs, &plan, &export.visitor));
	return sum_up(&export);
}
