//! `explain_failure` and `trace_calls` under libtest, ctest and googletest.

use serde_json::{Value, json};

use super::{Bench, at, built};
use crate::explain::{Shop, table};
use crate::support::{Project, assert_contains, assert_has, command, line_of, program, require, run};

mod cargo {
    use super::*;

    static SHOP: Shop = Shop {
        toolchains: &["lldb"],
        folder: "rust",
        prepare: |_| ["cargo test".into(), "cargo run --".into()],
        files: ["src/lib.rs", "src/lib.rs"],
        test: "tests::big_discount",
        has_lines: true,
    };

    table!(SHOP);
}

mod ctest {
    use super::*;

    static SHOP: Shop = Shop {
        toolchains: &["lldb", "cc", "cmake"],
        folder: "c",
        prepare,
        files: ["shop.c", "test_shop.c"],
        test: "big_discount",
        has_lines: true,
    };

    /// The code under test is in a shared library.
    fn prepare(project: &Project) -> [String; 2] {
        let compile = |words: &[&str]| run(command("cc").arg("-g").args(words).current_dir(project.root()));
        compile(&["-shared", "-fPIC", "shop.c", "-o", "libshop.so"]);
        for name in ["main", "test_shop"] {
            compile(&[&format!("{name}.c"), "-o", name, "-L.", "-lshop", "-Wl,-rpath,$ORIGIN"]);
        }
        ["ctest".into(), "./main".into()]
    }

    table!(SHOP);
}
