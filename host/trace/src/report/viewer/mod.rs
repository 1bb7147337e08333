//! Analyses a viewer folder, for those who kept nothing else. Its waves are replayed as decoding would deliver them.

mod files;
mod listing;
mod published;
mod target;

pub(super) use published::with_listed_code;

use super::traces::{CodeView, DispatchAnalysis, EngineAnalysis, PassOptions};
use crate::Warnings;
use crate::capture::{Index, ViewerFolder};
use crate::decode::{Health, Observer, Options, Stitched};
use crate::markers::{Markers, Words};
use files::{ClockFile, CodeFile, CounterFile, OccupancyFile, ShaderDataFile, WaveFile};
use listing::Listing;
use serde::de::DeserializeOwned;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::path::Path;
use wavetap_core::sqtt::stitch::{LineId, Program};
use wavetap_core::sqtt::{Location, Occupancy, Records, Summary, TokenFeatures, TraceInfo, Wave};
use wavetap_host::input::InputError;

/// No GPU has more shader engines.
const MOST_ENGINES: usize = 256;

/// A wave in the index.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Entry<'a> {
    begin: i64,
    simd: u8,
    slot: u8,
    file: &'a str,
}

/// By engine, the waves in the order of their starts.
fn entries(index: &Index) -> BTreeMap<u32, Vec<Entry<'_>>> {
    let mut by_engine = BTreeMap::<_, Vec<_>>::new();
    for (engine, simds) in index.wave_filenames.iter().flatten() {
        for (&simd, slots) in simds.iter().flatten() {
            for (&slot, waves) in slots.iter().flatten() {
                let waves = waves.iter().flatten().map(|(_, (file, begin, _))| Entry {
                    begin: *begin,
                    simd,
                    slot,
                    file,
                });
                by_engine.entry(*engine).or_default().extend(waves);
            }
        }
    }
    by_engine.values_mut().for_each(|waves| waves.sort());
    by_engine
}

/// Reads the files that an index names. One that cannot be used is a warning.
struct Reader<'a> {
    folder: &'a Path,
    read: HashSet<String>,
    bytes: u64,
    warnings: Warnings,
    refusals: Vec<InputError>,
}

impl<'a> Reader<'a> {
    fn new(folder: &'a Path) -> Self {
        Self {
            folder,
            read: HashSet::new(),
            bytes: 0,
            warnings: Warnings::default(),
            refusals: Vec::new(),
        }
    }

    fn file<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        let path = self.folder.join(name);
        let read = match name {
            _ if name.contains('/') => Err(InputError::new(
                self.folder,
                format!("its index names {name}, which is outside it"),
            )),
            _ if !self.read.insert(name.to_owned()) => {
                Err(InputError::new(&path, "the index names it twice"))
            }
            _ => ViewerFolder::read(&path),
        };
        self.bytes += read
            .as_ref()
            .ok()
            .and_then(|_| path.metadata().ok())
            .map_or(0, |file| file.len());
        read.map_err(|error| {
            self.warnings.add(error.to_string());
            self.refusals.push(error);
        })
        .ok()
    }

    fn optional<T: DeserializeOwned>(&mut self, name: &str) -> Option<T> {
        self.folder.join(name).exists().then(|| self.file(name))?
    }
}

/// One engine's waves on their way into an analysis.
struct Replay<'a> {
    analysis: EngineAnalysis,
    listing: &'a Listing,
    program: Program,
    lines: HashMap<i64, LineId>,
    health: Health,
    summary: Summary,
}

