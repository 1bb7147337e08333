//! wavetap's records in AMD's layouts.

use crate::callbacks::{Callback, RecordsFn};
use crate::layouts::{self as c, RecordType, Status};
use wavetap_core::sqtt::{self, CutPoint, Location, Origin, Records};
use wavetap_decode::decode::{Delivery, Stitched};

/// The sender of records to the caller's callback.
pub(crate) struct RecordSender {
    callback: Callback<RecordsFn>,
    /// Each wave's arrays take the place of the last one's.
    timeline: Vec<c::WaveState>,
    instructions: Vec<c::Inst>,
}

impl RecordSender {
    pub(crate) fn new(callback: Callback<RecordsFn>) -> Self {
        Self {
            callback,
            timeline: Vec::new(),
            instructions: Vec::new(),
        }
    }

    pub(crate) fn deliver(&mut self, delivery: Delivery<'_>) -> Status {
        match delivery {
            Delivery::Generation(major) => self.callback.send_generation(major),
            Delivery::RealtimeHz(hertz) => {
                self.callback.send(RecordType::RtFrequency, &mut [hertz])
            }
            Delivery::Info(info) => self.callback.send(RecordType::Info, &mut [info as u32]),
            Delivery::Wave(wave) => self.wave(wave),
            Delivery::Records(Records::Occupancy(batch)) => {
                self.batch(RecordType::Occupancy, batch, occupancy)
            }
            Delivery::Records(Records::Dispatches(batch)) => {
                self.batch(RecordType::Dispatch, batch, dispatch)
            }
            Delivery::Records(Records::Events(batch)) => {
                self.batch(RecordType::Event, batch, event)
            }
            Delivery::Records(Records::Counters(batch)) => {
                self.batch(RecordType::PerfEvent, batch, counters)
            }
            Delivery::Records(Records::ShaderData(batch)) => {
                self.batch(RecordType::ShaderData, batch, shader_data)
            }
            Delivery::Records(Records::Realtime(batch)) => {
                self.batch(RecordType::Realtime, batch, realtime)
            }
            Delivery::Records(Records::OtherSimd(batch)) => {
                self.batch(RecordType::InstOtherSimd, batch, other_simd)
            }
            _ => Status::SUCCESS,
        }
    }

    pub(crate) fn deliver_cut_point(&self, byte_offset: u64, cut_point: &CutPoint) -> Status {
        match cut_point {
            CutPoint::Dispatch(found) => self.callback.send(
                RecordType::Dispatch,
                &mut [c::Dispatch {
                    byte_offset,
                    ..dispatch(found)
                }],
            ),
            CutPoint::Event(found) => self.callback.send(
                RecordType::Event,
                &mut [c::Event {
                    byte_offset,
                    ..event(found)
                }],
            ),
        }
    }

    fn batch<A, B>(&self, kind: RecordType, batch: &[A], convert: impl Fn(&A) -> B) -> Status {
        match batch {
            [only] => self.callback.send(kind, &mut [convert(only)]),
            _ => self
                .callback
                .send(kind, &mut Vec::from_iter(batch.iter().map(convert))),
        }
    }

    fn wave(&mut self, stitched: &Stitched<'_>) -> Status {
        let states = stitched.timeline.iter();
        self.timeline.clear();
        self.timeline.extend(states.map(|span| c::WaveState {
            state: span.state().0.into(),
            duration: span.cycles() as i32,
        }));

        let lines = stitched.program.lines();
        self.instructions.clear();
        self.instructions
            .extend(
                stitched
                    .instructions
                    .iter()
                    .zip(stitched.lines)
                    .map(|(executed, line)| c::Inst {
                        bits: (executed.stall() as u32) << 8 | u32::from(executed.category().0),
                        duration: executed.duration() as i32,
                        time: executed.time(),
                        pc: lines[line.index()].pc.into(),
                    }),
            );

        let sqtt::Wave {
            begin,
            end,
            location: Location { cu, simd, slot },
            origin,
            contexts,
            ..
        } = stitched.wave;
        let wave = c::Wave {
            cu,
            simd,
            wave_id: slot,
            contexts,
            dispatcher: origin.me << 4 | origin.pipe,
            workgroup_id: origin.workgroup,
            cluster_id: origin.cluster,
            reserved: 0,
            size: size_of::<c::Wave>() as u64,
            begin_time: begin,
            end_time: end,
            timeline_size: self.timeline.len() as u64,
            instructions_size: self.instructions.len() as u64,
            timeline_array: self.timeline.as_mut_ptr(),
            instructions_array: self.instructions.as_mut_ptr(),
        };
        self.callback.send(RecordType::Wave, &mut [wave])
    }
}

