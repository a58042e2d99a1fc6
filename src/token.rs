//! Checks the tokens that admit HTTP clients and IDEs.

use std::hint::black_box;

/// Takes the same time wherever the two differ, so that timing tells nothing of `expected`'s content.
pub fn same_token(offered: &str, expected: &str) -> bool {
    let mut difference = 0;
    for (offered_byte, expected_byte) in offered.bytes().zip(expected.bytes().cycle()) {
        difference = black_box(difference | (offered_byte ^ expected_byte));
    }
    (difference == 0) & (offered.len() == expected.len())
}
