//! Divides the code into functions.

use super::elf::Elf;
use std::sync::OnceLock;

/// A stretch of code with a name.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Function {
    /// Its symbol, not demangled.
    pub name: String,
    /// The address of its first instruction.
    pub address: u64,
    /// Its length in bytes.
    pub size: u64,
}

/// Stretches that cover all code, by address.
pub(super) struct Functions(Vec<Stretch>);

struct Stretch {
    start: u64,
    end: u64,
    /// Where its symbol's name is in the file.
    symbol: Option<usize>,
    function: OnceLock<Function>,
}

impl Functions {
    pub(super) fn index(elf: &Elf) -> Self {
        let mut symbols: Vec<_> = elf
            .symbols()
            .filter(|symbol| symbol.starts_function())
            .collect();
        symbols.sort_by_key(|symbol| (symbol.address, std::cmp::Reverse(symbol.size)));
        let mut sections: Vec<_> = elf.code_sections().collect();
        sections.sort_by_key(|section| section.address);

        let mut stretches = Vec::new();
        let mut covered = 0;
        let mut add = |start: u64, end: u64, symbol| {
            // An alias, or a label inside a function, adds nothing.
            if (covered..end).contains(&start) {
                stretches.push(Stretch {
                    start,
                    end,
                    symbol,
                    function: OnceLock::new(),
                });
                covered = end;
            }
            covered
        };
        let mut symbols = symbols.iter().peekable();
        for section in sections {
            let mut position = section.address;
            while let Some(symbol) = symbols.next_if(|symbol| symbol.address < section.end()) {
                let end = match symbol.size {
                    0 => symbols.peek().map_or(u64::MAX, |next| next.address),
                    size => symbol.address.saturating_add(size),
                };
                add(position, symbol.address, None);
                position = add(symbol.address, end.min(section.end()), Some(symbol.name))
                    .max(symbol.address);
            }
            add(position, section.end(), None);
        }
        Self(stretches)
    }

    pub(super) fn at(&self, elf: &Elf, address: u64) -> Option<&Function> {
        let before = &self.0[..self.0.partition_point(|stretch| stretch.start <= address)];
        let stretch = before.last().filter(|stretch| address < stretch.end)?;
        Some(stretch.function.get_or_init(|| {
            let text = |offset| String::from_utf8_lossy(elf.string(offset)).into_owned();
            let name = stretch
                .symbol
                .map_or_else(|| place_name(elf, stretch.start), text);
            Function {
                name,
                address: stretch.start,
                size: stretch.end - stretch.start,
            }
        }))
    }

    /// Where the functions with symbols start, or the code sections if there are none.
    pub(super) fn starts(&self) -> Vec<u64> {
        let named = self.0.iter().any(|stretch| stretch.symbol.is_some());
        self.0
            .iter()
            .filter(|stretch| stretch.symbol.is_some() == named)
            .map(|stretch| stretch.start)
            .collect()
    }
}

fn place_name(elf: &Elf, address: u64) -> String {
    let section = elf
        .code_sections()
        .find(|section| (section.address..section.end()).contains(&address));
    let (name, start) = section.map_or((&[][..], 0), |section| {
        (elf.section_name(section), section.address)
    });
    match (String::from_utf8_lossy(name), address - start) {
        (name, 0) => name.into_owned(),
        (name, offset) => format!("{name}+{offset:#x}"),
    }
}
