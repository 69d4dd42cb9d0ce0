/*
 * Accesses whose fields are known by construction. After "is:", a comment lists exactly the fields
 * that the next function touches. After "may:", it lists the only ones that may be claimed for it.
 */
#include <stdint.h>
#include <stdlib.h>

#define KEPT __attribute__((noinline, used))

struct link {
	struct link *next, *previous;
};

struct item {
	long pad[5];
	long weight;
	struct item *next;
	struct link siblings;
	struct owner *owner;
	int scores[8];
	int ranks[8];
};

struct owner {
	int id;
	short level;
	char initial;
	struct item *first;
	struct item *(*choose)(int);
};

typedef struct {
	long x, y, z;
} point;

struct value {
	int kind;
	union {
		long whole;
		double real;
		short half;
	} as;
	union {
		struct item *item;
		struct owner *owner;
	};
};

struct flags {
	long before;
	unsigned low : 3, middle : 5;
	unsigned high : 8;
};

struct packet {
	long length;
	short payload[];
};

struct left {
	long a, b;
};

struct right {
	long c, d, e;
};

struct owner boss;
struct item table[16];
extern struct item shared_item;
volatile long sink;

void keep(void *pointer);
struct item *find_item(int key);

/* is: struct item.weight */
KEPT long through_parameter(struct item *item)
{
	return item->weight;
}

/* is: struct item.next, struct item.owner, struct owner.level */
KEPT int through_loads(struct item *item)
{
	return item->next->owner->level;
}

/* is: struct item.siblings.previous */
KEPT void into_member(struct item *item, struct link *link)
{
	item->siblings.previous = link;
}

/* is: struct item.weight, struct item.next */
KEPT long in_loop(struct item *item)
{
	long sum = 0;

	while (item) {
		sum += item->weight;
		item = item->next;
	}
	return sum;
}

/* is: struct item.weight */
KEPT long after_call(int key)
{
	return find_item(key)->weight;
}

/* is: struct owner.choose, struct item.weight */
KEPT long after_indirect_call(struct owner *owner)
{
	return owner->choose(1)->weight;
}

/* More pointers live across the call than registers survive it. */
/* is: struct item.next, struct item.weight */
KEPT long after_spills(struct item *item)
{
	struct item *a = item->next, *b = a->next, *c = b->next, *d = c->next, *e = d->next;
	struct item *f = e->next, *g = f->next, *h = g->next, *i = h->next, *j = i->next;
	struct item *k = j->next, *l = k->next;
	long sum;

	keep(NULL);
	sum = a->weight * b->weight * c->weight * d->weight;
	sum *= e->weight * f->weight * g->weight * h->weight;
	sum *= i->weight * j->weight * k->weight * l->weight;
	return sum;
}

/* is: struct item.owner, struct owner.id */
KEPT long through_void(struct item *item)
{
	void *untyped = item->owner;

	keep(NULL);
	return ((struct owner *)untyped)->id;
}

/* is: struct owner.level */
KEPT int of_global(void)
{
	keep(&boss);
	return boss.level;
}

/* is: struct item.weight */
KEPT long of_other_unit(void)
{
	keep(NULL);
	return shared_item.weight;
}

/* is: point.y */
KEPT long of_static(void)
{
	static point origin;

	keep(&origin);
	return origin.y;
}

/* is: point.z, point.y */
KEPT long of_local(long x)
{
	point here;

	keep(&here);
	here.z = x;
	keep(&here);
	return here.y;
}

/* may: point.z */
KEPT long of_aligned_local(void)
{
	point aligned __attribute__((aligned(128)));

	keep(&aligned);
	return aligned.z;
}

/* is: struct item.weight */
KEPT long in_global_array(int index)
{
	keep(table);
	return table[index].weight;
}

/* is: point.y */
KEPT long in_array(point *points, long index)
{
	return points[index].y;
}

/* is: struct item.ranks[] */
KEPT int in_member_array(struct item *item, long index)
{
	return item->ranks[index];
}

/* is: struct item.scores[3] */
KEPT int at_fixed_index(struct item *item)
{
	return item->scores[3];
}

/* may: struct item.ranks[] */
KEPT int before_index(struct item *item, long index)
{
	return item->ranks[index - 1];
}

/* is: struct packet.payload[] */
KEPT short in_flexible_array(struct packet *packet, long index)
{
	return packet->payload[index];
}

/* is: point.z */
KEPT void along_array(point *points, const point *end)
{
	for (; points != end; points++)
		sink = points->z;
}

/* is: struct value.as.{whole|real} */
KEPT long of_union(struct value *value)
{
	return value->as.whole;
}

/* is: struct value.as.half */
KEPT short of_narrow_member(struct value *value)
{
	return value->as.half;
}

/* may: struct value.item|owner, struct item.weight */
KEPT long through_union(struct value *value)
{
	return value->item->weight;
}

/* may: struct flags.high, struct flags.low|middle|high */
KEPT int of_bit_field(struct flags *flags)
{
	return flags->high;
}

/* may: struct flags.middle, struct flags.low|middle, struct flags.low|middle|high */
KEPT void to_bit_field(struct flags *flags)
{
	flags->middle = 31;
}

/* is: struct item.weight, struct item.scores[1], struct item.scores[5], struct item.pad[1], struct
 * item.pad[3], struct item.ranks[2] */
KEPT long in_switch(struct item *item, int choice)
{
	switch (choice) {
	case 0:
		return item->weight;
	case 1:
		return item->scores[1];
	case 2:
		return 3L * item->scores[5];
	case 3:
		return 5 * item->pad[1];
	case 4:
		return 7 * item->pad[3];
	case 5:
		return 9L * item->ranks[2];
	default:
		return 0;
	}
}

/* may: */
KEPT long where_paths_disagree(struct left *left, struct right *right, int choice)
{
	void *either = right;

	if (choice) {
		keep(NULL);
		either = left;
	}
	keep(either);
	keep(either);
	keep(either);
	return ((long *)either)[1];
}

/* may: */
KEPT int in_either_array(struct item *item, long index, int choice)
{
	int *either = choice ? item->scores : item->ranks;

	keep(NULL);
	return either[index];
}

/* may: */
KEPT long past_header(struct left *header)
{
	return ((struct right *)(header + 1))->d;
}

struct header {
	unsigned char magic[16];
	long length;
};

/* is: struct header.length */
KEPT int at_stored_distance(struct header *header)
{
	return *(int *)((char *)header + header->length);
}

/* may: */
KEPT long of_container(struct link *link)
{
	return *(long *)((char *)link - 16);
}

/* may: */
KEPT long of_fresh_memory(void)
{
	long *words = calloc(4, sizeof(*words));

	keep(words);
	return words[2];
}

int main(void)
{
	return 0;
}
