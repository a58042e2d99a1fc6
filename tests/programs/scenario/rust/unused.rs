pub fn unused() -> i32 {
    1 // @unused
}
