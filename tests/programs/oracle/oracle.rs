#![allow(warnings)]

use std::hint::black_box;
use std::panic::{self, AssertUnwindSafe};

struct Node<T> {
    value: i32,
    next: T,
}

type Tree = Node<Node<Node<Node<Node<Node<Node<()>>>>>>>;

fn show(label: &str, level: i32, numbers: &[i32], xs: &[i32], tree: &Tree) {
    let (third, fifth) = (&tree.next.next, &tree.next.next.next.next);
    let links = [tree.value, tree.next.value, third.value, third.next.value, fifth.value, fifth.next.value];
    let mut line = format!("{label} {level}");
    for number in [numbers, xs, &links, &[fifth.next.next.value]].concat() {
        line += &format!(" {number}");
    }
    println!("{line}");
}

FUNCTIONS

fn link<T>(value: i32, next: T) -> Node<T> {
    Node { value, next }
}

fn main() {
    let words: Vec<i32> = std::env::args().skip(1).map(|word| word.parse().unwrap()).collect();
    let (n, hidden) = (words[0], words[1]);
    let mut xs: Vec<i32> = (0..300).map(|index| if index == 200 { hidden } else { index % 97 }).collect();
    let mut tree = link(0, link(1, link(2, link(3, link(4, link(hidden, link(6, ())))))));
    std::env::set_var("RUST_BACKTRACE", "0");
    for turn in 0..2 {
        match panic::catch_unwind(AssertUnwindSafe(|| drive((n + turn * 31) % 97, 7, &mut xs, &mut treeLEVEL))) {
            Ok(result) => println!("{result}"),
            Err(_) => println!("failed"),
        }
    }
}
