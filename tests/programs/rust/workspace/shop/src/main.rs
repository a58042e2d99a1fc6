use std::env;

fn main() {
    let words: Vec<String> = env::args().skip(1).collect();
    println!("{words:?} {:?} {}", env::var("CARGO_PKG_VERSION"), prices::discounted(8, 100)); // @words
}
