//! The instruction classifier, from bits and from text. The first byte picks the GPU.
#![no_main]

use wavetap_core::isa::Instruction;
use wavetap_fuzz::sample::Sample;
use wavetap_fuzz::{FAMILIES, GPUS, target};
use wavetap_host::Gfx;

const LISTING: &str = "s_waitcnt vmcnt(2) lgkmcnt(0) & expcnt(1)\ns_cbranch_scc1 -12\ns_wait_loadcnt_dscnt 0x102\n\
    v_mfma_scale_f32_16x16x128_f8f6f4 a[0:3], v0 cbsz:2 blgp:4\nglobal_atomic_add_u32 v0, v1 glc ; why\nv_mov_b32_dpp v0";

target!(seeds(), run);

fn gpus() -> Vec<Gfx> {
    FAMILIES
        .iter()
        .flat_map(|family| family.targets())
        .map(|target| target.gfx)
        .collect()
}

fn seeds() -> impl Iterator<Item = Vec<u8>> {
    GPUS.map(Sample::new).into_iter().flat_map(|sample| {
        let choice = [gpus().iter().position(|gfx| *gfx == sample.gfx).unwrap() as u8];
        [sample.kernel.code(), LISTING.as_bytes()].map(|code| [&choice, code].concat())
    })
}

fn run(input: &[u8]) {
    let ([choice, code @ ..], gpus) = (input, gpus()) else {
        return;
    };
    let gfx = gpus[usize::from(*choice) % gpus.len()];
    let family = FAMILIES.get(gfx).unwrap();
    let mut found = vec![Instruction::UNKNOWN; code.len() / 4];
    let count = family.classify(gfx, code, &mut found);
    found.truncate(count);
    assert_eq!(
        found.iter().map(|one| one.size() as usize).sum::<usize>(),
        code.len() / 4 * 4
    );

    found.extend(
        String::from_utf8_lossy(code)
            .lines()
            .filter_map(|line| family.classify_text(gfx, line, 4)),
    );
    for one in found {
        std::hint::black_box((
            family.matrix_cycles(gfx, &one),
            one.branch_target(u64::MAX),
            one.waits().last(),
        ));
    }
}
