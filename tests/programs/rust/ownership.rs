#![allow(unused)]
use std::error::Error;
use std::io;

enum Level {
    Low,
    High,
}

impl Level {
    fn as_str(&self) -> &'static str {
        "high"
    }
}

struct Name(String);

impl PartialEq for Name {
    fn eq(&self, other: &Name) -> bool {
        self.0.eq_ignore_ascii_case(&other.0)
    }
}

fn moves(patch: Option<u64>, is_quick: bool) -> usize {
    let dropped = vec![1, 2, 3]; // @start
    let (kept, mut again, branch) = (vec![4], vec![5], vec![6]);
    let captured = String::from("a");
    let late: u8;
    drop(dropped);
    drop(again);
    again = vec![9, 9, 9];
    let closure = move || captured.len();
    if is_quick {
        drop(kept);
        return 0;
    }
    if again.len() > 5 {
        drop(branch);
    }
    let wide = u128::MAX; // @constant
    if let Some(bound) = patch { // @test
        return bound as usize;
    }
    late = 1;
    again.len() + closure()
}

fn panics(code: u8) -> u8 {
    let next = code + 1;
    panic!("bad code {next}"); // @panic
}

fn main() {
    let level = Level::High;
    let (name, other) = (Name("Bob".into()), Name("BOB".into()));
    let boxed: Box<dyn Error> = "boom".into();
    let os = std::fs::File::open("/no/such/file").unwrap_err();
    let custom = io::Error::new(io::ErrorKind::InvalidData, "bad");
    let kind = io::Error::from(io::ErrorKind::NotFound);
    let json = serde_json::json!({"list": [1, null, true], "n": -3, "name": "x"});
    moves(None, false); // @shown
    std::panic::catch_unwind(|| panics(1));
}
