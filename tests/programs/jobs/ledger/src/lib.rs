pub fn deposits(entries: &[i32]) -> Vec<i32> {
    entries.iter().copied().skip(1).filter(|entry| *entry > 0).collect()
}

#[test]
fn sums_deposits() {
    let entries = vec![5, -2, 7];
    let found = deposits(&entries);
    assert_eq!(found.iter().sum::<i32>(), 12);
}
