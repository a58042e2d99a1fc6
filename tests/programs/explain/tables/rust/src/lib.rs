pub fn twice(n: u32) -> u32 {
    n % 13 * 2
}

#[derive(PartialEq)]
pub struct Size(pub u32);

impl std::fmt::Debug for Size {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("a size")
    }
}

#[test]
fn doubles() {
    for n in [1, 2, 13] {
        assert_eq!(Size(twice(n)), Size(n + n));
    }
}
