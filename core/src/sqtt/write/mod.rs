//! Writes traces, from the same declarations that read them. They serve simulators, tests and benchmarks.

mod step;

pub use step::Step;

use super::dialect::issue_header;
use super::token::{Field, Kind, Token, Writer};
use super::waves::{USERDATA, USERDATA_REALTIME, register};
use super::{Category, Design, Dialect, Effect, Location, Rate};
use alloc::vec::Vec;
use core::marker::PhantomData;
use step::Action;

/// A written trace.
pub type TraceBytes = Vec<u8>;

/// The hardware writes in units of this many bytes.
const UNIT: usize = 32;

/// A trace of `steps`, which are in order of time, with the instructions of `target`'s compute unit or SIMD.
pub fn write_trace<D: Dialect>(target: Location, steps: &[Step]) -> TraceBytes {
    let mut writer = TraceWriter::<D>::new(target);
    for step in steps {
        writer.step(step);
    }
    writer.finish()
}

struct TraceWriter<D> {
    out: Writer<Vec<u8>>,
    clock: u64,
    now: u64,
    target: Location,
    dialect: PhantomData<D>,
}

impl<D: Dialect> TraceWriter<D> {
    const IS_ISSUE_DESIGN: bool = matches!(D::DESIGN, Design::Issue(_));

    fn new(target: Location) -> Self {
        let newest = |known: &[(u8, u16)]| known.last().map_or(0, |row| row.0.into());
        let header = match D::DESIGN {
            Design::Issue(design) => {
                let fields = [
                    (issue_header::MAGIC, 0x11),
                    (issue_header::VARIANT, newest(design.variants)),
                    (issue_header::SIMDS, 0xf),
                    (issue_header::CU, u64::from(target.cu & 0xf)),
                ];
                fields.iter().map(|(bits, value)| value << bits.start).sum()
            }
            Design::Packed(design) => Self::at(Kind::HEADER, target)
                .with(Field::VERSION, newest(design.versions))
                .raw() as u64,
        };
        Self {
            out: Writer::new(header.to_le_bytes().into()),
            clock: 0,
            now: 0,
            target,
            dialect: PhantomData,
        }
    }

