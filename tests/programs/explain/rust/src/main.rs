fn main() {
    let numbers: Vec<i32> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    let got = shop::checkout(300, numbers[0], numbers[1]);
    std::process::exit(i32::from(got != 305 - 3 * numbers[0]));
}
