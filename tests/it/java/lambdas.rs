//! Lambdas and method references in expressions.

use serde_json::json;

use super::{at, debug, resume};
use crate::support::{assert_contains, assert_has};

#[test]
fn they_give_what_the_compiled_code_would() {
    let Some((client, _)) = debug("Streams", json!({"breakpoints": [at("Streams.java", "look")]})) else { return };
    for (expression, result) in [
        ("xs.stream().filter(x -> x > 1).count()", "3"),
        ("xs.stream().map(x -> x * limit).toList()", "[2, 4, 6, 2000]"),
        (r#"items.stream().filter(this::isDear).map(Item::name).collect(Collectors.joining("+"))"#, r#""jam+ham""#),
        (r#"items.stream().filter(i -> isDear(i) && i.name.startsWith("h")).findFirst().get().price"#, "20"),
        (
            "items.stream().sorted(Comparator.comparing(Item::price).reversed().thenComparing(Item::name)).toList().get(0).name",
            r#""ham""#,
        ),
        (
            "items.stream().collect(Collectors.groupingBy(i -> i.price, TreeMap::new, Collectors.counting()))",
            "{5: 1, 20: 2}",
        ),
        ("xs.stream().mapToDouble(x -> x).average().getAsDouble()", "251.5"),
        ("xs.stream().map(x -> x > 2 ? 1 : x / 2.0).toList()", "[0.5, 1.0, 1.0, 1.0]"),
        ("xs.stream().reduce(0, Integer::sum)", "1006"),
        ("xs.stream().map(String::valueOf).toArray(String[]::new)", r#"["1", "2", "3", "1000"]"#),
        (r#"IntStream.range(1, 2).mapToObj(i -> new Item("n" + i, i)).toList()"#, r#"[Item[name="n1", price=1]]"#),
        ("xs.stream().map(x -> { int y = x + 1; if (y > 3) return -y; y++; return y; }).toList()", "[3, 4, -4, -1001]"),
        ("items.stream().filter(i -> xs.stream().anyMatch(x -> x * 5 == i.price)).count()", "1"),
        // Two boxes are compared by identity, and an overload is chosen by the declared type.
        ("xs.stream().anyMatch(x -> x == 1000)", "true"),
        ("xs.stream().anyMatch(x -> x == Integer.valueOf(1000))", "false"),
        (r#"xs.stream().map(x -> kind(hidden) + kind("")).findAny().get()"#, r#""objecttext""#),
        ("xs.parallelStream().mapToInt(x -> x + 1).sum()", "1010"),
        ("xs.forEach(x -> total += x)", "void"),
        ("xs.removeIf(x -> x % 2 == 1)", "true"),
        ("(op = (a, b) -> a * b).applyAsInt(6, 7)", "42"),
    ] {
        assert_eq!(client.eval(expression), result, "{expression}");
    }
    for (expression, complaint) in [
        ("x -> x", "has no type by itself"),
        ("xs.stream().map(x -> x / 0).toList()", "ArithmeticException: / by zero"),
        ("xs.stream().map(x -> x.nope()).toList()", "java.lang.Integer has no method nope"),
        ("xs.stream().map(x -> xs.elementData).toList()", "java.base does not open the field elementData"),
        ("xs.forEach(x -> limit++)", "cannot assign to limit"),
        ("xs.forEach(x -> { while (true) {} })", "while loop"),
    ] {
        assert_contains(client.fail("evaluate_expression", json!({"expression": expression})), complaint);
    }
    assert_has(&resume(&client, "continue_execution"), json!({"exitCode": 0, "output": "10 1006\n"}));
}
