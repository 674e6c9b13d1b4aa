//! Prime factors and divisors of loop sizes, which fit in 32 bits.

use itertools::Itertools;

use super::tile::{Loop, Tile};

/// Rising, with repeats.
pub(crate) fn primes(mut number: u64) -> Vec<u64> {
    let (mut primes, mut trial) = (Vec::new(), 2);
    while trial * trial <= number {
        if number.is_multiple_of(trial) {
            primes.push(trial);
            number /= trial;
        } else {
            trial += 1;
        }
    }
    primes.extend((number > 1).then_some(number));
    primes
}

/// Rising, from 1.
pub(crate) fn divisors(number: u64) -> Vec<u64> {
    let mut divisors = vec![1];
    for (count, prime) in primes(number).into_iter().dedup_with_count() {
        let powers = || (0..=count as u32).map(|exponent| prime.pow(exponent));
        divisors = divisors.iter().flat_map(|divisor| powers().map(move |power| divisor * power)).collect();
    }
    divisors.sort_unstable();
    divisors
}

/// A tile as loops of prime size, in rising order.
pub(crate) fn prime_loops(tile: &Tile) -> Vec<Loop> {
    tile.loops()
        .flat_map(|whole| primes(whole.size).into_iter().map(move |size| Loop { size, ..whole }))
        .collect()
}

/// Steps to the next distinct permutation. After the last it returns to the first, and says so with `false`.
pub(crate) fn next_permutation(loops: &mut [Loop]) -> bool {
    let pivot = loops.windows(2).rposition(|pair| pair[0] < pair[1]);
    if let Some(pivot) = pivot {
        let larger = loops.iter().rposition(|each| *each > loops[pivot]).unwrap_or(pivot);
        loops.swap(pivot, larger);
    }
    loops[pivot.map_or(0, |pivot| pivot + 1)..].reverse();
    pivot.is_some()
}

/// The number of distinct permutations of sorted loops.
pub(crate) fn permutation_count(loops: &[Loop]) -> f64 {
    let factorial = |count: usize| (1..=count).map(|factor| factor as f64).product::<f64>();
    factorial(loops.len())
        / loops.iter().dedup_with_count().map(|(count, _)| factorial(count)).product::<f64>()
}
