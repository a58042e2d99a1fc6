//! Hot swap.

use std::fs;

use serde_json::json;

use super::{javac, line, resume};
use crate::support::{Client, Project, assert_contains, assert_has, require};

#[test]
fn changed_classes_are_swapped_and_keep_their_breakpoints_while_one_fails() {
    if !require("java") {
        return;
    }
    let project = Project::copy_of("java/shop");
    let (files, out) = ([project.path("Shop.java"), project.path("Till.java")], project.path("out"));
    javac(&["-g"], &out, &files);
    let client = Client::start();
    let total = json!({"file": files[1], "line": line("shop/Till.java", "total")});
    let breakpoints = json!([{"file": files[0], "line": line("shop/Shop.java", "share")}, total]);
    client.until_stop(
        "debug_command",
        json!({"command": "java -cp out shop.Shop", "cwd": project.root(), "breakpoints": breakpoints}),
    );
    assert_eq!(client.eval("Till.total(1)"), "10");

    for (file, old, new) in [(&files[0], "int stock;", "int stock, added;"), (&files[1], "sum * 10", "sum * 1000")] {
        fs::write(file, fs::read_to_string(file).unwrap().replace(old, new)).unwrap();
    }
    javac(&["-g"], &out, &files);
    let reply = client.call("redefine_classes", json!({"classesDir": out}));
    let expected = json!({
        "redefined": ["shop.Till"], "redefinedCount": 1, "failed": [{"fqcn": "shop.Shop"}], "failedCount": 1,
        "skippedNotLoaded": 2, "scannedFiles": 4, "replantedBreakpoints": 1,
    });
    assert_has(&reply, expected);
    assert_contains(reply["failed"][0]["error"].clone(), "Restart");
    let again = client.call("redefine_classes", json!({"classesDir": out, "sinceTimestamp": reply["newestTimestamp"]}));
    assert_has(&again, json!({"redefined": [], "failed": [], "scannedFiles": 4}));
    assert_contains(client.fail("redefine_classes", json!({"classesDir": project.path("missing")})), "missing");

    assert_has(&resume(&client, "continue_execution"), json!({"location": total}));
    assert_contains(resume(&client, "continue_execution")["output"].clone(), "6000 21");
}
