//! wavetap's streams against those of AMD's own aqlprofile, for seeded random requests.
//!
//! wavetap follows later sources than the library that ROCm 7.2 has. With the [differences](Difference) that the manual
//! lists the streams must be equal, and without any one of them they must not be.

mod differences;
mod requests;

use crate::machine::Machine;
use crate::runtime::RUNTIME;
use differences::{Difference, listed};
use requests::Request;
use serde_json::Value;
use wavetap_core::aql::AqlPacket;
use wavetap_core::counters::{self, Layout};
use wavetap_core::topology::Gpu;
use wavetap_core::trace_control::{Buffers, Trace};
use wavetap_core::{BuildError, Gfx, GpuAddress};
use wavetap_host::Families;
use wavetap_host::agent::Agent;

/// The library refuses the first three, and the runtime does not know the others.
const UNSERVED: [&str; 6] = ["gfx904", "gfx909", "gfx90c", "gfx940", "gfx941", "gfx1250"];
const MAX_DWORDS: usize = 1 << 18;

/// The answer of aqlprofile to a request.
struct Answer {
    /// The buffers, in the order of allocation: the output buffer of counters, or the control and the data buffer of a trace.
    buffers: Vec<GpuAddress>,
    /// Start, stop and read, as far as the request has them. A refusal has none.
    streams: Vec<Vec<u32>>,
    packets: Vec<Vec<u32>>,
}

impl Answer {
    fn parse(line: &str) -> Self {
        let answer: Value = serde_json::from_str(line).unwrap();
        let list = |key: &str| answer[key].as_array().unwrap().iter();
        let dwords = |text: &Value| {
            let words = text.as_str().unwrap().split_whitespace();
            Vec::from_iter(words.map(|word| u32::from_str_radix(word, 16).unwrap()))
        };
        Self {
            buffers: list("buffers")
                .map(|at| GpuAddress(at.as_u64().unwrap()))
                .collect(),
            streams: list("packets").map(|it| dwords(&it["stream"])).collect(),
            packets: list("packets").map(|it| dwords(&it["aql"])).collect(),
        }
    }

    /// A refused request may have no buffers, and then any address serves.
    fn buffer(&self, index: usize) -> GpuAddress {
        self.buffers.get(index).copied().unwrap_or_default()
    }
}

fn ask_aqlprofile(agent: &Agent, requests: &[Request]) -> Vec<Answer> {
    let machine = Machine::new(&agent.gfx.to_string());
    let lines: String = requests.iter().map(Request::line).collect();
    std::fs::write(machine.path("requests"), lines).unwrap();
    // The library opens itself again, under a name that only a development package has.
    std::os::unix::fs::symlink(
        RUNTIME.libraries.join("libhsa-amd-aqlprofile64.so.1"),
        machine.path("libhsa-amd-aqlprofile64.so"),
    )
    .unwrap();
    let command = format!(
        "LD_LIBRARY_PATH=$PWD aqlprofile_program {} {} {} {} {} <requests >answers",
        agent.gfx, agent.xccs, agent.shader_engines, agent.arrays_per_engine, agent.compute_units
    );
    machine.expect(0, &command);
    let text = std::fs::read_to_string(machine.path("answers")).unwrap();
    let answers: Vec<_> = text.lines().map(Answer::parse).collect();
    assert_eq!(answers.len(), requests.len());
    answers
}

