//! `*_counter_collection.csv`: a row for each dispatch and counter.

use super::sheet::{header, push_integers, push_scientific, push_text};
use std::fmt::Write as _;
use std::io::{self, Write};
use std::sync::Arc;

pub(super) const COLUMNS: [&str; 19] = [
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

impl Dispatch {
    /// A dispatch of a kernel that its file's list of kernels lacks.
    #[cfg(feature = "readers")]
    pub(crate) fn of_unlisted_kernel(kernel_id: u64) -> Self {
        Self {
            kernel_id,
            kernel_name: format!("(unlisted kernel {kernel_id})").into(),
            ..Self::default()
        }
    }

    /// Its `LDS_Block_Size`.
    pub(super) fn lds_block_bytes(&self) -> u64 {
        let rounded = self.lds_bytes.checked_next_multiple_of(512);
        rounded.unwrap_or(self.lds_bytes)
    }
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
                it.lds_block_bytes(),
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
        Some(value) => return push_scientific(row, value, 8),
    };
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::rocprof_csv::{CounterTable, DispatchCounters};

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
    fn the_rows_of_a_counter_s_instances_add_up_in_any_order() {
        let rows = [
            "1,k,A,10\n",
            "1,k,B,1\n",
            "2,k,A,5\n",
            "1,k,A,20\n",
            "1,k,B,2\n",
        ];
        for turn in 0..rows.len() {
            let mut rows = rows;
            rows.rotate_left(turn);
            let text = format!(
                "Dispatch_Id,Kernel_Name,Counter_Name,Counter_Value\n{}",
                rows.concat()
            );
            let table = read(text.as_bytes()).unwrap();
            let first = table
                .dispatches
                .iter()
                .find(|counted| counted.dispatch.dispatch_id == 1)
                .unwrap();
            assert_eq!(
                [first.value("A"), first.value("B")],
                [Some(30.0), Some(3.0)]
            );
            assert_eq!(table.dispatches.len(), 2);
        }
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
