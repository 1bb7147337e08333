//! `*_counter_collection.csv`: a row for each dispatch and counter.

use super::sheet::{Sheet, header, push_text};
use std::collections::{HashMap, HashSet, VecDeque};
use std::fmt::Write as _;
use std::hash::BuildHasher;
use std::io::{self, Write};
use std::path::Path;
use std::sync::Arc;
use wavetap_host::input::InputError;

const COLUMNS: [&str; 19] = [
    "Correlation_Id",
    "Dispatch_Id",
    "Agent_Id",
    "Queue_Id",
    "Process_Id",
    "Thread_Id",
    "Grid_Size",
    "Kernel_Id",
    "Kernel_Name",
    "Workgroup_Size",
    "LDS_Block_Size",
    "Scratch_Size",
    "VGPR_Count",
    "Accum_VGPR_Count",
    "SGPR_Count",
    "Counter_Name",
    "Counter_Value",
    "Start_Timestamp",
    "End_Timestamp",
];

/// How many dispatches are held back, while a file is streamed, in case more of their rows follow.
const OPEN_DISPATCHES: usize = 4096;

/// One launch of a kernel. A column that a file lacks reads as 0.
#[derive(Clone, Debug, Default, PartialEq, Eq, serde::Serialize)]
pub struct Dispatch {
    /// The call that launched it, from 1.
    pub correlation_id: u64,
    /// Its number within the process, from 1.
    pub dispatch_id: u64,
    /// Its GPU, as [`agent_label`](super::agent_label) names it.
    pub agent: Arc<str>,
    /// Its queue, from 1.
    pub queue_id: u64,
    /// The process that launched it.
    pub process_id: u64,
    /// The thread that launched it.
    pub thread_id: u64,
    /// Its work-items in all.
    pub grid_size: u64,
    /// The kernel's number within the process.
    pub kernel_id: u64,
    /// The kernel's name.
    pub kernel_name: Arc<str>,
    /// The work-items in a workgroup.
    pub workgroup_size: u64,
    /// The kernel's static LDS, which the file rounds up to 512.
    pub lds_bytes: u64,
    /// The scratch memory of a work-item.
    pub scratch_bytes: u64,
    /// The kernel's vector registers.
    pub vgprs: u64,
    /// The kernel's accumulation registers.
    pub accum_vgprs: u64,
    /// The kernel's scalar registers.
    pub sgprs: u64,
    /// When it started, in nanoseconds.
    pub start_ns: u64,
    /// When it ended, in nanoseconds.
    pub end_ns: u64,
}

/// Writes the file a dispatch at a time, each in a single write, so that a killed program leaves whole dispatches.
#[derive(Debug)]
pub struct CounterWriter<W> {
    out: W,
    before: String,
    after: String,
    rows: String,
}

impl<W: Write> CounterWriter<W> {
    /// Writes the header.
    pub fn new(mut out: W) -> io::Result<Self> {
        out.write_all(header(COLUMNS).as_bytes())?;
        Ok(Self {
            out,
            before: String::new(),
            after: String::new(),
            rows: String::new(),
        })
    }

    /// Writes a row for each of a dispatch's `values`. An undefined one is `nan`.
    pub fn append<'a>(
        &mut self,
        dispatch: &Dispatch,
        values: impl IntoIterator<Item = (&'a str, Option<f64>)>,
    ) -> io::Result<()> {
        self.describe(dispatch);
        self.rows.clear();
        for (name, value) in values {
            self.rows.push_str(&self.before);
            push_text(&mut self.rows, name);
            self.rows.push(',');
            push_value(&mut self.rows, value);
            self.rows.push_str(&self.after);
        }
        self.out.write_all(self.rows.as_bytes())
    }

    /// What the rows were written to.
    pub fn into_inner(self) -> W {
        self.out
    }

    /// Formats the cells that all rows of a dispatch share.
    fn describe(&mut self, it: &Dispatch) {
        let Self { before, after, .. } = self;
        let lds = it
            .lds_bytes
            .checked_next_multiple_of(512)
            .unwrap_or(it.lds_bytes);
        before.clear();
        push_integers(before, &[it.correlation_id, it.dispatch_id]);
        push_text(before, &it.agent);
        before.push(',');
        push_integers(
            before,
            &[
                it.queue_id,
                it.process_id,
                it.thread_id,
                it.grid_size,
                it.kernel_id,
            ],
        );
        push_text(before, &it.kernel_name);
        before.push(',');
        push_integers(
            before,
            &[
                it.workgroup_size,
                lds,
                it.scratch_bytes,
                it.vgprs,
                it.accum_vgprs,
                it.sgprs,
            ],
        );
        after.clear();
        let _ = writeln!(after, ",{},{}", it.start_ns, it.end_ns);
    }
}

