// Accesses to classes, with comments as in fields.c. With -DOTHER_UNIT it has only Remote's vtable.
#define KEPT __attribute__((noinline, used))

namespace store
{

struct Counted {
	long references;
};

struct Empty {
};

struct Named : Empty {
	const char *name;
	int length;
};

class Item : public Counted, public Named
{
      public:
	struct Price {
		long cents;
	};

	long weight;
	Price *price;
	static long count;

	long weigh() const;
};

// Compilers describe this only where its vtable is.
struct Remote {
	virtual ~Remote();
	long distance;
};

template <typename T> struct Box {
	T *content;
	T *get() const
	{
		return content;
	}
};

} // namespace store

using store::Item;

#ifdef OTHER_UNIT

store::Remote::~Remote() = default;
__attribute__((used)) store::Remote remote;

#else

// is: class store::Item.weight
KEPT long Item::weigh() const
{
	return weight;
}

// is: class store::Item.references
KEPT long of_first_base(Item *item)
{
	return item->references;
}

// is: class store::Item.length
KEPT int of_second_base(Item &item)
{
	return item.length;
}

// is: class store::Item.price, struct store::Item::Price.cents
KEPT long of_nested_class(Item *item)
{
	return item->price->cents;
}

// is: struct store::Remote.distance
KEPT long of_remote_class(store::Remote *remote)
{
	return remote->distance;
}

// is: struct store::Named.length
KEPT long through_wrapper(store::Box<store::Named> box)
{
	return box.get()->length;
}

int main()
{
	return 0;
}

#endif
