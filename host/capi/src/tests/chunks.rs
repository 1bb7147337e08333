use super::caller::*;
use crate::exports::rocprof_trace_decoder_build_standalone;
use crate::layouts::*;
use crate::parse::list_tokens;
use std::ops::Range;
use wavetap_core::sqtt::token::Kind;

/// A cut, made as callers make one: the first call only learns its size.
fn cut(
    handle: HandleId,
    number: u64,
    chunk: &[u8],
    Range { start, end }: Range<u64>,
) -> Result<Vec<u8>, Status> {
    let data = chunk.as_ptr().cast();
    let size = chunk.len() as u64;
    let mut out = vec![0u8; 1];
    for expected in [Status::OUT_OF_RESOURCES, Status::SUCCESS] {
        let room = out.as_mut_ptr().cast();
        let mut needed = out.len() as u64;
        // SAFETY: both buffers are as large as is said.
        match unsafe {
            rocprof_trace_decoder_build_standalone(
                handle,
                number,
                data,
                size,
                start,
                end,
                room,
                &mut needed,
            )
        } {
            status if status == expected => out.resize(needed as usize, 0),
            status => return Err(status),
        }
    }
    Ok(out)
}

fn untimed(dispatches: &[Dispatch]) -> Vec<Dispatch> {
    dispatches
        .iter()
        .map(|dispatch| Dispatch {
            time: 0,
            byte_offset: 0,
            ..*dispatch
        })
        .collect()
}

fn parsed(trace: &[u8]) -> Caller {
    let mut caller = Caller::with(&[trace]);
    assert_eq!(caller.parse_data(), Status::SUCCESS);
    caller
}

fn scanned(handle: HandleId, number: u64, chunk: &[u8]) -> Caller {
    let mut caller = Caller::default();
    assert_eq!(caller.scan(handle, number, chunk), Status::SUCCESS);
    caller
}

/// `trace` in two chunks that part after the first launch's registers were written, and before its wave starts.
fn halves(trace: &[u8]) -> (&[u8], &[u8]) {
    let mut starts = Vec::new();
    list_tokens(trace, |timed| {
        starts.push((timed.token().kind(), timed.offset))
    })
    .unwrap();
    let from_wave = starts
        .iter()
        .skip_while(|(kind, _)| *kind != Kind::WAVE_START);
    trace.split_at(
        from_wave
            .map(|(_, bit)| *bit as usize)
            .find(|bit| bit % 8 == 0)
            .unwrap()
            / 8,
    )
}

#[test]
fn a_cut_from_one_dispatch_to_the_next_decodes_to_that_launch_alone() {
    for gfx in GPUS {
        let handle = HandleId::create();
        let trace = trace(gfx, 5);
        let found = scanned(handle, 0, &trace);
        assert_eq!(found.order, [(0, RecordType::Dispatch); 5], "{gfx}");
        assert_eq!(
            untimed(&found.dispatches),
            untimed(&parsed(&trace).dispatches)
        );
        for pair in found.dispatches.windows(2) {
            let alone =
                parsed(&cut(handle, 0, &trace, pair[0].byte_offset..pair[1].byte_offset).unwrap());
            assert_eq!(
                (untimed(&alone.dispatches), alone.waves),
                (untimed(&pair[..1]), vec![program_addresses()]),
                "{gfx}"
            );
        }
    }
}

#[test]
fn registers_and_code_objects_carry_into_the_next_chunk() {
    for gfx in GPUS {
        let handle = HandleId::create();
        let trace = trace(gfx, 3);
        let (first, second) = halves(&trace);
        let found = [
            scanned(handle, 0, first).dispatches,
            scanned(handle, 1, second).dispatches,
        ]
        .concat();
        assert_eq!(
            untimed(&found),
            untimed(&parsed(&trace).dispatches),
            "{gfx}"
        );

        let alone = cut(handle, 1, second, 0..second.len() as u64).unwrap();
        assert!(alone.starts_with(&trace[..8]) && alone.ends_with(second));
        assert_eq!(
            parsed(&alone).waves.last(),
            Some(&program_addresses()),
            "{gfx}"
        );
    }
}

#[test]
fn a_scan_waits_for_the_chunk_before_it_and_then_gives_up() {
    let handle = HandleId::create();
    let trace = trace(GPUS[3], 3);
    let (first, second) = halves(&trace);
    assert_eq!(
        Caller::default().scan(handle, 1, second),
        Status::OUT_OF_RESOURCES
    );
    assert_eq!(cut(handle, 1, second, 0..32), Err(Status::INVALID_ARGUMENT));
    std::thread::scope(|scope| {
        scope.spawn(|| scanned(handle, 0, first));
        let mut caller = Caller::default();
        assert!((0..600).any(|_| caller.scan(handle, 1, second) == Status::SUCCESS));
        assert_eq!(caller.dispatches[0].entry_point, program_addresses()[0]);
    });
}

#[test]
fn a_failing_callback_ends_the_scan_and_the_state_is_still_saved() {
    let handle = HandleId::create();
    let trace = trace(GPUS[0], 3);
    let mut caller = Caller::default();
    caller.answer = Some(Status(77));
    assert_eq!(
        (caller.scan(handle, 0, &trace), caller.order.len()),
        (Status(77), 1)
    );
    assert_eq!(scanned(handle, 1, halves(&trace).1).dispatches.len(), 2);
}

#[test]
fn short_chunks_unknown_headers_and_bad_ranges_are_told_apart() {
    let handle = HandleId::create();
    let trace = trace(GPUS[0], 1);
    let mut caller = Caller::default();
    assert_eq!(caller.scan(handle, 0, &[]), Status::SUCCESS);
    assert_eq!(
        caller.scan(handle, 0, &trace[..7]),
        Status::INVALID_ARGUMENT
    );
    let inside_a_token = 9..64;
    for range in [
        16..24,
        8..trace.len() as u64 + 1,
        u64::MAX - 1..u64::MAX,
        inside_a_token,
    ] {
        assert_eq!(cut(handle, 0, &trace, range), Err(Status::INVALID_ARGUMENT));
    }
    assert!(
        cut(handle, 0, &trace, 0..64)
            .unwrap()
            .ends_with(&trace[8..64])
    );
    for number in 0..2 {
        assert_eq!(scanned(handle, number, &[0xff; 64]).order, []);
        assert_eq!(
            cut(handle, number, &[0xff; 64], 0..64),
            Err(Status::NOT_IMPLEMENTED)
        );
    }
}

#[test]
fn a_cut_at_a_real_dispatch_has_that_dispatch_and_every_later_one() {
    let Some(corpus) = wavetap_testkit::corpus() else {
        return;
    };
    let mut cuts = 0;
    for capture in wavetap_testkit::files(&corpus.join("traces"), "") {
        let trace = std::fs::read(&wavetap_testkit::files(&capture, ".att")[0]).unwrap();
        let handle = HandleId::create();
        let trace = &trace[..trace.len().min(20_000)];
        let found = scanned(handle, 0, trace).dispatches;
        assert_eq!(
            untimed(&found),
            untimed(&parsed(trace).dispatches),
            "{capture:?}"
        );
        if let Some(first) = found.first() {
            let alone = cut(handle, 0, trace, first.byte_offset..trace.len() as u64).unwrap();
            assert_eq!(
                untimed(&parsed(&alone).dispatches),
                untimed(&found),
                "{capture:?}"
            );
            cuts += 1;
        }
    }
    assert!(cuts > 0);
}
