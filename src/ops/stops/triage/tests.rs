use std::sync::Arc;

use serde_json::{Value, json};

use super::*;
use crate::adapters::Profile;
use crate::dap::{self, StackFrame};
use crate::session::Motion;
use crate::session::fixture::{Fixture, breakpoint};

fn event(body: Value) -> Stopped {
    dap::from_body(body).unwrap()
}

/// A stop whose stack has these functions and lines, innermost first. `lib` is not the user's.
fn stop_at(halt: &Halt, stack: &[(&str, i64)], body: Value) -> Stop {
    let frame = |(name, line): &(&str, i64)| -> StackFrame {
        let hint = (*name == "lib").then_some("subtle");
        dap::from_body(json!({"name": name, "line": line, "source": {"path": "/app/a.x"}, "presentationHint": hint}))
            .unwrap()
    };
    let mut stop = Stop::new(halt.target, halt.dialect.clone(), 1, Reason::Breakpoint, event(body));
    stop.frames = stack.iter().map(frame).collect();
    stop
}

fn motion(halt: &Halt, kind: ResumeKind) -> Motion {
    let from = Arc::new(stop_at(halt, &[("f", 4), ("main", 9)], json!({})));
    Motion {
        kind,
        thread: 1,
        origin: from.frames.first().cloned(),
        depth: 2,
        from,
        steered: false,
        traced: None,
        watch: None,
    }
}

fn halted(profile: Profile) -> (Fixture, Halt) {
    let mut fixture = Fixture::new();
    let target = fixture.add(profile);
    let (halt, _) = fixture.halt(target);
    (fixture, halt)
}

#[test]
fn an_unknown_reason_is_the_end_of_a_step_only_while_one_is_under_way() {
    let (_, mut halt) = halted(Profile::new("plain"));
    let odd = event(json!({"reason": "goto"}));
    assert_eq!(reason_of(&odd, &halt), Reason::Pause);
    halt.motion = Some(motion(&halt, ResumeKind::Over));
    assert_eq!(reason_of(&odd, &halt), Reason::Step);
    halt.is_pausing = true;
    assert_eq!(reason_of(&odd, &halt), Reason::Pause);
    halt.watchpoints = vec![7];
    assert_eq!(
        reason_of(&event(json!({"reason": "breakpoint", "hitBreakpointIds": [7]})), &halt),
        Reason::DataBreakpoint
    );
}

#[test]
fn an_exception_is_worded_from_whatever_the_adapter_gave() {
    let (_, halt) = halted(Profile::new("plain"));
    let mut stop = stop_at(&halt, &[], json!({"text": "SIGSEGV", "description": "bad address"}));
    assert_eq!(exception_of(&stop), Exception { type_name: "SIGSEGV".into(), message: "bad address".into() });
    stop.info = dap::from_body(json!({"exceptionId": "KeyError", "description": "", "details": {"message": "k"}})).ok();
    assert_eq!(exception_of(&stop), Exception { type_name: "KeyError".into(), message: "k".into() });
}

#[test]
fn an_interrupted_step_is_finished_and_a_library_is_left() {
    let (_, halt) = halted(Profile::new("plain"));
    let rest = |kind, stack: &[(&str, i64)]| {
        steer::rest_of_step(&motion(&halt, kind), &stop_at(&halt, stack, json!({})), stack.len())
    };
    assert_eq!(rest(ResumeKind::Over, &[("g", 1), ("f", 4), ("main", 9)]), Some(ResumeKind::Out));
    assert_eq!(rest(ResumeKind::Over, &[("f", 4), ("main", 9)]), Some(ResumeKind::Over));
    assert_eq!(rest(ResumeKind::Over, &[("f", 5), ("main", 9)]), None);
    assert_eq!(rest(ResumeKind::Out, &[("f", 5), ("main", 9)]), Some(ResumeKind::Out));
    assert_eq!(rest(ResumeKind::Out, &[("main", 9)]), None);
    let way_out = |stack: &[(&str, i64)]| {
        steer::way_out_of_library(&motion(&halt, ResumeKind::Into), &stop_at(&halt, stack, json!({})))
    };
    assert_eq!(way_out(&[("lib", 1), ("f", 4)]), Some(ResumeKind::Out));
    assert_eq!(way_out(&[("lib", 1)]), Some(ResumeKind::Continue));
    assert_eq!(way_out(&[("g", 1), ("f", 4)]), None);
}

#[test]
fn of_two_rules_on_a_line_only_the_one_that_the_adapter_names_is_the_cause() {
    let (mut fixture, halt) = halted(Profile::extended("ours"));
    fixture.want(&[breakpoint(1, 4, Some("items")), breakpoint(2, 4, None), breakpoint(3, 8, None)]);
    fixture.state.reconcile(None);
    let seq = fixture.sent(halt.target)[0].0;
    let answers = [11, 12, 13].map(|id| json!({"id": id, "verified": true}));
    fixture.respond(halt.target, seq, Ok(json!({"breakpoints": answers})));
    let keys = |body: Value| {
        let causes = hits::causes(&fixture.state, &stop_at(&halt, &[("f", 4)], body), Some("/app/a.x".as_ref()));
        causes.iter().map(|cause| cause.breakpoint.key).collect::<Vec<_>>()
    };
    assert_eq!(keys(json!({"hitBreakpointIds": [12]})), [2]);
    assert_eq!(keys(json!({})), [1, 2]);
}
