//! Which dispatches share a row of the report. A kernel is its code and the shape of its launch, not its name.
//!
//! | The capture has | Kernels are told apart by |
//! |---|---|
//! | Launches, from `wavetap record` | All of the above, and the bytes of the code object. A kernel is named even if no wave ran on the traced compute unit |
//! | Only traces | The function's instructions, target, workgroup, registers and LDS. A trace does not give the grid |
//! | Only counter files | Their columns, and the target in `*_agent_info.csv`. They do not show code, so each `Kernel_Id` on a GPU has its own row (`code load 2`), even for identical code. Ranks and passes are matched by the order of those ids. A process without that table has the others' target, if they have only one |
//!
//! Rows are in order of cost. Kernels with no traced wave follow the others, and HIP's own `__amd_rocclr_*` kernels
//! follow the program's.

use super::model::Shape;
use std::collections::BTreeMap;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::sync::Arc;

/// How many characters of a code's fingerprint a label has, where those tell it from the others.
const SHORT_CODE: usize = 8;

/// The identity of a kernel.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct KernelKey {
    /// The demangled name.
    pub name: Option<Arc<str>>,
    pub shape: Shape,
}

/// A row of the report. A kernel's disturbed dispatches have their own, so that they never enter a clean mean.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct RowKey {
    pub kernel: KernelKey,
    pub is_disturbed: bool,
}

impl RowKey {
    /// The kernel's other row.
    pub(super) fn twin(&self) -> Self {
        Self {
            kernel: self.kernel.clone(),
            is_disturbed: !self.is_disturbed,
        }
    }
}

/// Whether `name` is one of the kernels with which HIP fills, copies and waits on a program's behalf.
pub(super) fn is_runtime_kernel(name: Option<&str>) -> bool {
    name.is_some_and(|name| name.starts_with("__amd_rocclr_"))
}

/// A word for [`Shape::code`], from a function's bytes or text.
pub(super) fn fingerprint(code: impl Hash) -> Arc<str> {
    let mut hasher = DefaultHasher::new();
    code.hash(&mut hasher);
    format!("{:016x}", hasher.finish()).into()
}

/// For each kernel that shares its name, the words that tell it from the others.
#[derive(Debug)]
pub(super) struct Variants(BTreeMap<KernelKey, String>);

impl Variants {
    pub(super) fn new<'a>(rows: impl Iterator<Item = &'a RowKey>) -> Self {
        let mut kernels: Vec<_> = rows.map(|row| &row.kernel).collect();
        kernels.sort();
        kernels.dedup();
        let mut variants = BTreeMap::new();
        for namesakes in kernels.chunk_by(|a, b| a.name == b.name) {
            if namesakes.len() > 1 {
                let shapes: Vec<_> = namesakes.iter().map(|kernel| &kernel.shape).collect();
                variants.extend(namesakes.iter().copied().cloned().zip(labels(&shapes)));
            }
        }
        Self(variants)
    }

    pub(super) fn of(&self, row: &RowKey) -> Option<String> {
        self.0.get(&row.kernel).cloned()
    }
}

/// What differs among `shapes`. The code means little to a reader, so it is named only where nothing else differs.
fn labels(shapes: &[&Shape]) -> Vec<String> {
    let phrases: Vec<_> = shapes.iter().map(|shape| shape.phrases()).collect();
    let differing: Vec<_> = (0..phrases[0].len())
        .filter(|&place| phrases.iter().any(|own| own[place] != phrases[0][place]))
        .collect();
    let mut alike = BTreeMap::<_, Vec<usize>>::new();
    for (index, own) in phrases.iter().enumerate() {
        let words: Vec<_> = differing
            .iter()
            .filter_map(|&place| own[place].clone())
            .collect();
        alike.entry(words).or_default().push(index);
    }
    let mut labels = vec![String::new(); shapes.len()];
    for (words, indexes) in alike {
        let codes: Vec<_> = indexes
            .iter()
            .map(|&index| shapes[index].code.as_deref().unwrap_or("unknown"))
            .collect();
        for (&index, code) in indexes.iter().zip(shortened(&codes)) {
            let mut words = words.clone();
            if indexes.len() > 1 {
                words.push(format!("code {code}"));
            }
            if words.is_empty() {
                words.push("shape unknown".to_owned());
            }
            labels[index] = words.join(", ");
        }
    }
    labels
}

/// `codes` with each fingerprint cut to its start, unless two would then be the same.
fn shortened<'a>(codes: &[&'a str]) -> Vec<&'a str> {
    let start = |code: &'a str| {
        if code.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            &code[..code.len().min(SHORT_CODE)]
        } else {
            code
        }
    };
    let starts: Vec<_> = codes.iter().copied().map(start).collect();
    if std::collections::BTreeSet::from_iter(&starts).len() == codes.len() {
        starts
    } else {
        codes.to_vec()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn shape(workgroup_size: u64, code: &str) -> Shape {
        Shape {
            gpu: Some("gfx942".into()),
            workgroup_size: Some(workgroup_size),
            code: Some(code.into()),
            ..Shape::default()
        }
    }

    #[test]
    fn a_label_has_only_what_differs_and_the_code_only_as_a_last_resort() {
        let shapes = [
            shape(64, "aaaaaaaa00"),
            shape(256, "bbbbbbbb00"),
            shape(256, "cccccccc00"),
        ];
        assert_eq!(
            labels(&shapes.each_ref()),
            [
                "workgroup 64",
                "workgroup 256, code bbbbbbbb",
                "workgroup 256, code cccccccc"
            ]
        );
        assert_eq!(
            labels(&[&shape(64, "aaaaaaaa00"), &shape(64, "aaaaaaaa01")]),
            ["code aaaaaaaa00", "code aaaaaaaa01"]
        );
    }
}
