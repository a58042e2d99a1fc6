//! It would stop at this panic, if it were debugged.

fn main() {
    assert!(std::thread::spawn(|| panic!("a probe")).join().is_err());
}
