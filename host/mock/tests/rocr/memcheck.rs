//! The HSA device and the tool library under valgrind. `.ci/checks/valgrind` runs these, and sets its options.

use crate::machine::Machine;

#[test]
#[ignore = "needs valgrind"]
fn the_device_misuses_no_memory() {
    Machine::new("gfx90a")
        .expect(0, "valgrind trace_kernel")
        .says("instructions have an address");
}

#[test]
#[ignore = "needs valgrind"]
fn the_tool_misuses_no_memory() {
    let machine = Machine::new("gfx90a");
    let record = "wavetap record --pmc SQ_WAVES --att --att-target-cu 0 -d out -o a";
    machine.expect(0, &format!("{record} -- valgrind $HSA 3"));
    assert_eq!(machine.counters("out/a").len(), 6);
    crate::traces::expect_stitched(&machine, "out", 1);
}
