//! Explaining failures and tracing calls.

use crate::explain::{Shop, table};

static PYTEST: Shop = Shop {
    toolchains: &["python"],
    folder: "python",
    prepare: |_| ["pytest -q -p no:cacheprovider".into(), "python main.py".into()],
    files: ["shop.py", "test_shop.py"],
    test: "test_shop.py::test_big_discount",
    has_lines: true,
};

table!(PYTEST);