fn push_integers(row: &mut String, numbers: &[u64]) {
    for number in numbers {
        let _ = write!(row, "{number},");
    }
}

/// Six decimals from 1 up, and C's `%.8e` below.
fn push_value(row: &mut String, value: Option<f64>) {
    let _ = match value.filter(|value| value.is_finite()) {
        None => row.write_str("nan"),
        Some(0.0) => row.write_str("0.00000000e+00"),
        // Most values are counts, which print many times faster as integers.
        Some(value @ 1.0..1e18) if value == value as u64 as f64 => {
            write!(row, "{}.000000", value as u64)
        }
        Some(value @ 1.0..) => write!(row, "{value:.6}"),
        Some(value) => {
            let text = format!("{value:.8e}");
            let (digits, exponent) = text.split_once('e').unwrap_or((&text, "0"));
            write!(row, "{digits}e{:+03}", exponent.parse().unwrap_or(0))
        }
    };
}

/// A dispatch with what was counted for it.
#[derive(Clone, Debug, PartialEq)]
pub struct DispatchCounters {
    /// The dispatch.
    pub dispatch: Dispatch,
    /// Each counter's sum over the GPU, or `None` where it is undefined.
    pub values: Vec<(Arc<str>, Option<f64>)>,
}

impl DispatchCounters {
    /// The value of the counter `name`, if it was collected and is defined.
    pub fn value(&self, name: &str) -> Option<f64> {
        self.values.iter().find(|(known, _)| **known == *name)?.1
    }

    /// Early versions of rocprofv3 wrote a row for each instance of a counter, so rows of one name add up.
    fn add(&mut self, name: Arc<str>, value: Option<f64>) {
        match self.values.last_mut() {
            Some((last, sum)) if *last == name => {
                *sum = sum.zip(value).map(|(sum, value)| sum + value)
            }
            _ => self.values.push((name, value)),
        }
    }
}

/// What a file holds.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct CounterTable {
    /// Its dispatches, in the order in which they first appear.
    pub dispatches: Vec<DispatchCounters>,
    /// What was left out.
    pub warnings: Vec<String>,
}

impl CounterTable {
    /// Reads a file of wavetap or rocprofv3. A last line that was cut short is left out, with a warning.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let mut dispatches = Vec::new();
        let warnings = Self::scan(path, usize::MAX, &mut |counted, _| dispatches.push(counted))?;
        Ok(Self {
            dispatches,
            warnings,
        })
    }

    /// The same for a file of any size: gives each dispatch to `take`, and returns the warnings.
    ///
    /// A dispatch whose rows lie far apart, as in a file that was sorted by counter, comes in parts. The second
    /// argument says whether this is its first.
    pub fn stream(
        path: &Path,
        mut take: impl FnMut(DispatchCounters, bool),
    ) -> Result<Vec<String>, InputError> {
        Self::scan(path, OPEN_DISPATCHES, &mut take)
    }

    fn scan(path: &Path, most_open: usize, take: Take<'_>) -> Result<Vec<String>, InputError> {
        let open = Open {
            most: most_open,
            dispatches: VecDeque::new(),
            closed: 0,
            latest: HashMap::new(),
            take,
        };
        Sheet::open(path, "Dispatch_Id")
            .and_then(|sheet| Reader::new(sheet)?.scan(open))
            .map_err(|why| InputError::new(path, why))
    }
}

type Take<'a> = &'a mut dyn FnMut(DispatchCounters, bool);

/// The latest dispatches, whose rows are being gathered.
struct Open<'a> {
    most: usize,
    /// Each with whether it is its first part.
    dispatches: VecDeque<(DispatchCounters, bool)>,
    /// How many were handed on.
    closed: usize,
    /// By the hash of what tells a dispatch from others, the position of its latest part among all.
    latest: HashMap<u64, usize>,
    take: Take<'a>,
}

