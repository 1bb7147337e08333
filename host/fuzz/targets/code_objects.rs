//! Code objects: ELF, kernel descriptors, the MessagePack of the metadata, and DWARF.
#![no_main]

use std::sync::LazyLock;
use wavetap_fuzz::sample::{Sample, capture};
use wavetap_fuzz::{GPUS, analyse, target};
use wavetap_host::text::{demangle, shortened};
use wavetap_trace::code::CodeObject;

static TRACE: LazyLock<Vec<u8>> = LazyLock::new(|| Sample::new(GPUS[0]).rare_trace());

target!(GPUS.map(|gfx| Sample::new(gfx).kernel.elf().to_vec()), run);

fn run(elf: &[u8]) {
    let Ok(object) = CodeObject::parse_lenient(elf.to_vec()) else {
        return;
    };
    std::hint::black_box((object.elf_machine(), object.target_name()));
    for &address in object.entry_points().iter().take(8).chain(&[0, u64::MAX]) {
        let function = object.function_at(address);
        assert!(function.is_none_or(|function| address - function.address < function.size));
        assert!(
            function
                .is_none_or(
                    |function| shortened(&demangle(&function.name), 20).chars().count() <= 20
                )
        );
        std::hint::black_box((
            object.code_at(address),
            object.kernel_at(address),
            object.source_at(address),
        ));
    }
    analyse(&capture(&TRACE, elf));
}
