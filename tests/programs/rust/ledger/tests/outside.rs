use std::future::Future;
use std::task::{Context, Waker};

use ledger::{later, share, Money};

#[test]
fn catches() {
    assert!(std::panic::catch_unwind(|| share(4, 0)).is_err());
    assert_eq!(share(4, 2), 2);
}

#[test]
fn prints() {
    assert_eq!(Money(5).to_string(), "5 cents");
}

#[test]
fn waits() {
    let mut futures = [Box::pin(later(10)), Box::pin(later(30))];
    for index in [0, 1, 1, 0] {
        let _ = futures[index].as_mut().poll(&mut Context::from_waker(Waker::noop()));
    }
}