impl From<sqtt::Pc> for c::Pc {
    #[inline]
    fn from(pc: sqtt::Pc) -> Self {
        Self {
            address: pc.address,
            code_object_id: pc.code_object,
        }
    }
}

fn occupancy(record: &sqtt::Occupancy) -> c::Occupancy {
    let Location { cu, simd, slot } = record.location;
    let Origin {
        me,
        pipe,
        workgroup,
        cluster,
        ..
    } = record.origin;
    let field = |value: u8, start: u32, bits: u32| (u32::from(value) & ((1 << bits) - 1)) << start;
    let bits = field(record.is_start().into(), 0, 1)
        | field(me, 1, 3)
        | field(pipe, 4, 4)
        | field(record.is_extended().into(), 8, 1)
        | field(workgroup, 9, 7)
        | field(cluster, 16, 5);
    c::Occupancy {
        pc: record.pc.into(),
        time: record.time,
        reserved: 0,
        cu,
        simd,
        wave_id: slot,
        bits,
    }
}

fn dispatch(record: &sqtt::Dispatch) -> c::Dispatch {
    c::Dispatch {
        size: size_of::<c::Dispatch>() as u64,
        time: record.time,
        me_id: record.me,
        pipe_id: record.pipe,
        user_sgprs: record.user_sgprs,
        flags: record.flags,
        vgprs: record.vgprs,
        sgprs: record.sgprs,
        lds_size: record.lds_bytes,
        thread_dim: record.workgroup,
        dispatch_pkt_addr: 0,
        byte_offset: 0,
        entry_point: record.entry.into(),
    }
}

fn event(record: &sqtt::Event) -> c::Event {
    c::Event {
        size: size_of::<c::Event>() as u64,
        time: record.time,
        kind: record.kind.0.into(),
        me_id: record.me,
        pipe_id: record.pipe,
        flags: record.flags.into(),
        payload: record.payload.into(),
        byte_offset: 0,
    }
}

fn counters(
    &sqtt::CounterSample {
        time,
        values,
        cu,
        bank,
        ..
    }: &sqtt::CounterSample,
) -> c::PerfEvent {
    c::PerfEvent {
        time,
        events: values,
        cu,
        bank,
        padding: [0; 6],
    }
}

fn shader_data(
    &sqtt::ShaderData {
        time,
        value,
        location,
        flags,
        ..
    }: &sqtt::ShaderData,
) -> c::ShaderData {
    let Location { cu, simd, slot } = location;
    c::ShaderData {
        time,
        value: value.into(),
        cu,
        simd,
        wave_id: slot,
        flags,
        reserved: 0,
    }
}

fn realtime(record: &sqtt::Realtime) -> c::Realtime {
    c::Realtime {
        shader_clock: record.time,
        realtime_clock: record.ticks,
        reserved: 0,
    }
}

fn other_simd(
    &sqtt::OtherSimd {
        time,
        cycles,
        cu,
        category,
        ..
    }: &sqtt::OtherSimd,
) -> c::InstOtherSimd {
    let size = size_of::<c::InstOtherSimd>() as u64;
    c::InstOtherSimd {
        size,
        time,
        cycles,
        wgp: cu,
        category: category.0,
        padding: 0,
    }
}
