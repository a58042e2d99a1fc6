//! Two tasks in one function, which take turns, and are polled on a new thread each time.
use std::future::{Future, poll_fn};
use std::pin::Pin;
use std::task::{Context, Poll, Waker};

async fn fetch(number: u32) -> u32 {
    let mut is_ready = false; // @fetch
    poll_fn(|_| if std::mem::replace(&mut is_ready, true) { Poll::Ready(()) } else { Poll::Pending }).await;
    number * 2
}

async fn total(base: u32) -> u32 {
    let first = fetch(base).await; // @first
    let second = fetch(first).await; // @second
    let sum = first + second; // @sum
    sum + 1
}

async fn report(base: u32) {
    let got = total(base).await; // @report
    println!("{got}");
}

fn main() {
    let mut tasks: Vec<Pin<Box<dyn Future<Output = ()> + Send>>> = vec![Box::pin(report(1)), Box::pin(report(10))];
    while !tasks.is_empty() {
        tasks.retain_mut(|task| {
            let poll = || task.as_mut().poll(&mut Context::from_waker(Waker::noop()));
            std::thread::scope(|scope| scope.spawn(poll).join().unwrap()).is_pending()
        });
    }
}
