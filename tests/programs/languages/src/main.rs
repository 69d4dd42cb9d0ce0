// Spends its time in inner(), called by middle(), called by outer(), like the programs beside it.
#[inline(never)]
fn inner(mut value: u32) -> u32 {
    for i in 0..100_000 {
        value = value.wrapping_mul(31) ^ i;
    }
    value
}

#[inline(always)]
fn middle(value: u32) -> u32 {
    inner(value).wrapping_add(1)
}

#[inline(never)]
fn outer() -> u32 {
    let mut value = std::process::id();
    for _ in 0..2500 {
        value = middle(value);
    }
    value
}

fn main() {
    println!("{}", outer());
}
