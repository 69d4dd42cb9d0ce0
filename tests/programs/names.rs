// Generics, traits, closures and calls into std, for a fraction of a second.
use std::collections::BTreeMap;

fn main() {
    for _ in 0..300 {
        let mut counts = BTreeMap::new();
        for i in 0..500u32 {
            *counts.entry(format!("{}", i * 7919 % 101)).or_insert(0) += 1;
        }
        let mut rows: Vec<_> = counts.into_iter().collect();
        rows.sort_by(|a, b| b.1.cmp(&a.1));
    }
}
