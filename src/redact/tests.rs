//! Examples and seeded properties. Secrets are assembled here, so that no scanner takes this file for a leak.

use super::*;
use crate::random::Random;

const BODY: &str = "Zq7Xw2Lm9Rt4Yb6Nc1Vd8Kf3Hg5Js0PaUe7W";

fn pem(line_break: &str) -> String {
    let (opening, closing) = (["-----BEGIN RSA", "PRIVATE KEY-----"].join(" "), "-----END RSA PRIVATE KEY-----");
    [&opening, BODY, BODY, "Zq7X==", closing].join(line_break)
}

/// Texts that hold `Zq7X` or `ZQ7X` in a secret, and what each becomes.
fn secrets() -> Vec<(String, &'static str)> {
    vec![
        (format!("ghp_{BODY}"), "<redacted:github-pat>"),
        (format!("sk-ant-api03-{BODY}."), "<redacted:openai-style-key>."),
        (format!("'a\\nsk-{BODY}'"), "'a\\n<redacted:openai-style-key>'"),
        (format!("AKIA{}", BODY[..16].to_uppercase()), "<redacted:aws-access-key-id>"),
        (format!("eyJhbGciOiJIUzI1NiJ9.{BODY}.{BODY}"), "<redacted:jwt>"),
        (format!("Authorization: Bearer {BODY}"), "Authorization: Bearer <redacted:bearer-token>"),
        (format!("'ghp_{}...'", &BODY[..6]), "'<redacted:github-pat>...'"),
        (format!("'ghp_{}...Zq7X'", &BODY[..8]), "'<redacted:github-pat>'"),
        (pem("\n"), "<redacted:pem-private-key>"),
        (pem("\r\n  "), "<redacted:pem-private-key>"),
        (format!("{:?}", pem("\n")), "\"<redacted:pem-private-key>\""),
        (format!("'{}...'", &pem("\\n")[..80]), "'<redacted:pem-private-key>'"),
        (
            pem("\n").replacen('\n', "\nProc-Type: 4,ENCRYPTED\nDEK-Info: AES-128-CBC,0A\n\n", 1),
            "<redacted:pem-private-key>",
        ),
        ("postgres://app:Zq7X@pé@db:5432/x".into(), "postgres://app:<redacted:url-basic-auth>@db:5432/x"),
        ("^[a-z]+://(?:[^:@]+@|)".into(), "^[a-z]+://(?:[^:@]+@|)"),
        ("redis://:Zq7X@cache".into(), "redis://:<redacted:url-basic-auth>@cache"),
        ("'amqp://app:Zq7X...'".into(), "'amqp://app:<redacted:url-basic-auth>...'"),
        ("User(name='a', password='Zq7X \\' é')".into(), "User(name='a', password='<redacted:sensitive-name>')"),
        ("{'api_key': b'Zq7X', 'n': 1}".into(), "{'api_key': b'<redacted:sensitive-name>', 'n': 1}"),
        ("{ apiKey: Some(\"Zq7X\") }".into(), "{ apiKey: Some(\"<redacted:sensitive-name>\") }"),
        ("{:secret=>\"Zq7X\"}".into(), "{:secret=>\"<redacted:sensitive-name>\"}"),
        (r#""{\"password\":\"Zq7X\"}""#.into(), r#""{\"password\":\"<redacted:sensitive-name>\"}""#),
        ("/login?password=Zq7X&next=1".into(), "/login?password=<redacted:sensitive-name>&next=1"),
        (format!("token={BODY}"), "token=<redacted:sensitive-name>"),
    ]
}

const ORDINARY: &[&str] = &[
    "Name: ",
    "password = input(\"Password: \")",
    "print(\"password:\", len(x), \"chars\")",
    "connect(user=user, password=password)",
    "connect(password=self.password, secret=read(), api_key=cfg['k'])",
    "if password == 'x' or password==other:",
    "User(password=None, secret='', api_key=null)",
    "Token(kind='NUMBER', token='42', key='customer_billing_address_line_2')",
    "password_length=12345 tokenCount=99999",
    "PWD=/home/user1234567890/project42",
    "http://localhost:8080/a@b http://[::1]:80 ssh://git@host:22/x http://host:80?to=a@b",
    "f\"postgres://{user}:{password}@db\"",
    "task-0123456789abcdefghijklmnop sk-learn-is-a-library-for-python npm_config_global_prefix_directory_name",
    "ASIAN_MARKETS ASIA Bearer token",
    "-----BEGIN PUBLIC KEY-----\nZq7Xw2Lm9Rt4Yb6Nc1Vd8Kf3Hg5Js0Pa\n-----END PUBLIC KEY-----",
    "commit 3f786850e387550fdab836ed7e6dc881de23001b 550e8400-e29b-41d4-a716-446655440000",
    "日本語 🦀 ----- \\",
];

/// Masks `text` in chunks of random sizes.
fn stream(random: &mut Random, text: &str) -> String {
    let (mut masker, mut masked) = (Masker::default(), String::new());
    let (mut characters, longest) = (text.chars().peekable(), 1 + random.below(40));
    while characters.peek().is_some() {
        masked += &masker.push(&characters.by_ref().take(1 + random.below(longest)).collect::<String>());
    }
    assert!(masker.clone().flush().starts_with(&masker.peek()));
    masked + &masker.flush()
}

#[test]
fn secrets_are_masked_once() {
    for (text, masked) in secrets() {
        assert_eq!(mask(&text), masked);
        assert_eq!(mask(masked), masked);
    }
}

#[test]
fn ordinary_text_is_untouched() {
    for text in ORDINARY {
        assert_eq!(mask(text), *text);
    }
}

#[test]
fn text_after_a_key_that_was_cut_short_is_kept() {
    let cut = format!("{}\nthe next line\n", &pem("\n")[..68]);
    assert_eq!(mask(&cut), "<redacted:pem-private-key>\nthe next line\n");
}

#[test]
fn a_sensitive_name_hides_all_but_trivial_values() {
    for name in ["password", "self._password", "cfg[\"api_key\"]", "'API-KEY'", "os.getenv('SECRET')", "h[:passwd]"] {
        assert_eq!(mask_named(name, "'hunter2'"), "<redacted:sensitive-name>", "{name}");
        for trivial in ["None", "null", "''", "\"\"", "True", "0", "<optimized out>", "<nil>", "<redacted:jwt>"] {
            assert_eq!(mask_named(name, trivial), trivial);
        }
    }
    for name in ["len(password)", "password_hint", "token", "key", "tokens", ""] {
        assert_eq!(mask_named(name, "'hunter2'"), "'hunter2'", "{name}");
    }
    assert_eq!(mask_named("token", &format!("'{BODY}'")), "<redacted:sensitive-name>");
    assert_eq!(mask_named("token", &format!("'ghp_{BODY}'")), "<redacted:github-pat>");
    assert_eq!(mask_named("note", &format!("'ghp_{BODY}'")), "'<redacted:github-pat>'");
}

#[test]
fn a_sensitive_name_shows_small_numbers_and_the_harmless_parts_of_a_container() {
    let roles = "{'user': 'ann', 'roles': ['admin'], 'tries': 3}";
    for shown in ["742", "-1.5", roles, "[1, 2, 3]", "[]int{4, 5}", "Auth { user: \"ann\", ok: false }"] {
        assert_eq!(mask_named("auth", shown), shown);
    }
    assert_eq!(mask("auth=failed user=ann secret=742"), "auth=failed user=ann secret=742");
    let in_part = [
        ("{'user': 'ann', 'password': 'Zq7X'}", "{'user': 'ann', 'password': '<redacted:sensitive-name>'}"),
        ("Secret { id: 7, inner: \"Zq7X\" }", "Secret { id: 7, inner: \"<redacted:sensitive-name>\" }"),
        ("{user: 'ann', pass: ['Zq7X']}", "{user: 'ann', pass: ['<redacted:sensitive-name>']}"),
    ];
    for (value, masked) in in_part {
        assert_eq!(mask_named("credentials", value), masked);
    }
    let spelt = ["[90, 113, 55, 88, 119, 50]", "Key { bytes: ['Z', 'q', '7', 'X', 'w', '2'] }"];
    for whole in
        ["'742'", "123456", "('ann', 'Zq7X')", "Some(\"Zq7X\")", "Password(Zq7X)", "'a(b'…9 more"].iter().chain(&spelt)
    {
        assert_eq!(mask_named("password", whole), "<redacted:sensitive-name>", "{whole}");
    }
    assert!(
        inherits("auth", "[1]") && inherits("auth", "inner") && !inherits("auth", "'role'") && !inherits("pair", "1")
    );
}

#[test]
fn prompts_and_whole_lines_are_not_held_back() {
    for text in ["Name: ", "Password: ", "password=", "Continue? [y/n] ", "it was sk\n", "see http://host:80/\n"] {
        assert_eq!(Masker::default().push(text), text);
    }
}

#[test]
fn a_peek_shows_an_unfinished_word_but_not_half_a_secret() {
    for (text, shown) in [("Press s", "s"), ("on http://host:80", "80"), ("ghp_Zq7Xw", ""), ("amqp://app:Zq7X", "")] {
        let mut masker = Masker::default();
        masker.push(text);
        assert_eq!(masker.peek(), shown);
    }
}

#[test]
fn no_chunking_lets_a_secret_through() {
    let secrets = secrets();
    for seed in 0..500 {
        let mut random = Random::new(seed);
        let (mut text, mut masked) = (String::new(), String::new());
        for _ in 0..5 {
            let (ordinary, (secret, hidden)) =
                (ORDINARY[random.below(ORDINARY.len())], &secrets[random.below(secrets.len())]);
            text += &format!("{ordinary}\n{secret}\n");
            masked += &format!("{ordinary}\n{hidden}\n");
        }
        assert_eq!(stream(&mut random, &text), masked, "seed {seed}");
    }
}

#[test]
fn any_text_is_masked_the_same_whole_in_chunks_and_twice() {
    let key = pem("\n");
    let pieces = [
        "password",
        "token",
        "=",
        ":",
        "=>",
        " ",
        "'",
        "\"",
        "\\",
        "\n",
        "\\n",
        "ghp_",
        "sk-",
        "eyJ",
        "Bearer ",
        "://",
        "@",
        "...",
        "…",
        "é",
        "(",
        ")",
        ",",
        "-",
        ".",
        "b",
        "1",
        "None",
        "password=",
        "secret: '",
        BODY,
        &key[..31],
        &key,
    ];
    for seed in 0..20_000 {
        let mut random = Random::new(seed);
        let text: String = (0..random.below(14)).map(|_| pieces[random.below(pieces.len())]).collect();
        let masked = mask(&text);
        assert_eq!(stream(&mut random, &text), masked, "seed {seed}: {text:?}");
        // A key that was cut short can swallow half of the next word, and the other half may then read as a name.
        if !text.replace(&key, "").contains(&key[..31]) {
            assert_eq!(mask(&masked), masked, "seed {seed}: {text:?}");
        }
    }
}

#[test]
fn an_endless_secret_is_held_only_up_to_the_bound() {
    for opening in ["ghp_", "password='", "password=", &pem("\n")[..32]] {
        let mut masker = Masker::default();
        let mut masked = masker.push(opening);
        for _ in 0..40 {
            masked += &masker.push(&BODY.repeat(30));
            assert!(masker.text.len() <= CONTEXT + LONGEST_SECRET, "{opening}");
        }
        assert!(masked.contains(MASK_OPENING), "{opening}");
    }
}