impl Open<'_> {
    fn add(&mut self, dispatch: Dispatch, name: Arc<str>, value: Option<f64>) {
        let identity = (
            dispatch.process_id,
            &dispatch.agent,
            dispatch.dispatch_id,
            dispatch.start_ns,
        );
        let key = self.latest.hasher().hash_one(identity);
        let known = self
            .latest
            .get(&key)
            .map(|position| position.checked_sub(self.closed));
        let index = known.flatten().unwrap_or_else(|| {
            self.close_down_to(self.most - 1);
            self.latest.insert(key, self.closed + self.dispatches.len());
            self.dispatches.push_back((
                DispatchCounters {
                    dispatch,
                    values: Vec::new(),
                },
                known.is_none(),
            ));
            self.dispatches.len() - 1
        });
        self.dispatches[index].0.add(name, value);
    }

    fn close_down_to(&mut self, kept: usize) {
        let surplus = self.dispatches.len().saturating_sub(kept);
        self.dispatches
            .drain(..surplus)
            .for_each(|(counted, is_first)| (self.take)(counted, is_first));
        self.closed += surplus;
    }
}

struct Reader {
    sheet: Sheet,
    columns: [Option<usize>; COLUMNS.len()],
    kernel_column: usize,
    value_column: usize,
    names: HashSet<Arc<str>>,
}

impl Reader {
    fn new(sheet: Sheet) -> Result<Self, String> {
        sheet.required("Dispatch_Id")?;
        sheet.required("Counter_Name")?;
        let (kernel_column, value_column) = (
            sheet.required("Kernel_Name")?,
            sheet.required("Counter_Value")?,
        );
        let columns = COLUMNS.map(|name| sheet.column(name));
        Ok(Self {
            sheet,
            columns,
            kernel_column,
            value_column,
            names: HashSet::new(),
        })
    }

    fn scan(mut self, mut open: Open<'_>) -> Result<Vec<String>, String> {
        let mut warnings = Vec::new();
        while self.sheet.advance()? {
            match self.row() {
                Ok((dispatch, name, value)) => open.add(dispatch, name, value),
                Err(problem) if open.dispatches.is_empty() || self.sheet.advance()? => {
                    return Err(problem);
                }
                Err(problem) => warnings.push(format!(
                    "the last line is left out, as it seems cut short: {problem}"
                )),
            }
        }
        open.close_down_to(0);
        Ok(warnings)
    }

    fn row(&mut self) -> Result<(Dispatch, Arc<str>, Option<f64>), String> {
        self.sheet.rejoin(self.kernel_column);
        self.sheet.check_width()?;
        let Self {
            sheet,
            columns,
            names,
            ..
        } = self;
        let mut text = |column: usize| shared(names, &sheet.text(columns[column]));
        let integer = |column: usize| sheet.integer(columns[column]);
        let dispatch = Dispatch {
            correlation_id: integer(0)?,
            dispatch_id: integer(1)?,
            agent: text(2),
            queue_id: integer(3)?,
            process_id: integer(4)?,
            thread_id: integer(5)?,
            grid_size: integer(6)?,
            kernel_id: integer(7)?,
            kernel_name: text(8),
            workgroup_size: integer(9)?,
            lds_bytes: integer(10)?,
            scratch_bytes: integer(11)?,
            vgprs: integer(12)?,
            accum_vgprs: integer(13)?,
            sgprs: integer(14)?,
            start_ns: integer(17)?,
            end_ns: integer(18)?,
        };
        if dispatch.end_ns < dispatch.start_ns / 2 {
            return Err(format!(
                "line {}: End_Timestamp has lost digits",
                sheet.line()
            ));
        }
        let value = match &*sheet.text(Some(self.value_column)) {
            "" => f64::NAN,
            value => value
                .parse()
                .map_err(|_| sheet.misfit(self.value_column, "a number such as 1024.5"))?,
        };
        Ok((dispatch, text(15), value.is_finite().then_some(value)))
    }
}

