use std::sync::{Barrier, Mutex};

static ACCOUNTS: Mutex<()> = Mutex::new(());
static AUDIT: Mutex<()> = Mutex::new(());
static BOTH: Barrier = Barrier::new(2);

fn report() {
    let _audit = AUDIT.lock();
    BOTH.wait();
    let _accounts = ACCOUNTS.lock();
}

fn main() {
    let _accounts = ACCOUNTS.lock();
    std::thread::spawn(report);
    BOTH.wait();
    println!("stuck");
    let _audit = AUDIT.lock();
}
