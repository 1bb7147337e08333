//! `code.json` as a program.

use super::files::{CodeRow, Wave};
use crate::code::{Disassembler, MarkerMap, demangle};
use crate::report::identity::fingerprint;
use crate::report::traces::CodeView;
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use wavetap_core::isa::Instruction;
use wavetap_core::sqtt::{Category, Pc};
use wavetap_host::ListingReader;

/// The size of an instruction that the next address does not tell, and the most that one can have.
const WORD: u32 = 4;
const LONGEST: u64 = 32;

struct Line {
    text: String,
    source: String,
    instruction: Instruction,
}

pub(super) struct Listing {
    reader: ListingReader,
    lines: BTreeMap<Pc, Line>,
    /// The symbol of each function, by its start.
    functions: BTreeMap<Pc, String>,
    addresses: HashMap<i64, Pc>,
    /// Branches that name a label, and so do not say how far they go.
    blind_branches: HashMap<i64, Pc>,
    /// The names of its markers, with the id of their code object.
    pub(super) markers: Option<(u64, MarkerMap)>,
}

fn branch(reader: &ListingReader, text: &str, words: i64) -> Instruction {
    let mnemonic = text.split_whitespace().next().unwrap_or_default();
    reader
        .read(&format!("{mnemonic} {words}"), WORD)
        .unwrap_or_default()
}

impl Listing {
    pub(super) fn new(reader: &ListingReader, rows: Vec<CodeRow>) -> Self {
        let (lines, functions, addresses, blind_branches) = Default::default();
        let mut listing = Self {
            reader: reader.clone(),
            lines,
            functions,
            addresses,
            blind_branches,
            markers: None,
        };
        let mut following = Pc::NULL;
        for CodeRow {
            text,
            line,
            source,
            code_object,
            address,
        } in rows.into_iter().rev()
        {
            let at = Pc::new(code_object, address);
            if let Some(symbol) = text.strip_prefix(';') {
                listing.functions.insert(at, symbol.trim().to_owned());
            } else if at != Pc::NULL && !text.ends_with(':') {
                let size = following.address.wrapping_sub(address);
                let is_next = following.code_object == code_object && (1..=LONGEST).contains(&size);
                let read = reader.read(&text, if is_next { size as u32 } else { WORD });
                listing
                    .blind_branches
                    .extend(read.is_none().then_some((line, at)));
                let instruction = read.unwrap_or_else(|| branch(reader, &text, 0));
                listing.lines.insert(
                    at,
                    Line {
                        text,
                        source,
                        instruction,
                    },
                );
                listing.addresses.insert(line, at);
                following = at;
            }
        }
        listing
    }

    /// The address of the line that a wave file calls `number`. A label has none.
    pub(super) fn address(&self, number: i64) -> Option<Pc> {
        self.addresses.get(&number).copied()
    }

    pub(super) fn instructions(&self) -> impl Iterator<Item = &Instruction> {
        self.lines.values().map(|line| &line.instruction)
    }

    /// The lines of the function around `at`.
    fn function_lines(&self, at: Pc) -> Option<impl Iterator<Item = &Line>> {
        let earlier = Pc::new(at.code_object, 0)..=at;
        let (&start, _) = self.functions.range(earlier).next_back()?;
        let next_function = self.functions.range(start..).nth(1).map(|(at, _)| at);
        let own = self.lines.range(start..).take_while(move |(at, _)| {
            at.code_object == start.code_object && next_function.is_none_or(|next| *at < next)
        });
        Some(own.map(|(_, line)| line))
    }

    pub(super) fn has_blind_branches(&self) -> bool {
        !self.blind_branches.is_empty()
    }

    /// Aims each branch to a label that `wave` took at where the wave went on.
    pub(super) fn learn_branches(&mut self, wave: &Wave) {
        for ((executed, number), (_, next)) in wave.instructions().zip(wave.instructions().skip(1))
        {
            if executed.category() == Category::JUMP
                && let Some(target) = self.address(next)
                && let Some(at) = self.blind_branches.remove(&number)
                && let Some(line) = self.lines.get_mut(&at)
            {
                let words = target.address.wrapping_sub(at.address) as i64 / i64::from(WORD) - 1;
                line.instruction = branch(&self.reader, &line.text, words);
            }
        }
    }
}

impl CodeView for Listing {
    fn instruction(&self, at: Pc) -> Option<Instruction> {
        Some(self.lines.get(&at)?.instruction)
    }

    fn text(&self, at: Pc, _: Option<&Disassembler>) -> Option<String> {
        Some(self.lines.get(&at)?.text.clone())
    }

    fn source(&self, at: Pc) -> Option<(String, u32)> {
        self.lines.get(&at)?.source.split(" -> ").find_map(|place| {
            let (path, line) = place.rsplit_once(':')?;
            Some((path.to_owned(), line.parse().ok().filter(|line| *line > 0)?))
        })
    }

    fn function(&self, at: Pc) -> Option<String> {
        let (_, symbol) = self
            .functions
            .range(Pc::new(at.code_object, 0)..=at)
            .next_back()?;
        Some(demangle(symbol))
    }

    fn fingerprint(&self, at: Pc) -> Option<Arc<str>> {
        let texts = self.function_lines(at)?.map(|line| &line.text);
        Some(fingerprint(Vec::from_iter(texts)))
    }

    fn is_listing(&self) -> bool {
        true
    }

    fn function_instructions(&self, at: Pc) -> Vec<Instruction> {
        let lines = self.function_lines(at).into_iter().flatten();
        lines.map(|line| line.instruction).collect()
    }
}
