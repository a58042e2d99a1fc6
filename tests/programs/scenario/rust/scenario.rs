use std::time::Duration;
use std::{env, io, process, thread};

struct Point {
    x: i32,
    y: i32,
}

fn add(a: i32, b: i32) -> i32 { // @head
    let result = a + b; // @add
    std::hint::black_box(result) // @return
}

fn squares(passes: i32) {
    let mut total = 0;
    let mut last = 0;
    for i in 0..passes {
        let square = i * i % 1000; // @square
        total = add(total, square); // @call
        last = total; // @after
    }
    println!("total={last}");
}

fn values() {
    let mut count = 40;
    count += 2;
    let ratio = 2.5;
    let name = String::from("héllo");
    let numbers = vec![10, 20, 30];
    let point = Point { x: 31, y: 47 };
    if count < 0 { // @values
        println!("{ratio} {name} {numbers:?} {} {}", point.x, point.y); // @dead
    }
    println!("count={count}");
}

fn crash(code: i32) {
    panic!("bad code {code}"); // @crash
}

fn spin() {
    let mut ticks = 0;
    println!("pid={}", process::id());
    while ticks < 60000 {
        ticks += 1; // @tick
        thread::sleep(Duration::from_millis(10));
    }
}

fn main() {
    let args: Vec<String> = env::args().collect();
    match args[1].as_str() {
        "squares" => squares(args[2].parse().unwrap()),
        "values" => values(),
        "crash" => crash(13),
        "spin" => spin(),
        "greet" => println!("hello {}", io::stdin().lines().next().unwrap().unwrap()),
        "output" => {
            print!("one\nhéllo 世界\nno newline");
            eprintln!("two");
        }
        _ => process::exit(7),
    }
}
