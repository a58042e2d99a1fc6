//! `explain_failure` and the call traces, in the languages that run under Wine.

use crate::explain::{PYTEST, Shop, table};

mod python {
    use super::*;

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
