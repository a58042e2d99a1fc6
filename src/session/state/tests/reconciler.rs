use super::*;
use crate::dap::extension::Fact;

/// The entries of each request that reconciling sends to the target.
fn reconcile(fixture: &mut Fixture, target: TargetId) -> Vec<Value> {
    fixture.state.reconcile(Some(target));
    fixture.sent(target).into_iter().map(|(_, request)| request.arguments["breakpoints"].clone()).collect()
}

#[test]
fn each_target_is_told_in_its_own_dialect_and_paths() {
    let mut fixture = Fixture::new();
    let ours = fixture.add(Profile::extended("ours"));
    let plain = fixture.add_mapped(Profile::new("plain"), [("/app".into(), "/srv".into())].into_iter().collect());
    fixture.want(&[breakpoint(1, 4, Some("items")), breakpoint(2, 4, None)]);
    fixture.state.reconcile(None);
    let [to_ours, to_plain] = [ours, plain].map(|target| fixture.sent(target).remove(0).1.arguments);
    let rules = json!([{"line": 4, "mcp": {"key": 1, "condition": "items"}}, {"line": 4, "mcp": {"key": 2}}]);
    assert_eq!((&to_ours["source"]["path"], &to_ours["breakpoints"]), (&json!("/app/a.x"), &rules));
    assert_eq!((&to_plain["source"]["path"], &to_plain["breakpoints"]), (&json!("/srv/a.x"), &json!([{"line": 4}])));
    assert!(!fixture.state.core_judges_any(ours) && fixture.state.core_judges_any(plain));
}

#[test]
fn only_a_changed_file_is_sent_and_an_emptied_one_is_cleared() {
    let mut fixture = Fixture::new();
    let target = fixture.add(Profile::new("plain"));
    fixture.want(&[breakpoint(1, 4, None)]);
    assert_eq!(reconcile(&mut fixture, target), [json!([{"line": 4}])]);
    assert!(reconcile(&mut fixture, target).is_empty());
    fixture.want(&[]);
    assert_eq!(reconcile(&mut fixture, target), [json!([])]);
    assert!(reconcile(&mut fixture, target).is_empty());
}

#[test]
fn a_plain_adapter_gets_a_condition_only_once_it_is_known_to_work_and_stands_alone() {
    let mut fixture = Fixture::new();
    let target = fixture.add(Profile::new("plain"));
    fixture.want(&[breakpoint(1, 4, Some("n > 2"))]);
    assert_eq!(reconcile(&mut fixture, target), [json!([{"line": 4}])]);
    fixture.state.breakpoints_mut().learn(1, Fact::Reached);
    assert_eq!(reconcile(&mut fixture, target), [json!([{"line": 4, "condition": "n > 2"}])]);
    fixture.want(&[breakpoint(1, 4, Some("n > 2")), breakpoint(2, 4, None)]);
    assert_eq!(reconcile(&mut fixture, target), [json!([{"line": 4}])]);
}

#[test]
fn one_target_that_binds_a_breakpoint_outweighs_one_that_does_not() {
    let mut fixture = Fixture::new();
    let targets = [(); 2].map(|()| fixture.add(Profile::extended("ours")));
    fixture.want(&[breakpoint(1, 4, None)]);
    fixture.state.reconcile(None);
    let answers =
        [json!({"verified": true, "line": 5}), json!({"verified": false, "message": "no", "mcpFact": "notLoaded"})];
    for (target, answer) in targets.into_iter().zip(answers) {
        let seq = fixture.sent(target)[0].0;
        fixture.respond(target, seq, Ok(json!({"breakpoints": [answer]})));
    }
    let tally = fixture.state.breakpoints().tally(1);
    assert_eq!(
        (tally.verified, tally.bound_line, tally.fact, &tally.message),
        (true, Some(5), Some(Fact::Loaded), &None)
    );
}
