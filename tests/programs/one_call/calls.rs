fn discount(price: i32, percent: i32) -> i32 {
    let mut cut = price * percent / 100; // cut
    if percent > 50 { // branch
        cut = price;
    }
    let result = price - cut; // result
    result.max(0)
}

fn total(count: i32) -> i32 {
    let mut acc = 0;
    for i in 0..count {
        acc += i; // add
    }
    acc
}

fn fact(n: i32) -> i32 {
    if n <= 1 {
        return 1;
    }
    let rest = fact(n - 1);
    n * rest
}

fn spend(balance: &mut i32, amount: i32) -> i32 {
    if amount == 3 {
        *balance -= 30; // write
    }
    amount
}

fn main() {
    let mut balance = 100;
    let price = discount(200, std::env::args().nth(1).unwrap().parse().unwrap());
    let acc = total(60);
    let product = fact(4);
    for amount in 0..5 {
        spend(&mut balance, amount); // spend
    }
    println!("{price} {acc} {product} {balance}");
}
