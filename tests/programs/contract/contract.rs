#![allow(unused)]

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

struct Node {
    value: i32,
    next: RefCell<Option<Rc<Node>>>,
}

fn add(a: i32, b: i32) -> i32 { // @head result
    let result = a + b;
    std::hint::black_box(result)
}

fn rules() {
    let mut total = 0;
    for i in 0..9 {
        let flag = i == 5;
        total = add(total, i); // @shared
    }
    if total < 0 {
        println!("negative"); // @dead
    }
    println!("total={total}");
}

fn values(count: i32) -> i32 {
    let text = format!("q\"\nééééé{}", "x".repeat(19992));
    let numbers: Vec<i32> = (1000..2000).collect();
    let table: BTreeMap<i32, i32> = (0..1000).map(|key| (key, key + 5000)).collect();
    let ring = Rc::new(Node { value: 7, next: RefCell::new(None) });
    ring.next.replace(Some(ring.clone()));
    let texts = vec![text.clone()];
    let result = count + 1000; // @values
    result
}

fn spin(limit: i32) {
    let mut ticks = 0;
    while ticks < limit {
        ticks += 1; // @tick
        std::thread::sleep(std::time::Duration::from_millis(10));
    }
}

fn main() {
    if std::env::args().nth(1).unwrap() == "rules" {
        rules();
    } else {
        let limit = values(59000);
        spin(limit);
    }
}