impl Replay<'_> {
    fn line(&mut self, number: i64) -> LineId {
        let Self {
            listing, program, ..
        } = self;
        *self.lines.entry(number).or_insert_with(|| {
            let line = listing
                .address(number)
                .and_then(|at| program.fetch(at, &mut |at| listing.instruction(at)));
            line.unwrap_or(LineId::NONE)
        })
    }

    fn wave(&mut self, serial: u64, entry: &Entry<'_>, file: &files::Wave) {
        let (instructions, lines): (Vec<_>, Vec<_>) = file
            .instructions()
            .map(|(it, line)| (it, self.line(line)))
            .unzip();
        let location = Location {
            cu: file.cu,
            simd: entry.simd,
            slot: entry.slot,
        };
        let wave = Wave::new(serial, location, file.begin, file.end.max(file.begin));
        self.analysis.horizon(wave.begin);
        self.analysis
            .piece(&Stitched::whole(wave, &instructions, &lines, &self.program));

        let last = lines.last().filter(|line| **line != LineId::NONE);
        self.health.unfinished_waves +=
            u64::from(last.is_some_and(|it| !self.program[*it].instruction.is_program_end()));
        self.health.waves += 1;
        self.health.instructions += lines.len() as u64;
        self.health.stitched += lines.iter().filter(|line| **line != LineId::NONE).count() as u64;
        self.summary.end_time = self.summary.end_time.max(wave.end);
    }

    fn records(
        &mut self,
        engine: u32,
        occupancy: &[Occupancy],
        index: &Index,
        reader: &mut Reader<'_>,
    ) {
        self.summary.end_time = occupancy
            .iter()
            .map(|change| change.time)
            .max()
            .unwrap_or(0);
        self.analysis.records(Records::Occupancy(occupancy));
        if let Some(file) = reader.optional::<CounterFile>(&format!("se{engine}_perfcounter.json"))
        {
            self.analysis.records(Records::Counters(&file.samples()));
        }
        let named = index
            .shaderdata_filenames
            .as_ref()
            .and_then(|by_engine| by_engine.get(&engine)?.as_ref());
        let mut words = Words::default();
        words.records(Records::Occupancy(occupancy));
        for (name, ..) in named.into_iter().flatten() {
            if let Some(file) = reader.file::<ShaderDataFile>(name) {
                let batch = file.records();
                self.analysis.records(Records::ShaderData(&batch));
                words.records(Records::ShaderData(&batch));
            }
        }
        let names = self.listing.markers.as_ref();
        let code = names.map_or((0, None), |(id, map)| (*id, Some(map)));
        if let Some(markers) = Markers::of(words, |_| code) {
            self.analysis.set_markers(markers);
        }
    }
}

fn trace_info(generation: u8) -> TraceInfo {
    let is_gfx9 = generation == 9;
    TraceInfo {
        generation,
        // The viewer draws gfx9 in fours of cycles, which is how often its SIMDs issue.
        issue_cycles: if is_gfx9 { 4 } else { 1 },
        features: if is_gfx9 {
            TokenFeatures::empty()
        } else {
            TokenFeatures::OF_WGP
        },
        ..TraceInfo::default()
    }
}

fn read_listing(
    folder: &Path,
    instructions: &wavetap_host::ListingReader,
    waves: &BTreeMap<u32, Vec<Entry<'_>>>,
) -> Result<Listing, InputError> {
    let file = ViewerFolder::read::<CodeFile>(&folder.join("code.json"))?;
    let markers = file.markers();
    let mut listing = Listing::new(instructions, file.code);
    listing.markers = markers;
    // Its warnings are not kept, as the same files are read again.
    let mut reader = Reader::new(folder);
    for entry in waves.values().flatten() {
        if listing.has_blind_branches()
            && let Some(WaveFile { wave }) = reader.file(entry.file)
        {
            listing.learn_branches(&wave);
        }
    }
    Ok(listing)
}