/// Kernel names run to kilobytes and repeat on every row, so each is kept once.
fn shared(names: &mut HashSet<Arc<str>>, name: &str) -> Arc<str> {
    names.get(name).cloned().unwrap_or_else(|| {
        let name = Arc::<str>::from(name);
        names.insert(name.clone());
        name
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(bytes: &[u8]) -> Result<CounterTable, String> {
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&file, bytes).unwrap();
        CounterTable::read(file.path()).map_err(|error| error.problem)
    }

    fn written(kernel: &str, values: &[(&str, Option<f64>)]) -> (Dispatch, Vec<u8>) {
        let (agent, kernel_name) = ("Agent 2".into(), kernel.into());
        let dispatch = Dispatch {
            dispatch_id: 7,
            agent,
            kernel_name,
            start_ns: 1000,
            end_ns: 2000,
            ..<_>::default()
        };
        let mut writer = CounterWriter::new(Vec::new()).unwrap();
        writer.append(&dispatch, values.iter().copied()).unwrap();
        (dispatch, writer.into_inner())
    }

    #[test]
    fn values_print_as_rocprofv3_prints_them() {
        for (value, text) in [
            (16384.0, "16384.000000"),
            (87.5, "87.500000"),
            (0.0, "0.00000000e+00"),
            (0.015625, "1.56250000e-02"),
            (-250.0, "-2.50000000e+02"),
            (f64::INFINITY, "nan"),
        ] {
            let mut row = String::new();
            push_value(&mut row, Some(value));
            assert_eq!(row, text);
        }
    }

    #[test]
    fn any_kernel_name_and_an_undefined_value_come_back() {
        for kernel in ["gemm<a, b>", "=cmd(\"x\", y)", "two\nlines"] {
            let (dispatch, bytes) = written(kernel, &[("A", Some(0.25)), ("B", None)]);
            assert!(!String::from_utf8_lossy(&bytes).contains(",\"="));
            let values = vec![("A".into(), Some(0.25)), ("B".into(), None)];
            assert_eq!(
                read(&bytes).unwrap().dispatches,
                [DispatchCounters { dispatch, values }]
            );
        }
    }

    #[test]
    fn a_file_cut_anywhere_in_its_last_line_keeps_the_lines_before() {
        let (dispatch, bytes) = written("gemm", &[("A", Some(1.0)), ("B", Some(2.0))]);
        for cut in 2..40 {
            let table = read(&bytes[..bytes.len() - cut]).unwrap();
            assert_eq!(
                (
                    &table.dispatches[0].dispatch,
                    table.dispatches[0].value("A")
                ),
                (&dispatch, Some(1.0))
            );
            assert!(table.dispatches[0].value("B") == Some(2.0) || table.warnings.len() == 1);
        }
    }

    #[test]
    fn older_and_resaved_files_read_and_damaged_ones_name_the_line() {
        let head = "\u{feff}dispatch_id,Kernel_Name,Counter_Name,Counter_Value\r\n";
        let table = read(
            format!("{head}1,\"f<\"a\", 2>\",A,3\r\n\r\n1,\"f<\"a\", 2>\",A,4\r\n").as_bytes(),
        )
        .unwrap();
        assert_eq!(table.dispatches[0].values, [("A".into(), Some(7.0))]);
        let damaged = read(format!("{head}1,f,A,1\n1,f,B,1,5\n2,f,A,1\n").as_bytes());
        assert!(damaged.unwrap_err().contains("has 5 cells"));
        assert!(
            read(b"Name,Calls\n")
                .unwrap_err()
                .contains("no column Dispatch_Id")
        );
    }

    #[test]
    fn a_no_break_space_is_a_space() {
        let head = "Dispatch_Id\u{a0},Kernel_Name,Counter_Name,Counter_Value\n";
        let table =
            read(format!("{head}1,f(int\u{a0}a)\u{a0},\u{a0}A,3\u{a0}\n").as_bytes()).unwrap();
        let [counted] = &table.dispatches[..] else {
            panic!("{table:?}")
        };
        assert_eq!(
            (&*counted.dispatch.kernel_name, counted.value("A")),
            ("f(int a)", Some(3.0))
        );
    }

    #[test]
    fn a_long_file_is_streamed_and_each_dispatch_is_new_once_however_it_is_sorted() {
        let count = OPEN_DISPATCHES + 10;
        let rows = ["A", "B"]
            .map(|name| String::from_iter((0..count).map(|id| format!("{id},f,{name},1\n"))));
        let file = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(
            &file,
            format!(
                "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n{}",
                rows.concat()
            ),
        )
        .unwrap();
        let mut parts = Vec::new();
        CounterTable::stream(file.path(), |counted, is_first| {
            parts.push((is_first, counted.values[0].0.clone()))
        })
        .unwrap();
        assert!(
            parts
                == [
                    vec![(true, "A".into()); count],
                    vec![(false, "B".into()); count]
                ]
                .concat()
        );
    }

    #[test]
    fn lines_above_the_header_are_passed_over_and_counted() {
        let text = "sep=;\nRun 3, Tuesday\n\nDispatch_Id;Kernel_Name;Counter_Name;Counter_Value\n1;f(a, b);A;3\n";
        assert_eq!(
            read(text.as_bytes()).unwrap().dispatches[0].value("A"),
            Some(3.0)
        );
        assert!(
            read(format!("{text}2;f;A;x\n3;f;A;1\n").as_bytes())
                .unwrap_err()
                .starts_with("line 6:")
        );
    }
}
