//! `explain_failure` and the call traces, in the languages that run under Wine.

use crate::explain::{Shop, table};

mod python {
    use super::*;

    const PYTEST: Shop = Shop {
        toolchains: &["python"],
        folder: "python",
        prepare: |_| ["pytest -q -p no:cacheprovider".into(), "python main.py".into()],
        files: ["shop.py", "test_shop.py"],
        test: "test_shop.py::test_big_discount",
        has_lines: true,
    };
    table!(PYTEST);
}

mod javascript {
    use super::*;

    const NODE: Shop = Shop {
        toolchains: &["node22"],
        folder: "javascript",
        prepare: |_| ["node --test".into(), "node main.js".into()],
        files: ["shop.js", "shop.test.js"],
        test: "shop.test.js > shop > big discount",
        has_lines: true,
    };
    table!(NODE);
}
