// Spends its time in iterators and closures. Usage: inlined [ROUNDS]
#[inline(never)]
fn shuffle(seed: u64) -> u64 {
    let mut items: Vec<u64> = (0..500).map(|i| (seed ^ i).wrapping_mul(0x9e3779b97f4a7c15)).collect();
    items.sort_unstable();
    items.iter().fold(0, |sum, item| sum ^ item.rotate_left(3))
}

fn main() {
    let rounds = std::env::args().nth(1).map_or(1, |word| word.parse().unwrap());
    std::hint::black_box((0..rounds).fold(1, |seed: u64, round: u64| shuffle(seed + round)));
}
