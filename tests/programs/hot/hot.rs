unsafe extern "C" {
    safe fn clock() -> std::ffi::c_long;
}

fn step(n: i64) -> i64 {
    if n < 0 {
        return -1; // @unreached
    }
    if n % 2 == 0 { n / 2 } else { 3 * n + 1 }
}

fn chain(mut n: i64) -> u32 {
    let mut count = 0;
    while n != 1 {
        n = step(n);
        count += 1;
    }
    count
}

fn main() {
    let start = clock();
    let longest = (1..500_000).map(chain).max().unwrap();
    println!("longest={longest} CPU={}", (clock() - start) as f64 / 1e6);
}
