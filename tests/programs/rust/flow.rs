#![allow(unused)]
use std::sync::{Arc, Barrier, Mutex};
use std::{env, panic, thread};

struct Meter {
    reading: u32,
}

impl Meter {
    fn bump(&mut self) {
        self.reading += 5; // @bump
    }
}

impl std::fmt::Display for Meter {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}", self.reading) // @fmt
    }
}

fn largest<T: PartialOrd + Copy>(one: T, other: T) -> T {
    if one > other { one } else { other } // @largest
}

fn measure(words: &[String]) -> usize {
    words.len() // @measure
}

fn steps() {
    let mut words = Vec::new(); // @first
    words.push(String::from("a")); // @push
    for index in 0..2 { // @for
        println!("{index} {}", words[0]); // @print
    }
    let count = measure(&words.clone()); // @nested
    let mut meter = Meter { reading: 1 };
    let before = largest(count, 0); // @meter
    meter.bump();
    println!("{meter} {}", largest(1.5, 2.5));
}

fn give<T>(value: T) -> T {
    value
}

fn results() {
    println!("{:?}", give(-7i8));
    println!("{:?}", give(true));
    println!("{:?}", give(2.5f32));
    println!("{:?}", give(Some(41)));
    println!("{:?}", give(None::<u64>));
    println!("{:?}", give(Some(1.5)));
    println!("{:?}", give((3u8, 4i64)));
    println!("{:?}", give((1u8, 2u16, 3u32)));
    println!("{:?}", give((1, 2, 3)));
    println!("{:?}", give("text"));
    println!("{:?}", give(Err::<i32, u8>(9)));
    println!("{:?}", give(Ok::<u64, i64>(8)));
    println!("{:?}", give(Err::<i32, String>("bad".into())));
    println!("{:?}", give(vec![1, 2]));
}

fn pick(items: &[i32], index: usize) -> i32 {
    items[index] // @pick
}

fn caught() {
    let outcome = panic::catch_unwind(|| pick(&[], 1));
    println!("caught={}", outcome.is_err());
    let worker = thread::spawn(|| {
        let answer: Option<i32> = None;
        answer.expect("no answer\nat all") // @expect
    });
    worker.join();
}

fn segfault() {
    let address = 16;
    unsafe { *(address as *mut i32) = 1 }; // @segfault
}

fn cross(first: &Mutex<()>, second: &Mutex<()>, barrier: &Barrier) {
    let held = first.lock();
    barrier.wait();
    println!("holding");
    let wanted = second.lock(); // @deadlock
}

fn deadlock() {
    let (one, other, barrier) = (Mutex::new(()), Mutex::new(()), Barrier::new(2));
    thread::scope(|scope| {
        scope.spawn(|| cross(&one, &other, &barrier));
        cross(&other, &one, &barrier);
    });
}

fn main() {
    let mode = env::args().nth(1).unwrap(); // @main
    match mode.as_str() {
        "steps" => steps(),
        "results" => results(),
        "caught" => caught(),
        "segfault" => segfault(),
        _ => deadlock(),
    }
}