/// wavetap's streams for `request`, in the buffers that aqlprofile took.
fn build(gpu: &Gpu<'_>, request: &Request, answer: &Answer) -> Result<Vec<Vec<u32>>, BuildError> {
    let mut dwords = vec![0; MAX_DWORDS];
    let streams = match request {
        Request::Counters(events) => {
            let layout = Layout::new(gpu, &counters::Request::new(events))?;
            let built = layout.build(&mut dwords, GpuAddress(0), answer.buffer(0))?;
            vec![built.start_dwords, built.stop_dwords, built.read_dwords]
        }
        Request::Trace(settings) => {
            let data = [answer.buffer(1)];
            let buffers = Buffers::new(answer.buffer(0), &data);
            let built = Trace::new(gpu, settings)?.build(&mut dwords, GpuAddress(0), &buffers)?;
            vec![built.start_dwords, built.stop_dwords]
        }
        Request::Marker(marker) => {
            let length = marker.write(gpu, &mut dwords)?;
            return Ok(vec![dwords[..length].to_vec()]);
        }
    };
    Ok(streams.into_iter().map(|at| dwords[at].to_vec()).collect())
}

/// The first way in which the builders disagree on `request`, other than by the `allowed` differences.
fn disagreement(
    agent: &Agent,
    allowed: &[Difference],
    request: &Request,
    answer: &Answer,
) -> Option<String> {
    let mut chip = *Families::linked().chip(agent.gfx).unwrap();
    let mut topology = agent.topology();
    for difference in allowed {
        difference.undo_in_tables(&mut chip, &mut topology);
    }
    let gpu = Gpu::new(&chip, &topology).unwrap();
    let ours = match (build(&gpu, request, answer), answer.streams.is_empty()) {
        (Ok(streams), false) => streams,
        (Err(_), true) => return None,
        (Ok(_), true) => return Some("only aqlprofile refuses".into()),
        (Err(why), false) => return Some(format!("only wavetap refuses: {why}")),
    };
    for (index, (ours, theirs)) in ours.iter().zip(&answer.streams).enumerate() {
        let packet = &answer.packets[index];
        let address = GpuAddress(u64::from(packet[3]) << 32 | u64::from(packet[2]));
        if AqlPacket::pm4(&chip, address, theirs.len())
            .unwrap()
            .dwords()
            != &packet[..]
        {
            return Some(format!("AQL packet {index} differs"));
        }
        let mut pair = differences::Pair::new(&gpu, request, answer.buffer(0), ours, theirs);
        for difference in allowed {
            difference.undo_in_streams(&mut pair);
        }
        if let Some(mismatch) = pair.first_mismatch() {
            return Some(format!("stream {index}, {mismatch}"));
        }
    }
    None
}

/// The faults in the list of differences for `gfx`.
fn faults(gfx: Gfx) -> Vec<String> {
    let families = Families::linked();
    let agent = Agent::typical(&families, gfx).unwrap();
    let requests = requests::random(&agent.gpu(&families).unwrap());
    let answers = ask_aqlprofile(&agent, &requests);
    let built = answers.iter().filter(|it| !it.streams.is_empty()).count();
    println!("{gfx}: {built} of {} requests were built", requests.len());
    assert!(4 * built > 3 * requests.len());

    let first_disagreement = |allowed: &[Difference]| {
        requests.iter().zip(&answers).find_map(|(request, answer)| {
            let why = disagreement(&agent, allowed, request, answer)?;
            Some(format!("{gfx}: {why}, for {}", request.line()))
        })
    };
    let listed = listed(&agent.topology());
    let mut faults = Vec::from_iter(first_disagreement(&listed));
    for difference in &listed {
        let mut others = listed.clone();
        others.retain(|other| other != difference);
        if first_disagreement(&others).is_none() {
            faults.push(format!(
                "{gfx}: {difference:?} is listed, but does not occur\n"
            ));
        }
    }
    faults
}

#[test]
fn the_streams_differ_from_aqlprofiles_in_just_the_listed_ways() {
    if RUNTIME.major < 7 {
        println!("skipped: ROCm {} comes without aqlprofile", RUNTIME.major);
        return;
    }
    let mut found = Vec::new();
    for family in Families::linked().iter() {
        for target in family.targets() {
            if !UNSERVED.contains(&target.gfx.to_string().as_str()) {
                found.extend(faults(target.gfx));
            }
        }
    }
    assert!(found.is_empty(), "{}", found.concat());
}
