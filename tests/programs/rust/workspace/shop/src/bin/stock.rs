fn main() {
    println!("in stock");
}
