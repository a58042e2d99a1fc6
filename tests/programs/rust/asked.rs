//! Functions to call from a stop. What the program prints shows whether that has disturbed it.

struct Cart {
    prices: Vec<u32>,
}

impl Cart {
    fn total(&self, extra: u32) -> (u32, u32) {
        let mut sum = extra; // @inside
        for price in &self.prices {
            sum += doubled(*price);
        }
        (sum, extra)
    }

    fn price(&self, index: usize) -> u32 {
        let found = self.prices[index];
        found
    }
}

fn doubled(n: u32) -> u32 {
    n * 2
}

fn price(cart: &Cart, label: &str) -> Option<u32> {
    label.parse().ok().map(|index| cart.price(index))
}

fn scale(n: i32) -> i32 {
    n * 2
}

mod text {
    pub fn scale(text: &str) -> usize {
        text.len()
    }

    pub fn doubled(n: u32) -> String {
        let twice = format!("{n}{n}"); // @text
        twice
    }
}

fn main() {
    let cart = Cart { prices: vec![3, 4] };
    let total = cart.total(1); // @before
    println!("{total:?} {} {}", price(&cart, "0").unwrap(), std::thread::panicking()); // @after
    assert_eq!((scale(1), text::scale("a"), text::doubled(1).len()), (2, 1, 2));
}