    fn token(kind: Kind) -> Token<'static> {
        D::FORMAT
            .layout(kind)
            .unwrap_or(D::FORMAT.layout_at(0))
            .token()
    }

    fn at(kind: Kind, Location { cu, simd, slot }: Location) -> Token<'static> {
        let token = Self::token(kind)
            .with(Field::ARRAY, (cu >> 7).into())
            .with(Field::CU, (cu & 0x7f).into());
        token
            .with(Field::SIMD, simd.into())
            .with(Field::SLOT, slot.into())
    }

    /// Writes `token` at the present time, after whatever time tokens that takes.
    fn put(&mut self, token: Token<'_>) {
        let short = Self::token(if Self::IS_ISSUE_DESIGN {
            Kind::MISC
        } else {
            Kind::TIME
        });
        while self.now - self.clock > token.layout.most_delta() {
            let gap = self.now - self.clock;
            if Self::IS_ISSUE_DESIGN || (short.delta()..=short.layout.most_delta()).contains(&gap) {
                self.push(short);
            } else {
                let stamp = Self::token(Kind::TIMESTAMP)
                    .with(Field::ELAPSED, 1)
                    .with(Field::DATA, gap.min(1 << 32));
                self.clock += stamp.get(Field::DATA);
                self.out.push(stamp);
            }
        }
        self.push(token);
    }

    fn push(&mut self, token: Token<'_>) {
        let token = token.after(self.now - self.clock);
        self.clock += token.delta();
        self.out.push(token);
    }

    fn register(&mut self, address: u64, value: u64) {
        let token = if address >= USERDATA {
            Self::token(Kind::REG).with(Field::VALID, 1)
        } else {
            Self::token(if Self::IS_ISSUE_DESIGN {
                Kind::REG_CS
            } else {
                Kind::REG
            })
            .with(Field::COMPUTE, 1)
        };
        // Either design reads this as the first compute micro-engine.
        let token = token.with(Field::ME, u64::from(!Self::IS_ISSUE_DESIGN));
        self.put(token.with(Field::ADDRESS, address).with(Field::DATA, value));
    }

    fn step(&mut self, step: &Step) {
        self.now = self.now.max(if Self::IS_ISSUE_DESIGN {
            step.time & !3
        } else {
            step.time
        });
        let wave = step.wave;
        let traced =
            wave.cu == self.target.cu && (Self::IS_ISSUE_DESIGN || wave.simd == self.target.simd);
        match step.action {
            Action::USERDATA => self.register(USERDATA, step.value),
            Action::DISPATCH => self.dispatch(step),
            Action::WAVE_START => {
                let start = Self::at(Kind::WAVE_START, wave)
                    .with(Field::ME, 1)
                    .with(Field::COUNT, 64);
                self.put(start.with(Field::GROUP, step.value));
            }
            Action::STALL if traced => self.stall(wave),
            Action::ISSUE if traced => self.issue(
                wave,
                Category(step.value as u8),
                step.words[0],
                Effect::None,
            ),
            Action::IMMEDIATE if traced && Self::IS_ISSUE_DESIGN => self.status(wave, 3),
            Action::IMMEDIATE if traced => self.put(Self::at(Kind::IMMED_ONE, wave)),
            Action::JUMP_TO if traced => {
                self.issue(wave, Category::SALU, 1, Effect::IndirectJump);
                self.put(Self::at(Kind::NEW_PC, wave).with(Field::PC, step.value >> 2));
            }
            Action::SHADER_DATA => {
                self.put(Self::at(Kind::SHADER_DATA, wave).with(Field::DATA, step.value))
            }
            Action::WAVE_END => {
                if traced && Self::IS_ISSUE_DESIGN {
                    self.issue(wave, Category::MESSAGE, 1, Effect::None);
                }
                self.put(Self::at(Kind::WAVE_END, wave));
            }
            Action::REALTIME if Self::IS_ISSUE_DESIGN => {
                for word in [5, step.value, step.value >> 32, step.value] {
                    self.register(USERDATA_REALTIME, word);
                }
            }
            Action::REALTIME => self.put(
                Self::token(Kind::TIMESTAMP)
                    .with(Field::REALTIME, 1)
                    .with(Field::DATA, step.value),
            ),
            Action::COUNTERS if Self::IS_ISSUE_DESIGN => {
                let mut sample = Self::at(Kind::PERF, wave).with(Field::BANK, step.value);
                let first = D::FORMAT.bits(Kind::PERF, Field::DATA);
                for (index, value) in (0..4).zip(step.words) {
                    sample.raw |= u128::from(first.max().min(value.into()))
                        << (first.start + index * first.len);
                }
                self.put(sample);
            }
            _ => {}
        }
    }

    fn dispatch(&mut self, step: &Step) {
        let described = (register::NUM_THREAD_X..=register::NUM_THREAD_Z)
            .chain([register::RSRC1, register::RSRC2]);
        for (address, value) in described.zip(step.words) {
            self.register(address, value.into());
        }
        self.register(register::PGM_LO, step.value >> 8);
        self.register(register::PGM_HI, step.value >> 40);
        if Self::IS_ISSUE_DESIGN {
            self.register(register::DISPATCH_INITIATOR, 1);
        } else {
            self.put(
                Self::token(Kind::REG_INIT)
                    .with(Field::ME, 1)
                    .with(Field::CODE, 2)
                    .with(Field::DATA, 1),
            );
        }
    }

    fn status(&mut self, wave: Location, status: u64) {
        self.put(Self::at(Kind::ISSUE, wave).with(Field::MASK, status << (2 * (wave.slot % 16))));
    }

    fn stall(&mut self, wave: Location) {
        // Where the reader dates a READY a cycle early, the stall shows a cycle longer.
        match D::DESIGN {
            Design::Issue(_) => self.status(wave, 1),
            Design::Packed(_) => {
                self.put(Self::token(Kind::READY).with(Field::MASK, 1 << (wave.slot % 32)))
            }
        }
    }

    fn issue(&mut self, wave: Location, category: Category, cycles: u32, effect: Effect) {
        if Self::IS_ISSUE_DESIGN {
            self.status(wave, 2);
        } else if (category, cycles) == (Category::VALU, 1)
            && D::FORMAT.bits(Kind::VALU, Field::SLOT).len != 0
        {
            return self.put(Self::at(Kind::VALU, wave));
        }
        let mut nearest = (u32::MAX, 0);
        for (number, code) in D::CODES.0.iter().enumerate() {
            if code.category == category && code.effect == effect && code.rate == Rate::Fixed {
                nearest = nearest.min((
                    if Self::IS_ISSUE_DESIGN {
                        0
                    } else {
                        cycles.abs_diff(code.cycles.into())
                    },
                    number,
                ));
                if nearest.0 == 0 {
                    break;
                }
            }
        }
        self.put(Self::at(Kind::INST, wave).with(Field::CODE, nearest.1 as u64));
    }

    fn finish(self) -> Vec<u8> {
        // Zeros are padding in both designs. There are enough to keep every token out of the oddly read tail.
        let mut bytes = self.out.finish();
        let header = if Self::IS_ISSUE_DESIGN {
            issue_header::BYTES
        } else {
            0
        };
        bytes.resize(
            header + (bytes.len() - header + 16).next_multiple_of(UNIT),
            0,
        );
        bytes
    }
}