/// The analysis of `folder`. A wave file that cannot be used is a warning, unless none can.
pub(super) fn analyse(
    folder: &ViewerFolder,
    options: &Options,
    pass: PassOptions,
) -> Result<DispatchAnalysis, InputError> {
    let (index, mut reader) = (
        ViewerFolder::index(&folder.path)?,
        Reader::new(&folder.path),
    );
    let (generation, waves) = (index.gfxip, entries(&index));
    let OccupancyFile(occupancy) = reader.optional("occupancy.json").unwrap_or_default();
    let clock: ClockFile = reader.optional("realtime.json").unwrap_or_default();
    let engines: BTreeSet<_> = waves.keys().chain(occupancy.keys()).copied().collect();
    match (generation, engines.len()) {
        (_, 0) => {
            return Err(InputError::new(
                &folder.path,
                "this viewer folder holds no thread trace",
            ));
        }
        (9..=12, ..=MOST_ENGINES) => {}
        (9..=12, _) => {
            return Err(InputError::new(
                &folder.path,
                format!("it has over {MOST_ENGINES} shader engines"),
            ));
        }
        _ => {
            return Err(InputError::new(
                &folder.path,
                format!("its gfxip is {generation}, and 9 to 12 are known"),
            ));
        }
    }
    let Some(instructions) = options.families().listing_reader(generation) else {
        return Err(InputError::new(
            &folder.path,
            format!("no family, linked or loaded, knows the instructions of gfx{generation}"),
        ));
    };
    let listing = Box::new(read_listing(&folder.path, &instructions, &waves)?);
    let stated = target::stated(folder, generation);
    let gfx = stated.or_else(|| target::assumed(&listing, generation, options.families()));

    let mut analysis = DispatchAnalysis::new(folder.id);
    analysis.health.losses_unknown = true;
    let sidecar = folder.sidecar.as_ref().ok().and_then(Option::as_ref);
    for engine in engines {
        let (program, lines, health, summary) = Default::default();
        let mut replay = Replay {
            analysis: EngineAnalysis::new(engine, pass),
            listing: &listing,
            program,
            lines,
            health,
            summary,
        };
        let simds = sidecar.and_then(|sidecar| sidecar.traced_simds.get(&engine));
        replay.analysis.begin(TraceInfo {
            simds: simds.copied().unwrap_or(0),
            ..trace_info(generation)
        });
        if let Some((gfx, family)) =
            gfx.and_then(|gfx| Some((gfx, options.families().get(gfx).ok()?)))
        {
            replay.analysis.set_gpu(gfx, family);
        }
        replay.summary.realtime_hz = clock.metadata.frequency;
        replay
            .analysis
            .records(Records::Realtime(&clock.readings(engine)));
        let refused = reader.refusals.len();
        replay.records(
            engine,
            occupancy.get(&engine).map_or(&[], Vec::as_slice),
            &index,
            &mut reader,
        );
        for (entry, serial) in waves.get(&engine).into_iter().flatten().zip(0..) {
            if let Some(WaveFile { wave }) = reader.file(entry.file) {
                replay.wave(serial, entry, &wave);
            }
        }
        replay.analysis.end(&replay.summary);
        replay.health.bytes = std::mem::take(&mut reader.bytes);
        analysis.add(
            replay.analysis.finish(),
            &replay.program,
            replay.health,
            Some,
        );
        analysis.health.damaged_traces += u64::from(reader.refusals.len() > refused);
    }
    if let Some(refusal) = reader
        .refusals
        .pop()
        .filter(|_| analysis.health.counts.waves == 0 && !waves.is_empty())
    {
        return Err(refusal);
    }
    analysis.warnings.merge(reader.warnings);
    if stated.is_none() {
        analysis.gpu = None;
        analysis.suggested_gfx = gfx;
    }
    warn(&mut analysis, &listing, gfx.filter(|_| stated.is_none()));
    analysis.code = listing;
    analysis.process = folder.process.clone();
    analysis.simulated = index.simulated;
    analysis.counter_names = index.counter_names;
    if let Some(launch) = folder.launch() {
        analysis.set_launch(launch.clone(), options.families());
    }
    if let Err(error) = &folder.sidecar {
        analysis.warnings.push(error.clone());
    }
    Ok(analysis)
}

fn warn(analysis: &mut DispatchAnalysis, listing: &Listing, assumed: Option<wavetap_core::Gfx>) {
    let Health {
        instructions,
        stitched,
        waves,
        unfinished_waves,
        ..
    } = analysis.health.counts;
    let mut warn = |text| analysis.warnings.add(text);
    if let Some(gfx) = assumed {
        warn(format!(
            "a viewer folder does not name its GPU, so matrix instructions are timed as on {gfx}; \
             put the run's *_agent_info.csv beside the folder to name it"
        ));
    }
    if stitched < instructions {
        let why = if listing.instructions().next().is_none() {
            "it lists no code"
        } else {
            "they name no line of code.json"
        };
        warn(format!(
            "{} of {instructions} instructions in a viewer folder have no address: {why}",
            instructions - stitched
        ));
    }
    if unfinished_waves > 0 {
        warn(format!(
            "{unfinished_waves} of {waves} waves in a viewer folder stop before the program's end; \
             if the trace's buffer filled, raise --att-buffer-size"
        ));
    }
}
