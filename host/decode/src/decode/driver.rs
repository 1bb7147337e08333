//! The stage between a family's decoder and an observer, which gives each piece its addresses on the way.

use super::batch::Batch;
use super::carry::Carry;
use super::locate::Locator;
use super::warning::DecodeWarning;
use super::windows::{Feeder, Opened};
use super::{Activity, Decoded, Health, Observer, health, unknown_opcodes};
use crate::capture::TracedDispatch;
use wavetap_core::sqtt::stitch::Stitcher;
use wavetap_core::sqtt::{Damage, Piece, Records, Sink, Snapshot, Summary};
use wavetap_host::diagnostic::Warning;

/// The state of that stage.
pub(super) struct Driver<'a> {
    stitcher: Stitcher,
    carry: Carry,
    locator: Locator<'a>,
    /// How many of the locator's placements the observer knows of.
    announced: usize,
    health: Health,
    activity: Activity,
    /// How decoding went up to the decoder's last seam.
    pub(super) summary: Summary,
    /// A fork's records, which wait until those before them have come.
    withheld: Option<Batch>,
    /// The records of forks that were joined. They wait until the next round, in which other threads have work too.
    overdue: Vec<Batch>,
}

impl<'a> Driver<'a> {
    pub(super) fn new(opened: Opened<'a>, dispatch: &'a TracedDispatch) -> Self {
        let locator = Locator::new(opened.options, opened.header, opened.info, &dispatch.code);
        Self::with_code(Stitcher::new(opened.info), locator)
    }

    fn with_code(stitcher: Stitcher, locator: Locator<'a>) -> Self {
        Self {
            stitcher,
            carry: Carry::default(),
            locator,
            announced: 0,
            health: Health::default(),
            activity: Activity::default(),
            summary: Summary::default(),
            withheld: None,
            overdue: Vec::new(),
        }
    }

    /// The sink that leads through this stage to `observer`, which first gets any records that are overdue.
    pub(super) fn sink<'s>(&'s mut self, observer: &'s mut dyn Observer) -> DriverSink<'s, 'a> {
        let overdue = std::mem::take(&mut self.overdue);
        let mut sink = DriverSink {
            driver: self,
            observer,
        };
        for mut records in overdue {
            records.deliver(&mut sink);
        }
        sink
    }

    /// A driver for a fork of the decoder. It knows the same code, and no wave.
    pub(super) fn fork(&self) -> Self {
        Self {
            announced: self.announced,
            withheld: Some(Batch::default()),
            ..Self::with_code(self.stitcher.fork(), self.locator.clone())
        }
    }

    /// Forgets what a fork found while it warmed up.
    pub(super) fn end_warm_up(&mut self) {
        self.health = Health::default();
        self.summary = Summary::default();
        self.withheld = Some(Batch::default());
    }

    /// Adds what `fork` found, and goes on from where it is.
    pub(super) fn resume(&mut self, fork: Self) {
        self.stitcher = fork.stitcher;
        self.carry = fork.carry;
        self.locator = fork.locator;
        self.announced = fork.announced;
        self.health += fork.health;
        self.summary = self.summary.followed_by(fork.summary);
        self.overdue.extend(fork.withheld);
    }

    /// As [`Stitcher::snapshot`].
    pub(super) fn snapshot(&self, code: &mut Snapshot, waves: &mut Snapshot) -> Vec<usize> {
        let Self {
            stitcher,
            carry,
            locator,
            announced,
            health: _,
            activity: _,
            summary: _,
            withheld: _,
            overdue: _,
        } = self;
        locator.snapshot(code);
        code.add(announced);
        waves.add(carry);
        stitcher.snapshot(code, waves)
    }

    /// Sums up, once the decoder of `feeder` has finished with the summary `rest`.
    pub(super) fn finish(
        self,
        feeder: &Feeder<'_>,
        rest: Summary,
        dispatch: &TracedDispatch,
        observer: &mut dyn Observer,
    ) -> Decoded {
        let mut summary = self.summary.followed_by(rest);
        let Self {
            stitcher,
            locator,
            mut health,
            mut activity,
            ..
        } = self;
        let program = stitcher.finish(&mut summary);
        health.bytes = feeder.used;
        activity.is_damaged = summary.damage != Damage::NONE;
        health.unpaired_waves = activity.unpaired_waves(health.unfinished_waves);
        observer.end(&summary);

        let mut found = health::damage_warnings(&summary, &health, &activity);
        // A warning about the code already explains the instructions that lack an address.
        if locator.warnings.is_empty()
            && (health.stitched < health.instructions || health.mismatches > 0)
        {
            found.push(DecodeWarning::Unstitched {
                unstitched: health.instructions - health.stitched,
                instructions: health.instructions,
                mismatches: health.mismatches,
            });
        }
        found.extend(locator.warnings);
        found.extend(unknown_opcodes::warning(&program, &locator.placements));
        let mut warnings = Vec::from_iter(dispatch.warnings.iter().map(|message| Warning {
            code: "capture",
            message: message.clone(),
        }));
        warnings.extend(found.into_iter().map(Warning::from));
        Decoded {
            info: feeder.opened.info,
            summary,
            health,
            program,
            warnings,
            activity,
            placements: locator.placements,
            joined_ranges: 0,
        }
    }
}

/// A driver with its observer.
pub(super) struct DriverSink<'s, 'a> {
    driver: &'s mut Driver<'a>,
    pub(super) observer: &'s mut dyn Observer,
}

impl Sink for DriverSink<'_, '_> {
    fn records(&mut self, records: Records<'_>) {
        if let Records::Dispatches(dispatches) = records {
            // Only markers say for certain which code an entry is in. Other addresses wait for a wave to test.
            for dispatch in dispatches
                .iter()
                .filter(|dispatch| dispatch.entry.code_object != 0)
            {
                self.driver.locator.find(dispatch.entry);
            }
        }
        if let Some(withheld) = &mut self.driver.withheld {
            return withheld.records(records);
        }
        self.driver.activity.add(records);
        self.observer.records(records);
    }

    fn piece(&mut self, piece: Piece<'_>) -> usize {
        let Driver {
            stitcher,
            carry,
            locator,
            announced,
            health,
            ..
        } = self.driver;
        let ready = piece.ready;
        carry.pass(piece, |piece| {
            if !stitcher.is_under_way(piece.wave.serial) {
                locator.prepare(&piece);
            }
            let stitched = stitcher.stitch(piece, locator);
            health.add(&stitched);
            for placement in &locator.placements[*announced..] {
                self.observer.code(&placement.code);
            }
            *announced = locator.placements.len();
            self.observer.piece(&stitched);
            stitched.taken
        });
        ready
    }

    fn horizon(&mut self, time: i64) {
        self.observer.horizon(time);
    }
}
