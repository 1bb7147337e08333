//! The loops of constructed traces.

use super::*;

/// Three trips of an outer loop around four of an inner one, by two waves.
fn nested() -> Script {
    let mut script = Script::new(&[
        SALU,
        SALU,
        VALU,
        SALU,
        branch(-3),
        VALU,
        branch(-6),
        VALU,
        VALU,
        END,
    ]);
    let outer = [vec![1], [2, 3, 4].repeat(4), vec![5, 6]].concat();
    let path = Vec::from_iter(
        [vec![0], outer.repeat(3), vec![7, 8, 9]]
            .concat()
            .into_iter()
            .map(|op| (op, 0)),
    );
    (0..2).for_each(|simd| script.wave([simd, 0], START, &path));
    script
}

#[test]
fn nested_loops_give_their_trips_times_and_mix() {
    let script = nested();
    let dispatch = script.dispatch();
    let [outer, inner] = &dispatch.loops[..] else {
        panic!("{:?}", dispatch.loops)
    };
    assert_eq!(
        (outer.back_edge, outer.header, outer.depth, outer.parent),
        (script.address(6), script.address(1), 0, None)
    );
    assert_eq!(
        (inner.back_edge, inner.depth, inner.parent),
        (script.address(4), 1, Some(outer.back_edge))
    );
    assert_eq!(
        [outer, inner].map(|found| (found.iterations, found.trips)),
        [(6, 3.0), (24, 4.0)]
    );
    let times = [outer, inner].map(|found| {
        (
            found.iteration_cycles.count,
            found.iteration_cycles.min,
            found.iteration_cycles.max,
        )
    });
    assert_eq!(times, [(6, 60.0, 60.0), (24, 12.0, 12.0)]);
    assert_eq!(
        (
            outer.prologue_cycles,
            outer.epilogue_cycles,
            outer.time.cycles
        ),
        (4.0, 12.0, 360)
    );
    assert_eq!(
        outer.mix,
        [
            (Kind::Vector, 5.0),
            (Kind::Scalar, 5.0),
            (Kind::Branch, 5.0)
        ]
        .into()
    );
}

#[test]
fn a_loop_in_focus_is_listed_with_its_inner_loops() {
    let script = nested();
    let query = Query {
        focus: Some(Focus::Loop(script.address(5))),
        ..Query::default()
    };
    let rows = script.report(&query).dispatches.remove(0).listing;
    let expected = [(6, 1), (24, 2), (24, 2), (24, 2), (6, 1), (6, 1)];
    assert_eq!(
        Vec::from_iter(rows.iter().map(|row| (row.cost.executions, row.depth))),
        expected
    );
}

#[test]
fn a_jump_back_from_a_cold_block_is_no_loop() {
    let mut script = Script::new(&[branch(2), VALU, END, SALU, branch(-4), END]);
    script.wave([0, 0], START, &[0, 3, 4, 1, 2].map(|op| (op, 0)));
    assert_eq!(script.dispatch().loops, []);
}

#[test]
fn a_loop_that_is_entered_in_its_middle_is_found() {
    let mut script = Script::new(&[branch(1), VALU, SALU, branch(-3), END]);
    script.wave(
        [0, 0],
        START,
        &[0, 2, 3, 1, 2, 3, 1, 2, 3, 4].map(|op| (op, 0)),
    );
    let found = script.dispatch().loops.remove(0);
    assert_eq!(
        (found.back_edge, found.header, found.iterations),
        (script.address(3), script.address(2), 3)
    );
    assert_eq!(found.iteration_cycles.mean, 12.0);
}
