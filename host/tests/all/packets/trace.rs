//! Trace settings, and what the control buffer says.

use super::{OUTPUT, gpu, stream};
use proptest::prelude::*;
use wavetap_core::pm4::Packets;
use wavetap_core::trace_control::{
    Buffers, EngineTrace, Marker, Record, Settings, Swap, Trace, TraceCounter,
};
use wavetap_core::{BuildError, GpuAddress};

const DATA: GpuAddress = GpuAddress(0x7b12_1ff0_0000);

fn try_trace(name: &str, change: impl FnOnce(&mut Settings)) -> Result<Trace<'static>, BuildError> {
    let mut settings = Settings::default();
    settings.buffer_bytes = 4 << 20;
    change(&mut settings);
    Trace::new(&gpu(name), &settings)
}

/// What the last engine of `mask` reports if the stop stream left `record` for it.
fn result(name: &str, mask: u64, record: Record) -> EngineTrace {
    let trace = try_trace(name, |settings| settings.engine_mask = mask).unwrap();
    let mut records = vec![Record::default(); trace.control_bytes() / size_of::<Record>()];
    records[mask.ilog2() as usize] = record;
    trace
        .results(bytemuck::cast_slice(&records), DATA)
        .unwrap()
        .last()
        .unwrap()
}

fn pointing_at(write_pointer: u32) -> Record {
    Record {
        write_pointer,
        ..Record::default()
    }
}

#[test]
fn an_engines_bytes_lie_in_its_own_share() {
    let engine = result("gfx942", 1 << 31 | 1, pointing_at(0xc000_0003));
    assert_eq!(
        (engine.engine.0, engine.offset, engine.bytes),
        (31, 2 << 20, 96)
    );
    assert_eq!(
        (engine.full, engine.error, engine.dropped, engine.overrun),
        (false, false, None, None)
    );
    assert_eq!(engine.header, Some(0x7c0f_a011));
    assert_eq!(engine.data(&vec![7; 3 << 20]), Some(&[7; 96][..]));
    assert_eq!(engine.data(&[7; 96]), None);
}

#[test]
fn the_write_pointer_is_an_address_that_may_wrap_on_gfx11_0_and_an_offset_elsewhere() {
    let address = DATA.0 + 4096 + (2 << 20);
    for (names, pointer) in [
        (&["gfx1100", "gfx1102"][..], address / 32),
        (&["gfx1030", "gfx1151"], (2 << 20) / 32),
    ] {
        for name in names {
            let engine = result(name, 0b10, pointing_at(pointer as u32));
            assert_eq!(
                (engine.offset, engine.bytes, engine.header),
                (4096, 2 << 20, None),
                "{name}"
            );
        }
    }
}

#[test]
fn the_gfx9_header_has_the_variant_of_its_chip() {
    let variant = |name| result(name, 1, pointing_at(1)).header.unwrap() >> 13 & 7;
    assert_eq!(
        ["gfx906", "gfx908", "gfx90a", "gfx940", "gfx942", "gfx950"].map(variant),
        [4, 4, 4, 5, 5, 6]
    );
}

#[test]
fn a_buffer_without_tokens_is_no_trace_wherever_the_pointer_is() {
    let mut start = vec![0; EngineTrace::PROBE_BYTES];
    start[..4].fill(0x11);
    for pointer in [1 << 20, 1 << 12] {
        let mut engine = result("gfx942", 1, pointing_at(pointer));
        engine.discard_if_blank(&start);
        assert!(engine.blank && !engine.full);
        assert_eq!(
            (engine.bytes, engine.overrun, engine.header),
            (0, None, None)
        );
    }

    start[40] = 1;
    let full = result("gfx942", 1, pointing_at(1 << 20));
    let mut kept = full;
    kept.discard_if_blank(&start);
    assert_eq!(kept, full);
}

