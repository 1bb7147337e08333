//! What a code object costs: opening it, classifying its instructions, and their text.

use criterion::{Criterion, Throughput};
use std::hint::black_box;
use std::time::Instant;
use wavetap_core::isa::Instruction;
use wavetap_host::{Families, Gfx, kernel::Kernel};
use wavetap_trace::code::{CodeObject, Disassembler};

const GFX950: Gfx = Gfx::new(9, 5, 0);
const COPIES: usize = 100;

fn instructions(criterion: &mut Criterion) {
    let families = Families::linked();
    let family = families.get(GFX950).unwrap().as_ref();
    let code = Kernel::sample(family, GFX950)
        .unwrap()
        .code()
        .repeat(COPIES);
    let mut found = vec![Instruction::UNKNOWN; code.len() / 4];
    let count = family.classify(GFX950, &code, &mut found);
    let mut group = criterion.benchmark_group("instructions");
    group.throughput(Throughput::Elements(count as u64));
    group.bench_function("classify", |bench| {
        bench.iter(|| family.classify(GFX950, black_box(&code), &mut found))
    });

    // A process loads LLVM once, so that cannot be repeated.
    let start = Instant::now();
    let Some(llvm) = Disassembler::find() else {
        return;
    };
    let finding = start.elapsed();
    black_box(llvm.text(GFX950, &code, 0));
    println!(
        "LLVM found after {finding:.1?}, first text after {:.1?}",
        start.elapsed()
    );
    let list = |at: usize, instruction: &Instruction| {
        black_box(llvm.text(GFX950, &code[at..], at as u64));
        at + instruction.size() as usize
    };
    group.bench_function("text", |bench| {
        bench.iter(|| found[..count].iter().fold(0, list))
    });
}

fn large_file(criterion: &mut Criterion) {
    let Some(corpus) = wavetap_testkit::assembled_corpus() else {
        return;
    };
    let path = corpus.join("traces/gfx950-torch_copy/382_gfx950_code_object_id_4.out");
    let open = || CodeObject::open(&path).unwrap();
    let last = *open().entry_points().last().unwrap();
    criterion.bench_function("4 MB/open", |bench| bench.iter(open));
    criterion.bench_function("4 MB/first function", |bench| {
        bench.iter(|| open().function_at(last).cloned())
    });
    criterion.bench_function("4 MB/first kernel", |bench| {
        bench.iter(|| open().kernel_at(last))
    });
}

fn main() {
    let mut criterion = Criterion::default().configure_from_args();
    instructions(&mut criterion);
    large_file(&mut criterion);
}
