//! Reads a family's sheets. Their form is described in [`wavetap_core::catalogue`].

use super::Check;
use std::collections::BTreeMap;
use wavetap_core::Gfx;

/// The event or formula that a name stands for.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(untagged)]
pub enum Definition {
    /// Something that the hardware counts.
    Event {
        /// The block that counts it.
        block: String,
        /// The event's number in its block.
        event: u32,
    },
    /// Something worked out from other names.
    Metric {
        /// How.
        formula: String,
    },
}

#[derive(Clone, Debug, Default)]
pub(super) struct About {
    pub(super) unit: Option<String>,
    pub(super) description: String,
}

/// The definitions that the families' counter sheets give for one chip.
#[derive(Clone, Debug, Default)]
pub(super) struct Sheets {
    pub(super) definitions: BTreeMap<String, Definition>,
    /// By a name in lower case, the names of the definitions that are spelled so.
    pub(super) spellings: BTreeMap<String, Vec<String>>,
    pub(super) abouts: BTreeMap<String, About>,
    pub(super) presets: BTreeMap<String, Vec<String>>,
    /// By name, the formulas of its `derive` lines.
    pub(super) derivations: BTreeMap<String, Vec<String>>,
    pub(super) checks: Vec<Check>,
}

/// The reader's position in a sheet.
#[derive(Default)]
struct SheetPosition {
    /// Whether the last `for` left the chip out.
    foreign: bool,
    /// The block of the current table, and the chip's column in it.
    table: Option<(String, Option<usize>)>,
}

impl Sheets {
    /// Reads `sheets` for the chip `gfx`. The error is a line that makes no sense.
    pub(super) fn read(sheets: &[&str], gfx: Gfx) -> Result<Self, String> {
        let mut all = Self::default();
        let gfx = gfx.to_string();
        for sheet in sheets {
            let mut section = SheetPosition::default();
            for line in sheet
                .replace("\n ", " ")
                .lines()
                .filter(|line| !line.starts_with('#'))
            {
                let words: Vec<_> = line.split_whitespace().collect();
                all.read_line(&words, &gfx, &mut section).ok_or(line)?;
            }
        }
        Ok(all)
    }

    pub(super) fn define(&mut self, name: &str, definition: Definition) {
        if self.definitions.insert(name.into(), definition).is_none() {
            self.spellings
                .entry(name.to_ascii_lowercase())
                .or_default()
                .push(name.into());
        }
    }

    fn read_line(&mut self, words: &[&str], gfx: &str, section: &mut SheetPosition) -> Option<()> {
        match *words {
            [] => {}
            ["for", ref chips @ ..] => section.foreign = !chips.contains(&gfx) && chips != ["all"],
            _ if section.foreign => {}
            ["block", name, ref chips @ ..] => {
                section.table = Some((name.into(), chips.iter().position(|&chip| chip == gfx)));
            }
            ["metric", name, "=", ref formula @ ..] => {
                self.define(
                    name,
                    Definition::Metric {
                        formula: formula.join(" "),
                    },
                );
            }
            ["derive", name, "=", ref formula @ ..] => {
                let formulas = self.derivations.entry(name.into()).or_default();
                formulas.push(formula.join(" "));
            }
            ["distrust", ref check @ ..] => self.checks.push(Check::read(check)?),
            ["preset", name, "=", ref names @ ..] => {
                self.presets
                    .insert(name.into(), names.iter().map(|&name| name.into()).collect());
            }
            ["about", name, ref text @ ..] => {
                let text = text.join(" ");
                let (unit, description) = text.strip_prefix('[')?.split_once("] ")?;
                self.abouts.insert(
                    name.into(),
                    About {
                        unit: Some(unit.into()),
                        description: description.into(),
                    },
                );
            }
            [name, ref numbers @ ..] => {
                if let (block, Some(column)) = section.table.as_ref()?
                    && *numbers.get(*column)? != "-"
                {
                    let event = numbers[*column].parse().ok()?;
                    self.define(
                        name,
                        Definition::Event {
                            block: block.clone(),
                            event,
                        },
                    );
                }
            }
        }
        Some(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const SHEET: &str =
        "block SQ gfx908 gfx90a\nA 4 5\nB - 6\nmetric M = A\nfor gfx90a\nmetric M = A\n   + B\n";

    #[test]
    fn a_chip_gets_its_own_column_and_the_last_formula_that_is_for_it() {
        let event = |event| Definition::Event {
            block: "SQ".into(),
            event,
        };
        let metric = |formula: &str| Definition::Metric {
            formula: formula.into(),
        };
        let of = |step| {
            Vec::from_iter(
                Sheets::read(&[SHEET], Gfx::new(9, 0, step))
                    .unwrap()
                    .definitions
                    .into_values(),
            )
        };
        assert_eq!(of(8), [event(4), metric("A")]);
        assert_eq!(of(10), [event(5), event(6), metric("A + B")]);
    }

    #[test]
    fn a_row_without_the_chip_s_column_is_an_error() {
        assert_eq!(
            Sheets::read(&[SHEET, "block TA gfx908 gfx90a\nC 1"], Gfx::new(9, 0, 10)).unwrap_err(),
            "C 1"
        );
    }
}
