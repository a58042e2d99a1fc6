pub fn discounted(price: u32, percent: u32) -> u32 {
    assert!(percent <= 100, "too generous");
    price - percent / 100 * price // @discount
}

#[cfg(test)]
mod tests {
    use super::discounted;

    #[test]
    #[should_panic(expected = "too generous")]
    fn a_discount_has_a_limit() {
        discounted(1, 101);
    }

    #[test]
    fn a_fifth_comes_off() {
        let got = discounted(25, 20);
        assert_eq!(got, 20); // @fails
    }
}
