use std::time::{Duration, Instant};

use super::*;
use crate::dap::observing::{Observe, TestEvent, TestState};
use crate::dap::requests::GetThreads;
use crate::languages::Role;
use crate::os::Status;

fn plain() -> (Fixture, TargetId) {
    let mut fixture = Fixture::new();
    let root = fixture.add(Profile::new("plain"));
    (fixture, root)
}

#[test]
fn looking_at_a_stop_or_dropping_its_reply_leaves_it_unseen() {
    let (mut fixture, root) = plain();
    let stop = fixture.publish(root);
    assert!(fixture.state.current_stop().is_ok() && fixture.state.stop_of_thread(None).is_ok());
    Context::default().carry(&stop);
    assert!(matches!(fixture.state.claim_stop(None), Ok(Claim::Unseen)));
    deliver(&stop);
    assert!(matches!(fixture.state.claim_stop(None), Ok(Claim::Seen(..))));
}

#[test]
fn a_claim_on_a_stop_that_another_call_has_left_does_not_release_the_next() {
    let (mut fixture, root) = plain();
    let first = fixture.publish(root);
    assert_eq!(fixture.state.leave(&first, None), Ok(true));
    let second = fixture.publish(root);
    assert!(fixture.state.leave(&first, None).is_err());
    assert!(fixture.state.stops().contains(&second));
}

#[test]
fn a_pause_keeps_a_stop_that_would_have_been_passed_over() {
    let (mut fixture, root) = plain();
    let (halt, stop) = fixture.halt(root);
    assert!(fixture.state.pause(root, 1).is_none());
    assert!(fixture.state.conclude(&halt, passing_over(stop)));
    assert_eq!(fixture.state.current_stop().unwrap().reason, Reason::Pause);
    assert!(fixture.sent(root).is_empty());
}

#[test]
fn a_refused_automatic_resume_goes_back_to_the_worker() {
    let (mut fixture, root) = plain();
    fixture.dismiss(root);
    let seq = fixture.sent(root)[0].0;
    fixture.respond(root, seq, Err("not now".into()));
    let halt = fixture.state.halt_of(root).unwrap();
    let arrivals = fixture.state.take_arrivals(&halt);
    assert!(matches!(&arrivals[..], [Arrival::NotResumed { refusal, .. }] if refusal.ends_with("continue: not now")));
}

#[test]
fn an_adapter_that_answers_nothing_after_a_resume_has_hung() {
    let (mut fixture, root) = plain();
    fixture.dismiss(root);
    for (seconds, is_over) in [(5, false), (8, false), (10, true)] {
        fixture.state.reduce(Input::Tick(Instant::now() + Duration::from_secs(seconds)));
        assert_eq!(fixture.state.is_over(), is_over);
    }
    assert!(fixture.state.not_paused().to_string().contains("plain has hung"));
}

#[test]
fn an_adapter_that_dies_fails_the_run_and_its_requests_but_a_child_only_warns() {
    let (mut fixture, root) = plain();
    let child = fixture.add(Profile::new("second"));
    fixture.state.lifecycle_mut().adapter_started();
    fixture.state.target_mut(child).unwrap().mark_own_adapter();
    fixture.state.reduce(Input::Closed(child, None));
    assert!(!fixture.state.is_over());
    assert!(fixture.state.breakpoints().blind_spot().unwrap().contains("its second ended unexpectedly"));
    let pending = fixture.state.send(root, &GetThreads {});
    fixture.state.reduce(Input::Closed(root, None));
    assert_eq!(
        fixture.state.lifecycle().ending(),
        Some(&Ending::Failed("The adapter plain ended unexpectedly.".into()))
    );
    assert!(pending.is_settled());
}

#[test]
fn the_exit_of_a_program_that_we_started_outranks_the_adapters_word() {
    let (mut fixture, root) = plain();
    fixture.state.lifecycle_mut().program_started(1);
    fixture.event(root, "exited", json!({"exitCode": 0}));
    fixture.event(root, "terminated", json!({}));
    assert!(!fixture.state.is_over());
    fixture.state.reduce(Input::Exited(Role::Program, Status::Code(3)));
    assert_eq!(fixture.state.lifecycle().status(), Some(&Status::Code(3)));
    assert_eq!(fixture.state.lifecycle().ending(), Some(&Ending::Finished));
}

#[test]
fn a_traced_calls_end_is_kept_when_its_process_goes() {
    let (mut fixture, root) = plain();
    fixture.event(root, "mcpTrace", json!({"kind": "returned", "value": {"value": "7"}}));
    fixture.state.reduce(Input::Closed(root, None));
    let events = fixture.state.take_trace_events();
    assert!(matches!(&events[..], [TraceEvent::Returned { value: Some(value) }] if value.value == "7"));
}

#[test]
fn a_printed_end_of_a_test_waits_for_what_its_process_has_sent() {
    let (mut fixture, _) = plain();
    let printed = |state| TestEvent::new("sum", state, None);
    fixture.state.observations_mut().focus_on(Some("sum".into()));
    fixture.state.observations_mut().add_printed_test(printed(TestState::Started));
    let child = fixture.add(Profile::new("second"));
    fixture.state.observations_mut().welcome(child, &Observe::default());
    fixture.state.observations_mut().add_printed_test(printed(TestState::Failed));
    assert!(!fixture.state.observations().has_focused_test_ended());
    fixture.event(child, "terminated", json!({}));
    assert!(fixture.state.observations().has_focused_test_ended());
    assert_eq!(fixture.state.observations().tests()[0].told.state, TestState::Failed);
}

#[test]
fn a_childs_coverage_counts_after_its_tests_end_until_it_outlives_the_test() {
    let (mut fixture, root) = plain();
    fixture.event(root, "mcpTest", json!({"name": "sum", "state": "started"}));
    let child = fixture.add(Profile::new("second"));
    fixture.state.observations_mut().welcome(child, &Observe::default());
    assert_eq!(fixture.state.observations().children_of_ended_tests().count(), 0);
    fixture.event(root, "mcpTest", json!({"name": "sum", "state": "failed"}));
    assert!(fixture.state.observations().children_of_ended_tests().eq([child]));

    let function = json!({"id": 1, "name": "add", "file": "/add.rb", "line": 1});
    fixture.event(child, "mcpCode", json!({"functions": [function], "places": [[1, 1, 2], [2, 1, 3]]}));
    fixture.event(child, "mcpRan", json!({"places": [1]}));
    fixture.state.observations_mut().outlive(child);
    fixture.event(child, "mcpRan", json!({"places": [2]}));
    let observed = fixture.state.observations();
    let ran = observed.tests()[0].ran.as_ref().unwrap();
    assert!(ran.iter().map(|place| observed.code().places()[place].line).eq([2]));
    assert_eq!(observed.children_of_ended_tests().count(), 0);
}
