//! `explain_failure` and `trace_calls` under each test runner.

use std::os::unix::fs::symlink;

use crate::explain::{Shop, table};
use crate::support::{Project, tool};

fn commands(project: &Project, tests: &str, program: &str) -> [String; 2] {
    symlink(tool("npm/node_modules"), project.path("node_modules")).unwrap();
    [tests.into(), program.into()]
}

const NODE: Shop = Shop {
    toolchains: &["node22", "npm"],
    folder: "javascript",
    prepare: |project| commands(project, "node --test", "node main.js"),
    files: ["shop.js", "shop.test.js"],
    test: "shop.test.js > shop > big discount",
    has_lines: true,
};

const VITEST: Shop = Shop {
    folder: "typescript",
    prepare: |project| commands(project, "vitest run", "tsx main.ts"),
    files: ["shop.ts", "shop.test.ts"],
    test: "shop.test.ts > shop > big discount",
    ..NODE
};

table!(NODE);

mod vitest {
    use super::*;

    table!(VITEST => explains_a_failing_test, explains_a_plain_program, traces_the_calls_of_a_program);
}

mod vitest_threads {
    use super::*;

    const SHOP: Shop = Shop { prepare: |project| commands(project, "vitest run --pool threads", ""), ..VITEST };
    table!(SHOP => explains_a_failing_test);
}

mod jest {
    use super::*;

    const SHOP: Shop =
        Shop { prepare: |project| commands(project, "jest", ""), test: "shop.test.js › shop › big discount", ..NODE };
    table!(SHOP => explains_a_failing_test, keeps_to_one_test);
}

mod mocha {
    use super::*;

    const SHOP: Shop =
        Shop { prepare: |project| commands(project, "mocha shop.test.js", ""), test: "shop big discount", ..NODE };
    table!(SHOP => explains_a_failing_test, keeps_to_one_test);
}
