//! Files of counter definitions, in both layouts.
#![no_main]

use wavetap_fuzz::counters::{CATALOGUES, evaluate};
use wavetap_fuzz::{save, target};

const LISTED: &str = "\
rocprofiler-sdk:
  counters-schema-version: 1
  counters:
  - name: A
    description: Waves
    definitions:
    - &base {architectures: [gfx90a, gfx942], block: SQ, event: 4}
  - name: B
    definitions:
    - architectures: [gfx90a]
      expression: reduce(A, sum) * C
  - name: C
    definitions:
    - <<: *base
      event: 0x5
";

const KEYED: &str = "\
A:
  architectures:
    gfx942/gfx90a:
\t\t\texpression: B + SQ_WAVES_sum
  description: >
    Two lines
    of text
B: {architectures: {gfx90a: {expression: C}}}
C: {architectures: {gfx90a: {block: TA, event: 15}}}
";

target!([LISTED, KEYED], run);

fn run(input: &[u8]) {
    let folder = tempfile::tempdir().unwrap();
    let mut catalogue = CATALOGUES[0].clone();
    if catalogue
        .add_definitions(&save(folder.path(), "fuzz.yaml", input))
        .is_ok()
    {
        for name in ["A", "B", "C", "SQ_WAVES"] {
            if let Ok(plan) = catalogue.plan([name]) {
                evaluate(&plan);
            }
        }
    }
}
