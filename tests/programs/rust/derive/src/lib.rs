//! The tests of a procedural macro load the standard library at run time.

#[test]
fn labels() {
    let width = " ab ".trim().len();
    assert_eq!(width, 2); // @width
}
