#[test]
fn runs_in_its_package() {
    let found = std::path::Path::new("tests/till.rs").exists();
    assert!(found); // @till
}
