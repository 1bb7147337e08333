//! Counters: their sizes, their three streams, and their values.

use crate::boundary::{
    Array, Failure, Message, Out, Status, Text, defined, fill, given, report, slice, slice_mut,
};
use crate::gpu::{CommandMemory, Device, Stream, open, write_commands};
use std::mem::MaybeUninit;
use wavetap_core::chip::Name;
use wavetap_core::counters::{self, Accumulate, Coordinates, Layout, Request};
use wavetap_core::topology::Gpu;
use wavetap_core::{BuildError, GpuAddress};

const CONCURRENT: u32 = 1;
const UNVERIFIED_PATHS: u32 = 2;

/// `wavetap_event`.
#[repr(C)]
struct Event {
    block: Text,
    instance: u32,
    number: u32,
    accumulate: u32,
}

/// `wavetap_counters`.
#[repr(C)]
struct Counters {
    events: Array<Event>,
    flags: u32,
}

/// `wavetap_counter_sizes`.
#[repr(C)]
struct Sizes {
    command_dwords: usize,
    output_bytes: usize,
    samples: usize,
}

/// `wavetap_sample`.
#[repr(C)]
struct Sample {
    value: u64,
    event: u32,
    measured: u32,
    coordinates: [i16; 6],
}

impl Event {
    fn resolve(&self, gpu: &Gpu<'_>) -> Result<counters::Event, Failure> {
        let name = self.block.get("events[].block")?;
        let unknown = || Failure::UnknownBlock {
            gfx: gpu.topology().gfx,
            name: Name::new(name),
        };
        let block = gpu.chip().block_named(name).ok_or_else(unknown)?;
        let accumulate = [Accumulate::No, Accumulate::Low, Accumulate::High]
            [defined(self.accumulate, 2, "events[].accumulate")? as usize];
        Ok(counters::Event::new(block.id, self.instance, self.number).accumulated(accumulate))
    }
}

impl From<counters::Sample> for Sample {
    fn from(sample: counters::Sample) -> Self {
        let Coordinates {
            xcc,
            io_die,
            engine,
            array,
            wgp,
            instance,
            ..
        } = sample.at;
        Self {
            value: sample.value.unwrap_or(0),
            event: sample.event as u32,
            measured: sample.value.is_some().into(),
            coordinates: [xcc, io_die, engine, array, wgp, Some(instance)]
                .map(|index| index.map_or(-1, i16::from)),
        }
    }
}

fn lay_out(
    device: Option<&Device>,
    counters: Option<&Counters>,
) -> Result<Layout<'static>, Failure> {
    let gpu = open(device)?;
    let counters = given(counters, "counters")?;
    let flags = defined(
        counters.flags,
        CONCURRENT | UNVERIFIED_PATHS,
        "counters->flags",
    )?;
    let asked = counters.events.get("counters->events")?;
    let mut events = heapless::Vec::<_, { Layout::MAX_COUNTERS }>::new();
    let value = asked.len() as u64;
    let max = Layout::MAX_COUNTERS as u64;
    for event in asked {
        let too_many = |_| BuildError::OutOfRange {
            what: "the number of events",
            value,
            min: 1,
            max,
        };
        events.push(event.resolve(&gpu)?).map_err(too_many)?;
    }
    let request = Request::new(&events)
        .concurrent(flags & CONCURRENT != 0)
        .unverified_paths(flags & UNVERIFIED_PATHS != 0);
    Ok(Layout::new(&gpu, &request)?)
}

#[unsafe(no_mangle)]
extern "C" fn wavetap_counters_measure(
    device: Option<&Device>,
    counters: Option<&Counters>,
    sizes: Out<'_, Sizes>,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        let layout = lay_out(device, counters)?;
        let counters::Sizes {
            commands,
            output_bytes,
            ..
        } = layout.sizes()?;
        given(sizes, "sizes")?.write(Sizes {
            command_dwords: commands,
            output_bytes,
            samples: layout.cells().count(),
        });
        Ok(())
    })
}

#[unsafe(no_mangle)]
extern "C" fn wavetap_counters_build(
    device: Option<&Device>,
    counters: Option<&Counters>,
    commands: Option<&CommandMemory>,
    output: GpuAddress,
    streams: Out<'_, [Stream; 3]>,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        let layout = lay_out(device, counters)?;
        let built = write_commands(commands, |dwords, address| {
            layout.build(dwords, address, output)
        })?;
        given(streams, "streams")?.write([
            Stream::new(built.start, built.start_dwords),
            Stream::new(built.read, built.read_dwords),
            Stream::new(built.stop, built.stop_dwords),
        ]);
        Ok(())
    })
}