#[test]
fn autoflush_is_off_from_gfx10_on_and_stays_on_for_gfx9_as_in_aqlprofile() {
    const AUTOFLUSH_EN: u32 = 1 << 25;
    const AUTO_FLUSH_MODE: u32 = 1 << 29;
    for name in ["gfx906", "gfx90a", "gfx942", "gfx950"] {
        assert_ne!(gpu(name).chip().trace.off & AUTOFLUSH_EN, 0, "{name}");
    }
    for name in ["gfx1030", "gfx1100", "gfx1151", "gfx1201", "gfx1250"] {
        assert_eq!(gpu(name).chip().trace.off & AUTO_FLUSH_MODE, 0, "{name}");
    }
}

#[test]
fn a_write_pointer_past_the_end_is_clamped_and_reported() {
    let engine = result("gfx1201", 1, pointing_at(1 << 20));
    assert_eq!(
        (engine.bytes, engine.overrun, engine.full),
        (4 << 20, Some(32 << 20), true)
    );
}

#[test]
fn each_generation_reports_full_dropped_and_error_in_its_own_bits() {
    let flags = |name, record| {
        let engine = result(name, 1, record);
        (engine.full, engine.error, engine.dropped)
    };
    let none = Record::default();
    assert_eq!(
        flags(
            "gfx90a",
            Record {
                status: 1 << 31,
                count: 9,
                ..none
            }
        ),
        (true, false, None)
    );
    assert_eq!(
        flags(
            "gfx90a",
            Record {
                status: 1 << 28,
                ..none
            }
        ),
        (false, true, None)
    );
    assert_eq!(
        flags(
            "gfx1201",
            Record {
                status: 1 << 24 | 1,
                count: 9,
                ..none
            }
        ),
        (false, true, Some(9))
    );
    assert_eq!(
        flags("gfx1201", Record { status2: 2, ..none }),
        (true, false, Some(0))
    );
    assert_eq!(
        flags("gfx1030", pointing_at(((4 << 20) - 63 * 4096) / 32 - 1)),
        (true, false, Some(0))
    );
}

#[test]
fn an_engine_has_the_clocks_of_its_xcc() {
    let trace = try_trace("gfx942", |settings| settings.engine_mask = 1 << 13).unwrap();
    let mut records = [Record::default(); 32];
    records[3].start_clock = 10;
    records[3].latest_clock = 20;
    let control = bytemuck::cast_slice(&records);
    let engine = trace.results(control, DATA).unwrap().next().unwrap();
    assert_eq!((engine.start_clock, engine.stop_clock), (10, 20));
    assert!(matches!(
        trace.results(&control[1..], DATA),
        Err(BuildError::ShortBuffer { needed: 1280, .. })
    ));
}

#[test]
fn a_poll_says_when_to_swap() {
    let progress = |name, polled_status| {
        let record = Record {
            polled_status,
            polled_write_pointer: 2,
            ..Record::default()
        };
        let trace = try_trace(name, |settings| settings.buffers = 2).unwrap();
        let progress = trace.progress(bytemuck::cast_slice(&[record; 8])).unwrap();
        (progress.full, progress.bytes)
    };
    assert_eq!(
        [progress("gfx90a", 1), progress("gfx90a", 1 << 31)],
        [(false, Some(64)), (true, Some(64))]
    );
    assert_eq!(progress("gfx1201", 1), (true, None));
}

#[test]
fn a_refusal_names_the_limit_and_the_limit_is_accepted() {
    let sized = |bytes| {
        try_trace("gfx1100", |settings| {
            settings.buffer_bytes = bytes;
            settings.engine_mask = 3;
        })
    };
    let Err(BuildError::TraceBufferTooSmall { min, .. }) = sized(4096) else {
        panic!("a tiny buffer is not too small")
    };
    let Err(BuildError::TraceBufferTooLarge { max, .. }) = sized(u64::MAX) else {
        panic!("a huge buffer is not too large")
    };
    assert!(
        sized(min).is_ok()
            && sized(min - 1).is_err()
            && sized(max).is_ok()
            && sized(max + 8192).is_err()
    );

    let refusal =
        |name, change: fn(&mut Settings)| try_trace(name, change).unwrap_err().to_string();
    assert!(
        refusal("gfx942", |settings| settings.target_cu = 16).ends_with("from 0 to 15, not 16")
    );
    assert!(
        refusal("gfx942", |settings| settings.counter_period = Some(32))
            .ends_with("from 0 to 31, not 32")
    );
    assert!(
        refusal("gfx942", |settings| (
            settings.buffers,
            settings.engine_mask
        ) = (2, 3))
        .ends_with("names 2")
    );
    assert!(refusal("gfx1100", |settings| settings.buffers = 2).starts_with("gfx1100 cannot swap"));
}

