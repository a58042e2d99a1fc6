#![allow(unused)]
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet, LinkedList, VecDeque};
use std::num::NonZeroU64;
use std::path::PathBuf;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::sync::{Arc, Mutex};
use std::time::Duration;

static LIMIT: u32 = 99;

#[derive(Debug, Clone)]
struct Person {
    name: String,
    age: u8,
}

#[derive(Debug)]
enum Shape {
    Circle(f64),
    Rect { w: u32, h: u32 },
    Empty,
}

#[derive(Debug)]
enum Token {
    Word(String),
    Number(i32),
    End,
}

#[derive(Debug, Clone, Copy)]
enum Color {
    Red = -1,
    Green = 7,
}

#[derive(Debug)]
struct Node {
    value: i32,
    next: Option<Box<Node>>,
}

/// Declares each variable, and prints what Rust itself says of it.
macro_rules! shown {
    ($($name:ident = $value:expr;)*) => { $(let $name = $value; println!("{} = {:?}", stringify!($name), $name);)* };
}

fn as_debug_prints() {
    shown! {
        none = None::<String>;
        some_empty = Some(String::new());
        some_text = Some(String::from("héllo \"you\"\n"));
        err_empty = Err::<i32, String>(String::new());
        ok = Ok::<i32, String>(1);
        nested_none = None::<Option<String>>;
        nested_some = Some(None::<String>);
        nested_empty = Some(Some(String::new()));
        one_byte = Some(Token::Word(String::from("a")));
        no_token = None::<Token>;
        number = Token::Number(-4);
        end = Token::End;
        no_vec = None::<Vec<u8>>;
        no_person = None::<Person>;
        high_bits = NonZeroU64::new(1 << 32);
        no_bool = None::<bool>;
        some_char = Some('é');
        wide = Some(1u128 << 100);
        no_wide = None::<u128>;
        no_str = None::<&str>;
        no_time = None::<Duration>;
        time = Some(Duration::from_millis(1500));
        shapes = [Shape::Circle(1.5), Shape::Rect { w: 2, h: 3 }, Shape::Empty];
        colors = (Color::Red, Color::Green);
        pair = (7u8, "a", -3i8, 0.1f32, ());
        person = Person { name: "Ada".into(), age: 36 };
        numbers = vec![1, 2, 3];
        slice = &numbers[1..];
        boxed = vec![4u16, 5].into_boxed_slice();
        grid = vec![vec!['a'], vec![]];
        ages = HashMap::from([(String::from("ada"), 36)]);
        seen = HashSet::from([5]);
        sorted = BTreeMap::from([(2, "b"), (1, "a")]);
        letters = BTreeSet::from(['y', 'x']);
        queue = { let mut queue = VecDeque::from([2, 3]); queue.push_front(1); queue };
        linked = LinkedList::from([1, 2]);
        path = PathBuf::from("/tmp/a b");
        shared = Rc::new(5);
        shared_text = Arc::<str>::from("shared");
        list = Node { value: 1, next: Some(Box::new(Node { value: 2, next: None })) };
        counter = AtomicUsize::new(3);
        flag = AtomicBool::new(true);
        any = Box::new(Shape::Rect { w: 4, h: 5 }) as Box<dyn std::fmt::Debug>;
    }
    let locked = Arc::new(Mutex::new(RefCell::new(vec![8])));
    let shadowed = 1;
    let shadowed = shadowed + LIMIT;
    println!("done"); // @shown
}

fn large() {
    let million: Vec<u32> = (0..1_000_000).collect();
    let tree: BTreeMap<u32, u32> = (0..5000).map(|key| (key, key * 2)).collect();
    let text = "ab".repeat(5_000_000) + "end";
    println!("{} {} {}", million.len(), tree.len(), text.len()); // @large
}

fn twice(number: i32) -> i32 {
    number * 2
}

fn main() {
    twice(1);
    match std::env::args().nth(1).as_deref() {
        Some("large") => large(),
        _ => as_debug_prints(),
    }
}
