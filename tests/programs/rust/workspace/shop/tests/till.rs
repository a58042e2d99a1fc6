#[test]
fn runs_in_its_package() {
    let found = std::path::Path::new("tests/till.rs").exists();
    assert!(found); // @till
    let sale = std::process::Command::new(env!("CARGO_BIN_EXE_shop")).arg("tea").output().unwrap();
    assert_eq!(sale.stdout, b"[\"tea\"] Ok(\"1.2.3\") 0\n");
}
