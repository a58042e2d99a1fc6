use super::*;
use crate::dap::observing::Function;
use crate::session::observed::Place;

/// Each function has two lines, and the first of them two branches: places 0 to 3 are `parse`'s, and 4 to 7 `render`'s.
fn ranked(failing: &[usize], passing: &[&[usize]], test_name: &str, stack: &[(usize, i64)]) -> Vec<Suspect> {
    let mut code = Code::default();
    for name in ["parse", "renderHTMLTable"] {
        let function = code.add_function(Function { name: name.into(), line: 1, ..Function::default() }).unwrap();
        for (line, key) in [(2, 0), (2, 1), (2, 2), (3, 0)] {
            code.add_place(Place { function, line, key });
        }
    }
    let set = |places: &[usize]| places.iter().copied().collect::<PlaceSet>();
    rank(&Evidence {
        code: &code,
        is_candidate: &[true, true],
        driver: None,
        failing: &set(failing),
        other_failing: &[],
        passing: &passing.iter().map(|places| set(places)).collect::<Vec<_>>(),
        calls: &[],
        exception: None,
        stack,
        test_name,
        test_file: Path::new(""),
        test_text: "",
        lines: &BTreeMap::new(),
    })
}

fn first(suspects: &[Suspect]) -> (usize, i64, Extent, usize) {
    let Reason::Ran(extent, tally) = suspects[0].reasons[0] else { panic!("{suspects:?}") };
    (suspects[0].function, suspects[0].line, extent, tally.passing)
}

#[test]
fn a_line_that_only_the_failing_test_ran_comes_before_the_branch_that_led_there() {
    let suspects = ranked(&[0, 1, 4, 6, 7], &[&[0, 1, 4, 5], &[0, 1]], "", &[]);
    assert_eq!(first(&suspects), (1, 3, Extent::Line, 0));
}

#[test]
fn a_branch_is_not_passed_off_as_its_line() {
    let suspects = ranked(&[0, 1, 4, 6], &[&[0, 1, 4, 5]], "", &[]);
    assert_eq!(first(&suspects), (1, 2, Extent::Branch, 0));
}

#[test]
fn without_other_evidence_the_odds_are_even() {
    let both = [0, 3, 4, 7];
    assert_eq!(ranked(&both, &[&both], "test_it", &[])[0].likelihood, 0.5);

    let named = ranked(&both, &[&both], "test_html_tables", &[]);
    assert_eq!((named[0].function, &named[0].reasons[1]), (1, &Reason::Name(vec!["html".into(), "table".into()])));
    let raised = ranked(&both, &[&both], "test_it", &[(1, 3)]);
    assert_eq!((raised[0].function, raised[0].line, &raised[0].reasons[1]), (1, 3, &Reason::Innermost));
}
