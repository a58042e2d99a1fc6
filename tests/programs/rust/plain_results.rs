fn pair(a: i32) -> (i32, i32) {
    (a, a + 1)
}

fn nothing(a: i32) -> Option<i32> {
    (a < 0).then_some(a)
}

/// Its first instruction belongs to an inlined call.
fn halved(a: i32) -> f64 {
    f64::from(a) / 2.0
}

fn length(keeps: bool) -> usize {
    let word = String::from("four");
    let length = word.len();
    if !keeps {
        drop(word);
    }
    length
}

fn factorial(n: u64) -> u64 {
    if n < 2 { 1 } else { n * factorial(n - 1) }
}

fn main() {
    println!("{:?} {:?} {} {} {}", pair(7), nothing(1), halved(5), length(true), factorial(4));
}

// @none
