//! What the counter and trace sequences share: a stream that knows its device.

use super::{SetUconfigReg, Stream};
use crate::chip::{Control, Features, IndexFields};
use crate::topology::{Gpu, Xcc};
use crate::{BuildError, RegisterAddress};
use core::ops::{Deref, DerefMut};

/// A [`Stream`] that names registers by their role.
pub(crate) struct Sequencer<'g, 'b> {
    pub(crate) gpu: &'g Gpu<'g>,
    stream: Stream<'b>,
    /// The most frequent packet, less its value.
    index: SetUconfigReg,
}

impl<'g, 'b> Sequencer<'g, 'b> {
    /// The length of what `sequence` writes into `buffer`.
    pub(crate) fn run(
        gpu: &'g Gpu<'g>,
        buffer: &'b mut [u32],
        sequence: impl FnOnce(&mut Self),
    ) -> Result<usize, BuildError> {
        let mut out = Self {
            gpu,
            stream: Stream::new(gpu.chip(), buffer),
            index: SetUconfigReg::new(),
        };
        out.index = SetUconfigReg::to(out.address_of(Control::GRBM_GFX_INDEX))?;
        sequence(&mut out);
        out.stream.finish().map(<[u32]>::len)
    }

    /// Reaches registers from here on as the counter sequences must.
    pub(crate) fn for_counters(&mut self) -> &mut Self {
        let plain = self
            .gpu
            .chip()
            .features
            .has(Features::PLAIN_ACCESS_ON_MANY_XCCS)
            && self.has_many_xccs();
        self.stream.perf_counter_space = !plain;
        self
    }

    pub(crate) fn has_many_xccs(&self) -> bool {
        self.gpu.topology().xccs > 1
    }

    pub(crate) fn has(&self, control: Control) -> bool {
        self.gpu.control(control).is_some()
    }

    /// Where `control` is. It is an error if the chip lacks it.
    pub(crate) fn address_of(&mut self, control: Control) -> RegisterAddress {
        self.gpu.control(control).unwrap_or_else(|| {
            self.stream.fail(BuildError::MissingRegister {
                gfx: self.gpu.chip().gfx,
                register: control.name(),
            });
            RegisterAddress(0)
        })
    }

    #[inline]
    pub(crate) fn set(&mut self, control: Control, value: u32) {
        let register = self.address_of(control);
        self.stream.set_uconfig(register, value);
    }

    #[inline]
    pub(crate) fn set_if_present(&mut self, control: Control, value: u32) {
        if let Some(register) = self.gpu.control(control) {
            self.stream.set_uconfig(register, value);
        }
    }

    /// Switches something on or off for the queue's own waves.
    pub(crate) fn set_for_queue(&mut self, control: Control, on: bool) {
        let register = self.address_of(control);
        self.stream.set_sh(register, on.into());
    }

    #[inline]
    pub(crate) fn index(&mut self, value: u32) {
        let index = self.index;
        self.stream.build(|_| index.with_value(value));
    }

    #[inline]
    pub(crate) fn broadcast(&mut self) {
        self.index(IndexFields::BROADCAST);
    }

    /// Lets only `xcc` run what `body` writes. A device with one XCC needs no guard.
    pub(crate) fn on(&mut self, xcc: Xcc, body: impl FnOnce(&mut Self)) {
        if self.has_many_xccs() {
            self.stream.open_guard(xcc);
        }
        body(self);
        self.stream.close_guard();
    }
}

impl<'b> Deref for Sequencer<'_, 'b> {
    type Target = Stream<'b>;

    fn deref(&self) -> &Stream<'b> {
        &self.stream
    }
}

impl DerefMut for Sequencer<'_, '_> {
    fn deref_mut(&mut self) -> &mut Self::Target {
        &mut self.stream
    }
}
