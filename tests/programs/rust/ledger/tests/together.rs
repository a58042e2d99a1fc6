//! These two tests end only if they run at the same time.

use std::sync::Barrier;

use ledger::{parse, share, total};

static BOTH: Barrier = Barrier::new(2);

#[test]
fn left() {
    BOTH.wait();
    let got = std::thread::spawn(|| (share(9, 3), total(&[200]).0)).join().unwrap();
    BOTH.wait();
    assert_eq!(got, (3, 200));
}

#[test]
fn right() {
    BOTH.wait();
    let got = (share(8, 2), parse("1"));
    BOTH.wait();
    assert_eq!(got, (4, Ok(1)));
}
