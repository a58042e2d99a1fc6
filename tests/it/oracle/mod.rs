//! The oracle: programs made from a seed, whose twins print what the tools must then say of them.
//!
//! `ORACLE_SEEDS=3,10-20` picks other seeds, and `ORACLE_CHECKS=stepping,watch_value` only some checks. A program that
//! shows a disagreement is kept under `target/tmp/oracle`, with its twin and every reply.

mod case;
mod claims;
mod compare_runs;
mod expression;
mod generate;
mod languages;
mod print;
mod program;
mod stepping;
mod trace_function;
mod trace_values;
mod truth;
mod watch_value;

use std::ops::RangeInclusive;
use std::panic::{self, AssertUnwindSafe};
use std::{env, fs, path};

use self::case::Case;
use self::languages::Language;
use crate::contract::debuggee;
use crate::scenarios::adapters::{self, Adapter};
use crate::support::Random;

type Check = fn(&mut Case);

const CHECKS: [(&str, Check); 6] = [
    ("trace_function", trace_function::check),
    ("trace_values", trace_values::check),
    ("compare_runs", compare_runs::check),
    ("watch_value", watch_value::check),
    ("stepping", stepping::check),
    ("expression", expression::check),
];

fn chosen_seeds() -> Option<Vec<u64>> {
    let range = |part: &str| {
        let (first, last) = part.split_once('-').unwrap_or((part, part));
        let [first, last] = [first, last].map(|end| end.parse::<u64>().expect("ORACLE_SEEDS is like 3,10-20"));
        first..=last
    };
    env::var("ORACLE_SEEDS").ok().map(|list| list.split(',').flat_map(range).collect())
}

fn chosen_checks() -> Vec<(&'static str, Check)> {
    let Ok(list) = env::var("ORACLE_CHECKS") else { return CHECKS.to_vec() };
    let find = |name| *CHECKS.iter().find(|(known, _)| *known == name).expect("ORACLE_CHECKS names an unknown check");
    list.split(',').map(find).collect()
}

fn run(test: &str, adapter: &'static Adapter, language: &'static Language, seeds: RangeInclusive<u64>) {
    if !debuggee::is_installed(adapter) {
        return;
    }
    let seeds = chosen_seeds().unwrap_or_else(|| seeds.collect());
    let agrees = |seed: &u64| {
        let folder = path::absolute(env!("CARGO_TARGET_TMPDIR")).unwrap().join(format!("oracle/{test}-{seed}"));
        panic::catch_unwind(AssertUnwindSafe(|| agrees(adapter, language, *seed, folder.to_str().unwrap())))
            .unwrap_or(false)
    };
    let failed: Vec<u64> = seeds.iter().copied().filter(|seed| !agrees(seed)).collect();
    assert!(failed.is_empty(), "{} of {} programs disagree; their seeds are {failed:?}", failed.len(), seeds.len());
}

fn agrees(adapter: &'static Adapter, language: &'static Language, seed: u64, folder: &str) -> bool {
    let _ = fs::remove_dir_all(folder);
    let mut case = Case::new(adapter, language, seed, folder);
    for (name, check) in chosen_checks() {
        // A check makes the same choices whichever others run.
        case.random = Random::new(name.bytes().fold(seed, |mixed, byte| mixed.wrapping_mul(31) ^ u64::from(byte)));
        check(&mut case);
    }
    if case.findings.is_empty() {
        fs::remove_dir_all(folder).unwrap();
        return true;
    }
    fs::write(format!("{folder}/replies.txt"), &case.transcript).unwrap();
    println!("Seed {seed}, {} with the arguments {:?}:", case.debuggee.source, case.inputs);
    (1..).zip(case.sources.plain.lines()).for_each(|(number, line)| println!("{number:4} | {line}"));
    case.findings.iter().for_each(|finding| println!("  {} seed {seed}: {finding}", adapter.title));
    false
}

macro_rules! oracle {
    ($($module:ident: $adapter:ident, $language:ident, $fixed:literal, $soak:literal;)*) => {$(
        mod $module {
            use super::{adapters, languages, run};

            #[test]
            fn fixed_seeds() {
                run(stringify!($module), &adapters::$adapter, &languages::$language, 1..=$fixed);
            }

            #[test]
            #[ignore = "run by `make soak`"]
            fn soak() {
                run(concat!(stringify!($module), "-soak"), &adapters::$adapter, &languages::$language, 1..=$soak);
            }
        }
    )*};
}

// The adapter, the language, and how many programs CI and the soak run.
oracle! {
    python: PYTHON, PYTHON, 3, 1000;
    debugpy: DEBUGPY, PYTHON, 1, 100;
    javascript: JAVASCRIPT, JAVASCRIPT, 3, 1000;
    ruby: RUBY, RUBY, 2, 100;
    go: GO, GO, 2, 100;
    java: JAVA, JAVA, 2, 100;
    c: C, C, 2, 100;
    gdb: GDB, C, 1, 100;
    cpp: CPP, CPP, 2, 100;
    rust: RUST, RUST, 2, 100;
}