#[unsafe(no_mangle)]
unsafe extern "C" fn wavetap_counters_parse(
    device: Option<&Device>,
    counters: Option<&Counters>,
    output: *const u8,
    output_bytes: usize,
    samples: *mut MaybeUninit<Sample>,
    capacity: usize,
    error: Out<'_, Message>,
) -> Status {
    report(error, || {
        // SAFETY: the caller lends both buffers for the call.
        let (output, room) = unsafe {
            (
                slice(output, output_bytes, "output")?,
                slice_mut(samples, capacity, "samples")?,
            )
        };
        fill(
            room,
            lay_out(device, counters)?
                .results(output)?
                .map(Sample::from),
            "samples",
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::boundary::c::{array, call, text};
    use std::ffi::CStr;

    const OUTPUT: GpuAddress = GpuAddress(0x20_0000);

    fn events(block: &'static CStr, count: u32) -> Counters {
        let events = (0..count).map(|number| Event {
            block: text(block),
            instance: 0,
            number,
            accumulate: 0,
        });
        Counters {
            events: array(events.collect()),
            flags: 0,
        }
    }

    fn measure(device: &Device, counters: &Counters) -> Result<Sizes, (Status, String)> {
        call(|sizes, error| wavetap_counters_measure(Some(device), Some(counters), sizes, error))
    }

    #[test]
    fn the_measured_memory_is_just_enough_for_the_builders_streams() {
        for device in Device::of_each_family() {
            let gpu = open(Some(&device)).unwrap();
            let asked = events(c"grbm", 2);
            let build = |dwords: &mut [u32]| {
                let memory = CommandMemory::of(dwords);
                call(|out, error| {
                    wavetap_counters_build(
                        Some(&device),
                        Some(&asked),
                        Some(&memory),
                        OUTPUT,
                        out,
                        error,
                    )
                })
            };
            let mut dwords = vec![0; measure(&device, &asked).unwrap().command_dwords];
            let mut expected = dwords.clone();
            let native = [0, 1].map(|number| {
                counters::Event::new(gpu.chip().block_named("GRBM").unwrap().id, 0, number)
            });
            let layout = Layout::new(&gpu, &Request::new(&native)).unwrap();
            let built = layout
                .build(&mut expected, CommandMemory::ADDRESS, OUTPUT)
                .unwrap();

            assert_eq!(
                build(&mut dwords).unwrap()[1],
                Stream::new(built.read, built.read_dwords)
            );
            assert_eq!(dwords, expected);
            assert_eq!(build(&mut dwords[1..]).unwrap_err().0, Status::ShortBuffer);
        }
    }

    #[test]
    fn each_sample_has_its_value_and_only_the_coordinates_of_its_block() {
        let device = Device::small(c"gfx90a");
        let asked = events(c"SQ", 1);
        let output = [11u64, 22].map(u64::to_le_bytes);
        let parse = |capacity| {
            call(|samples: Out<'_, [Sample; 2]>, error| {
                let output = output.as_ptr().cast();
                let samples = samples.unwrap().as_mut_ptr().cast();
                // SAFETY: both buffers are as large as is said.
                unsafe {
                    wavetap_counters_parse(
                        Some(&device),
                        Some(&asked),
                        output,
                        16,
                        samples,
                        capacity,
                        error,
                    )
                }
            })
        };
        let samples = parse(2)
            .unwrap()
            .map(|sample| (sample.value, sample.measured, sample.coordinates));
        assert_eq!(
            samples,
            [
                (11, 1, [0, -1, 0, -1, -1, 0]),
                (22, 1, [0, -1, 1, -1, -1, 0])
            ]
        );
        assert_eq!(parse(1).err().unwrap().0, Status::ShortBuffer);
    }

    #[test]
    fn a_refusal_names_its_cause() {
        for (target, asked, status, words) in [
            (
                c"gfx803",
                events(c"SQ", 1),
                Status::UnsupportedGpu,
                "\"gfx803\" is not",
            ),
            (
                c"gfx942",
                events(c"GL2C", 1),
                Status::InvalidArgument,
                "no counter block \"GL2C\"",
            ),
            (
                c"gfx942",
                Counters {
                    flags: 4,
                    ..events(c"SQ", 1)
                },
                Status::InvalidArgument,
                "counters->flags",
            ),
            (
                c"gfx942",
                events(c"SQ", 9),
                Status::Refused,
                "8 counter slots",
            ),
            (c"gfx942", events(c"SQ", 0), Status::Refused, "no counters"),
            (c"gfx942", events(c"SQ", 5000), Status::Refused, "not 5000"),
        ] {
            let refusal = measure(&Device::small(target), &asked).err().unwrap();
            assert!(
                refusal.0 == status && refusal.1.contains(words),
                "{refusal:?}"
            );
        }
        assert_eq!(
            wavetap_counters_measure(None, None, None, None),
            Status::InvalidArgument
        );
    }
}
