#[allow(dead_code)]
struct Account {
    user: &'static str,
    password: String,
}

fn connect(password: &str) {
    let note = format!("ghp_{}", ["Zq", "7Xw"].concat().repeat(8));
    let account = Account { user: "ada", password: password.to_owned() };
    let padded = ".".repeat(70) + &note + &".".repeat(2000);
    drop((note, account, padded)); // @inside
}

fn main() {
    connect(&["Zq", "7Xw-pass"].concat());
}
