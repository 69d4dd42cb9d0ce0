/* What fields.c refers to in another unit. */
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

struct item shared_item;
struct item *volatile found = &shared_item;

__attribute__((noinline, used)) void keep(void *pointer)
{
	__asm__ volatile("" : : "r"(pointer) : "memory");
}

__attribute__((noinline, used)) struct item *find_item(int key)
{
	return found + key;
}
