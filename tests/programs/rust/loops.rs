fn sums(base: i32) -> i32 {
    let iter = base * 2;
    let mut total = 0;
    for item in [base, 1, 2] {
        total += item * iter; // @inside
    }
    for item in [base, -base] {
        total += item;
    }
    total
}

fn main() {
    println!("{}", sums(5));
}
