//! The streams that AMD's builder makes check the simulator itself: they must work on it, except where they are known
//! to be wrong, and there they must not.

use crate::common::*;
use serde_json::Value;
use wavetap_core::GpuAddress;
use wavetap_core::chip::{Attributes, Block};
use wavetap_host::Families;
use wavetap_sim::{Cell, Fault, Memory, Place};
use wavetap_testkit::{files, pm4};

fn dwords(text: &Value) -> Vec<u32> {
    text.as_str()
        .unwrap()
        .split(' ')
        .map(|dword| u32::from_str_radix(dword, 16).unwrap())
        .collect()
}

fn address(text: &Value) -> GpuAddress {
    GpuAddress(u64::from_str_radix(&text.as_str().unwrap()[2..], 16).unwrap())
}

fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Puts `stream` where AMD's own AQL packet points, and executes that packet.
fn run(bench: &mut Bench, packet: &Value, stream: &Value) -> Result<(), Fault> {
    let packet: [u32; 16] = dwords(packet).try_into().unwrap();
    bench.put(
        GpuAddress(u64::from(packet[3]) << 32 | u64::from(packet[2])),
        bytemuck::cast_slice(&dwords(stream)),
    );
    bench.execute(packet).map(drop)
}

/// The requested events whose values did not arrive at their coordinates.
fn misread_events(case: &Value) -> Result<Vec<usize>, Fault> {
    let agent = reference_agent(case);
    let chip = gpu(&agent).chip();
    let mut bench = Bench::new(fingerprints(&agent));
    let output = address(&case["output_address"]);
    bench.heap.map(output, number(&case["output_bytes"]).into());
    run(&mut bench, &case["aql"]["start"], &case["start"])?;
    let work = bench.dispatch(3)?.work;
    run(&mut bench, &case["aql"]["read"], &case["read"])?;
    run(&mut bench, &case["aql"]["stop"], &case["stop"])?;
    assert!(!bench.engine.is_collecting());

    let mut misread = Vec::new();
    for row in list(case.get("written").unwrap_or(&case["samples"]))
        .iter()
        .filter(|row| !row[1].is_null())
    {
        let [cell, index, xcc, io_die, engine, array, wgp, instance] =
            std::array::from_fn(|at| number(&row[at]));
        let event = &case["events"][index as usize];
        let block = chip.block_named(event["block"].as_str().unwrap()).unwrap();
        let die = match () {
            () if block.has(Attributes::IO_DIE) => 0,
            () if block.has(Attributes::CHIPLET) => io_die,
            () => xcc,
        };
        let place = Place {
            die,
            engine,
            array,
            wgp,
            instance,
        };
        let mut wanted = Cell::new(block.id, number(&event["event"]), place);
        wanted.accumulated = event["flags"] != 0;
        let found = u64::from_le_bytes(bench.get(output.offset(8 * u64::from(cell))));
        if found != bench.engine.model().expected(&work, wanted) {
            misread.push(index as usize);
        }
    }
    Ok(misread)
}

/// Whether the request itself keeps its `index`th event from being counted, whatever the builder.
fn is_hopeless(case: &Value, index: usize) -> bool {
    let agent = reference_agent(case);
    let chip = gpu(&agent).chip();
    let events = list(&case["events"]);
    let block_of =
        |event: &Value| -> &Block { chip.block_named(event["block"].as_str().unwrap()).unwrap() };
    let event = &events[index];
    let block = block_of(&events[index]);
    let siblings = || {
        events
            .iter()
            .filter(|other| other["block"] == event["block"])
    };
    let one_register_set =
        block.has(Attributes::PER_WGP) || block.has(Attributes::IO_DIE) && agent.xccs == 1;
    let overwritten =
        one_register_set && siblings().any(|other| other["instance"] != event["instance"]);
    let starts_perfmon = events
        .iter()
        .any(|event| block_of(event).has(Attributes::PERFMON));
    let never_started =
        block.has(Attributes::GUS) || block.name.as_str() == "GCR" && !starts_perfmon;
    let sums_a_sum = event["flags"] == 2
        && siblings().any(|other| other["flags"] == 1 && other["event"] == event["event"]);
    overwritten || never_started || sums_a_sum
}

