// Accesses to Rust's types, with comments as in fields.c.
use std::hint::black_box;

pub struct Item {
    pub id: u32,
    pub weight: u64,
    pub next: Option<Box<Item>>,
}

pub enum Shape {
    Circle { radius: u64 },
    Pair { small: u8, item: Box<Item>, extra: u16 },
}

// is: struct fields::Item.weight
#[no_mangle]
#[inline(never)]
pub fn through_reference(item: &Item) -> u64 {
    item.weight
}

// is: struct fields::Item.next.Some.__0, struct fields::Item.id
#[no_mangle]
#[inline(never)]
pub fn through_option(item: &Item) -> u32 {
    match &item.next {
        Some(next) => next.id,
        None => 7,
    }
}

// is: struct fields::Item.id
#[no_mangle]
#[inline(never)]
pub fn in_slice(items: &[Item], index: usize) -> u32 {
    items[index].id
}

// is: struct fields::Shape.<discriminant>, struct fields::Shape.Pair.extra
#[no_mangle]
#[inline(never)]
pub fn of_variant(shape: &Shape) -> u16 {
    match shape {
        Shape::Pair { extra, .. } => *extra,
        Shape::Circle { .. } => 3,
    }
}

fn main() {
    let item = Item { id: 1, weight: 2, next: None };
    black_box(through_reference(black_box(&item)));
    black_box(through_option(black_box(&item)));
    black_box(in_slice(black_box(&[item]), black_box(0)));
    black_box(of_variant(black_box(&Shape::Circle { radius: 1 })));
}
