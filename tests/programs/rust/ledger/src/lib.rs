//! Each test that fails does so in another way, for a bug in another function.

use std::fmt;

#[derive(Debug, Clone, PartialEq)]
pub struct Money(pub i64);

impl fmt::Display for Money {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(out, "{} cents", self.0)
    }
}

impl Money {
    pub fn parse(text: &str) -> Result<Money, String> {
        parse(text).map(Money)
    }
}

pub fn parse(text: &str) -> Result<i64, String> {
    if let Some(rest) = text.strip_prefix('-') {
        return Err(format!("no sign before {rest}")); // @sign
    }
    text.parse().map_err(|_| "no number".to_owned())
}

pub fn total<T: Copy + Into<i64>>(amounts: &[T]) -> Money {
    let each = amounts.iter().map(|amount| {
        let amount: i64 = (*amount).into();
        if amount > 100 {
            return amount / 2; // @large
        }
        amount
    });
    Money(each.sum())
}

pub fn share(amount: i64, people: i64) -> i64 {
    if people < 0 {
        return 0; // @negative
    }
    amount / people
}

pub async fn later(amount: i64) -> i64 {
    let mut has_waited = false;
    let wait = std::future::poll_fn(|_| match std::mem::replace(&mut has_waited, true) {
        true => std::task::Poll::Ready(()),
        false => std::task::Poll::Pending,
    });
    wait.await;
    share(amount, 2)
}

#[cfg(test)]
mod checks {
    use super::*;

    #[test]
    fn adds_bytes() {
        assert_eq!(total(&[1_u8, 2]), Money(3));
    }

    #[test]
    fn adds_large() {
        assert_eq!(total(&[4_u8]), Money(4));
        assert_eq!(total(&[1_i32, 400]), Money(401)); // @assert
    }

    #[test]
    fn parses() -> Result<(), String> {
        Money::parse("12").map(drop)
    }

    #[test]
    fn parses_signs() -> Result<(), String> {
        parse("7")?;
        Money::parse("-3").map(drop)
    }

    #[test]
    #[should_panic(expected = "divide by zero")]
    fn refuses_nobody() {
        share(1, 0);
    }

    #[test]
    #[should_panic]
    fn refuses_owing() {
        share(1, -1);
    }

    #[test]
    #[ignore]
    fn skipped() {}
}