fn check_counter_streams(prefix: &str) {
    let Some(folder) = pm4() else { return };
    let paths = files(&folder.join("counters"), ".jsonl").into_iter();
    let mut right = 0;
    let mut hopeless = 0;
    let mut known_wrong = 0;
    let mut surprises = Vec::new();
    for path in paths.filter(|path| {
        path.file_name()
            .unwrap()
            .to_string_lossy()
            .starts_with(prefix)
    }) {
        for case in reference_cases(&path) {
            // AMD reports the first of these from the wrong cells, but the rows say where the values really are.
            let is_wrong = list(&case["quirks"])
                .iter()
                .any(|quirk| quirk != "layout_mismatch")
                || case["name"] == "harvested-56cu";
            match misread_events(&case) {
                Ok(misread) if misread.is_empty() && !is_wrong => right += 1,
                Ok(misread)
                    if !is_wrong && misread.iter().all(|&event| is_hopeless(&case, event)) =>
                {
                    hopeless += 1
                }
                outcome if is_wrong && outcome != Ok(vec![]) => known_wrong += 1,
                outcome => {
                    surprises.push(format!("{} {}: {outcome:?}", path.display(), case["name"]))
                }
            }
        }
    }
    println!(
        "{prefix}: {right} right, {hopeless} right but for events that cannot count, {known_wrong} known faults"
    );
    assert!(right > 0 && surprises.is_empty(), "{surprises:#?}");
}

#[test]
fn amds_gfx9_counter_streams_put_each_value_at_its_coordinates() {
    check_counter_streams("gfx90");
}

#[test]
fn amds_mi300_counter_streams_put_each_value_at_its_coordinates() {
    for target in ["gfx942", "gfx950"] {
        check_counter_streams(target);
    }
}

#[test]
fn amds_rdna_counter_streams_put_each_value_at_its_coordinates_unless_known_not_to() {
    for target in ["gfx10", "gfx11", "gfx120"] {
        check_counter_streams(target);
    }
}

#[test]
fn amds_mi400_counter_streams_put_each_value_at_its_coordinates_unless_known_not_to() {
    check_counter_streams("gfx125");
}

fn check_trace(case: &Value) -> Result<(), Fault> {
    let agent = reference_agent(case);
    let mut bench = Bench::new(fingerprints(&agent));
    if case["kind"] == "marker" {
        return run(&mut bench, &case["aql"], &case["stream"]);
    }
    let control = address(&case["control_address"]);
    bench
        .heap
        .map(control, number(&case["control_bytes"]).into());
    for buffer in list(&case["data_addresses"]) {
        bench.heap.map(
            address(buffer),
            case["settings"]["buffer_size"]
                .as_u64()
                .unwrap_or(192 << 20),
        );
    }
    run(&mut bench, &case["aql"]["start"], &case["start"])?;
    bench.dispatch(agent.shader_engines)?;
    for stream in case
        .get("poll")
        .into_iter()
        .chain(list(&case["swaps"]).iter().map(|swap| &swap["stream"]))
    {
        // A swap on gfx9 waits until the trace is no longer busy, which takes a buffer that is filling.
        bench.pm4(&dwords(stream)).or_else(|fault| {
            if fault == Fault::Hang {
                Ok(())
            } else {
                Err(fault)
            }
        })?;
    }
    run(&mut bench, &case["aql"]["stop"], &case["stop"])?;
    assert!(!bench.engine.is_collecting());

    for part in list(&case["se_buffers"]) {
        let start = address(&part["address"]);
        let record = control.offset(40 * u64::from(number(&part["se"])));
        // The pointer is read as aqlprofile reads it, with nothing from wavetap's tables.
        let pointer = u64::from(u32::from_le_bytes(bench.get(record.offset(8)))) % (1 << 29) * 32;
        let absolute = (agent.gfx.major, agent.gfx.minor) == (11, 0);
        let mut tokens = vec![
            0;
            if absolute {
                pointer.wrapping_sub(start.0) % (1 << 29)
            } else {
                pointer
            } as usize
        ];
        assert!(bench.heap.read(start, &mut tokens));
        assert!(
            tokens.iter().filter(|&&byte| byte != 0).count() > 16,
            "{} has no tokens in {part}",
            case["name"]
        );
        if agent.gfx.major > 9 {
            let info = Families::linked()
                .get(agent.gfx)
                .unwrap()
                .recognise(&tokens)
                .unwrap();
            // Some headers have three bits for it.
            assert_eq!(
                u32::from(info.cu) % 8,
                number(&case["settings"]["target_cu"]) % 8
            );
        }
    }
    Ok(())
}

#[test]
fn amds_trace_streams_leave_tokens_in_each_engines_share_and_their_length_in_its_record() {
    let Some(folder) = pm4() else { return };
    let mut checked = 0;
    for path in files(&folder.join("trace"), ".jsonl") {
        for case in reference_cases(&path) {
            assert_eq!(
                check_trace(&case),
                Ok(()),
                "{} {}",
                path.display(),
                case["name"]
            );
            checked += 1;
        }
    }
    println!("{checked} trace and marker streams ran");
    assert!(checked > 0);
}
