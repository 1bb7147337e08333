//! The memory that packets work on.

use crate::Fault;
use std::collections::BTreeMap;
use std::ops::Range;
use wavetap_core::GpuAddress;
use wavetap_host::device::Purpose;

const PAGE: u64 = 4096;

/// The GPU's view of memory. Each method returns whether all the bytes were mapped.
pub trait Memory {
    /// Fills `out` from `address` on.
    fn read(&self, address: GpuAddress, out: &mut [u8]) -> bool;

    /// Stores `data` from `address` on.
    fn write(&mut self, address: GpuAddress, data: &[u8]) -> bool;

    /// Reads commands or instructions, which must be in executable memory.
    fn fetch(&self, address: GpuAddress, out: &mut [u8]) -> bool {
        self.read(address, out)
    }
}

/// Turns the answer of a [`Memory`] into a fault.
pub(crate) fn mapped(found: bool, address: GpuAddress, bytes: usize) -> Result<(), Fault> {
    if found {
        Ok(())
    } else {
        Err(Fault::StrayAddress {
            address,
            bytes: bytes as u64,
        })
    }
}

pub(crate) fn load<const N: usize>(
    memory: &dyn Memory,
    address: GpuAddress,
) -> Result<[u8; N], Fault> {
    let mut bytes = [0; N];
    mapped(memory.read(address, &mut bytes), address, N)?;
    Ok(bytes)
}

pub(crate) fn store(
    memory: &mut dyn Memory,
    address: GpuAddress,
    data: &[u8],
) -> Result<(), Fault> {
    mapped(memory.write(address, data), address, data.len())
}

/// Memory made of separate regions, with nothing mapped between them.
///
/// ```
/// use wavetap_core::GpuAddress;
/// use wavetap_sim::{Heap, Memory};
///
/// let mut heap = Heap::default();
/// heap.map(GpuAddress(0x1000), 16);
/// assert!(heap.write(GpuAddress(0x1008), &[7; 8]));
/// assert!(!heap.write(GpuAddress(0x1009), &[7; 8]));
/// ```
#[derive(Debug, Default)]
pub struct Heap {
    regions: BTreeMap<u64, Region>,
    /// Only those that have been written, by number, so that a large trace buffer costs no more than it holds.
    pages: BTreeMap<u64, Vec<u8>>,
    handed_out: u64,
}

#[derive(Debug)]
struct Region {
    bytes: u64,
    executable: bool,
}

impl Heap {
    /// Above bit 44, so that a packet that drops the high bits of an address faults.
    const FIRST_ADDRESS: u64 = 0x7f00_0000_0000;
    const CAPACITY: u64 = 0xff_0000_0000;

    /// Maps `bytes` at `address` for every kind of access. They are zero until they are written.
    pub fn map(&mut self, address: GpuAddress, bytes: u64) {
        self.regions.insert(
            address.0,
            Region {
                bytes,
                executable: true,
            },
        );
    }

    /// Maps zeros at an address that was never used before, so that a use after [`unmap`](Self::unmap) faults.
    pub(crate) fn allocate(&mut self, purpose: Purpose, bytes: u64) -> Option<GpuAddress> {
        let address = Self::FIRST_ADDRESS + self.handed_out;
        let with_guard = bytes.checked_next_multiple_of(PAGE)?.checked_add(PAGE)?;
        self.handed_out = self
            .handed_out
            .checked_add(with_guard)
            .filter(|&end| end <= Self::CAPACITY)?;
        self.regions.insert(
            address,
            Region {
                bytes,
                executable: purpose == Purpose::Commands,
            },
        );
        Some(GpuAddress(address))
    }

    pub(crate) fn unmap(&mut self, address: GpuAddress) {
        let Some(region) = self.regions.remove(&address.0) else {
            return;
        };
        let own = address.0 / PAGE..(address.0 + region.bytes).div_ceil(PAGE);
        self.pages.retain(|number, _| !own.contains(number));
    }

    pub(crate) fn region_count(&self) -> usize {
        self.regions.len()
    }

    /// The region that holds the whole range.
    fn find(&self, address: GpuAddress, length: usize) -> Option<&Region> {
        let (&start, region) = self.regions.range(..=address.0).next_back()?;
        (address.0.checked_add(length as u64)? - start <= region.bytes).then_some(region)
    }
}

/// Cuts a range at page boundaries: each piece's page, its place in that page, and its place in the range.
fn pieces(
    address: GpuAddress,
    length: usize,
) -> impl Iterator<Item = (u64, Range<usize>, Range<usize>)> {
    let mut done = 0;
    std::iter::from_fn(move || {
        let at = address.0 + done as u64;
        let offset = (at % PAGE) as usize;
        let start = done;
        let bytes = (PAGE as usize - offset).min(length - done);
        done += bytes;
        (bytes > 0).then_some((at / PAGE, offset..offset + bytes, start..done))
    })
}

impl Memory for Heap {
    fn read(&self, address: GpuAddress, out: &mut [u8]) -> bool {
        let found = self.find(address, out.len()).is_some();
        for (page, in_page, in_range) in pieces(address, if found { out.len() } else { 0 }) {
            let page = self
                .pages
                .get(&page)
                .map_or(&[0; PAGE as usize][..], Vec::as_slice);
            out[in_range].copy_from_slice(&page[in_page]);
        }
        found
    }

    fn write(&mut self, address: GpuAddress, data: &[u8]) -> bool {
        let found = self.find(address, data.len()).is_some();
        for (page, in_page, in_range) in pieces(address, if found { data.len() } else { 0 }) {
            self.pages
                .entry(page)
                .or_insert_with(|| vec![0; PAGE as usize])[in_page]
                .copy_from_slice(&data[in_range]);
        }
        found
    }

    fn fetch(&self, address: GpuAddress, out: &mut [u8]) -> bool {
        self.find(address, out.len())
            .is_some_and(|region| region.executable)
            && self.read(address, out)
    }
}