#[test]
fn misplaced_buffers_are_refused() {
    let trace = try_trace("gfx942", |_| ()).unwrap();
    let refusal = |control, data: &[GpuAddress]| {
        trace
            .start(&mut [0; 256], &Buffers::new(control, data))
            .unwrap_err()
    };
    assert!(matches!(
        refusal(OUTPUT, &[DATA.offset(256)]),
        BuildError::Misaligned {
            alignment: 4096,
            ..
        }
    ));
    assert!(matches!(
        refusal(OUTPUT.offset(4), &[DATA]),
        BuildError::Misaligned { alignment: 8, .. }
    ));
    assert!(matches!(
        refusal(OUTPUT, &[GpuAddress((1 << 48) - 4096)]),
        BuildError::AddressTooHigh { .. }
    ));
    assert_eq!(
        refusal(OUTPUT, &[DATA; 2]),
        BuildError::WrongBufferCount {
            buffers: 1,
            addresses: 2
        }
    );
}

#[test]
fn polls_swaps_and_markers_fit_a_short_buffer() {
    for name in ["gfx942", "gfx1250"] {
        let trace = try_trace(name, |settings| settings.buffers = 2).unwrap();
        let marker = Marker::load(u64::MAX, DATA, 1);
        let streams = [
            stream(|buffer| trace.poll(buffer, OUTPUT)),
            stream(|buffer| trace.swap(buffer, OUTPUT, Swap::new(DATA, DATA, true))),
            stream(|buffer| marker.write(trace.gpu(), buffer)),
        ];
        assert!(
            streams
                .iter()
                .all(|stream| (1..=Trace::SHORT_STREAM_DWORDS).contains(&stream.len()))
        );
    }
}

proptest! {
    #![proptest_config(wavetap_testkit::seeded(300))]

    #[test]
    fn any_settings_are_refused_or_give_exact_sizes_and_results_within_the_buffer(
        name in prop::sample::select(&["gfx906", "gfx942", "gfx1030", "gfx1100", "gfx1201", "gfx1250"][..]),
        (mask, mask_shift, bytes, bytes_shift) in (any::<u64>(), 0..64u32, any::<u64>(), 26..46u32),
        (buffers, simd_select, counters) in (prop::sample::select(&[1, 1, 1, 2, 3][..]), any::<u32>(), 0..3u32),
        noise in any::<[u32; 10]>(),
    ) {
        let trace = try_trace(name, |settings| {
            settings.engine_mask = if buffers == 1 { mask >> mask_shift } else { 1 << (mask_shift % 4) };
            settings.buffer_bytes = bytes >> bytes_shift;
            settings.buffers = buffers;
            settings.simd_select = simd_select;
            for event in 0..counters {
                settings.add_counter(TraceCounter::new(event, 1)).unwrap();
            }
        });
        if let Ok(trace) = trace {
            let sizes = trace.sizes().unwrap();
            let mut commands = vec![0; sizes.commands];
            let data = vec![DATA; buffers as usize];
            let built = trace.build(&mut commands, GpuAddress(0x1000), &Buffers::new(OUTPUT, &data)).unwrap();
            assert_eq!([built.start_dwords.len(), built.stop_dwords.len()], [sizes.start, sizes.stop]);
            assert!(Packets::new(&commands[built.stop_dwords]).all(|packet| packet.is_ok()));
            let control = vec![noise; sizes.control_bytes / size_of::<Record>()];
            let mut end = 0;
            for engine in trace.results(bytemuck::cast_slice(&control), DATA).unwrap() {
                assert!(end <= engine.offset && engine.offset + engine.bytes <= sizes.buffer_bytes);
                end = engine.offset + engine.bytes;
            }
        }
    }
}
