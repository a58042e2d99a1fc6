//! Checks the tokens that admit HTTP clients and IDEs.

use std::hint::black_box;

/// Takes the same time wherever the two differ, so that timing tells nothing of `expected`'s content.
pub fn same_token(offered: &str, expected: &str) -> bool {
    let pairs = offered.bytes().zip(expected.bytes().cycle());
    let difference = pairs.fold(0, |difference, (a, b)| black_box(difference | (a ^ b)));
    (difference == 0) & (offered.len() == expected.len())
}
