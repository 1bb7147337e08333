//! The rows of `*_kernel_trace.csv` and `*_marker_api_trace.csv`, as rocprofv3 writes them.

use super::Dispatch;
use super::sheet::{header, push_integers, push_text};
use std::fmt::Write;

/// A dispatch with its start and end.
#[derive(Clone, Debug)]
pub struct KernelRow {
    /// The columns that the file shares with that of counters.
    pub dispatch: Dispatch,
    /// The workgroup, in work-items.
    pub workgroup: [u64; 3],
    /// The grid, in work-items.
    pub grid: [u64; 3],
}

impl KernelRow {
    /// The `Kind` of every row, and the name of their domain.
    pub const KIND: &str = "KERNEL_DISPATCH";

    /// The file's first line.
    pub fn header() -> String {
        header([
            "Kind",
            "Agent_Id",
            "Queue_Id",
            "Stream_Id",
            "Thread_Id",
            "Dispatch_Id",
            "Kernel_Id",
            "Kernel_Name",
            "Correlation_Id",
            "Start_Timestamp",
            "End_Timestamp",
            "LDS_Block_Size",
            "Scratch_Size",
            "VGPR_Count",
            "Accum_VGPR_Count",
            "SGPR_Count",
            "Workgroup_Size_X",
            "Workgroup_Size_Y",
            "Workgroup_Size_Z",
            "Grid_Size_X",
            "Grid_Size_Y",
            "Grid_Size_Z",
        ])
    }

    /// Appends its line to `rows`.
    pub fn push_to(&self, rows: &mut String) {
        // Streams are HIP's, and a tool of the HSA runtime does not see them.
        const STREAM: u64 = 0;
        let it = &self.dispatch;
        push_text(rows, Self::KIND);
        rows.push(',');
        push_text(rows, &it.agent);
        rows.push(',');
        push_integers(
            rows,
            &[
                it.queue_id,
                STREAM,
                it.thread_id,
                it.dispatch_id,
                it.kernel_id,
            ],
        );
        push_text(rows, &it.kernel_name);
        rows.push(',');
        push_integers(rows, &[it.correlation_id, it.start_ns, it.end_ns]);
        push_integers(rows, &[it.lds_block_bytes(), it.scratch_bytes]);
        push_integers(rows, &[it.vgprs, it.accum_vgprs, it.sgprs]);
        push_integers(rows, &self.workgroup);
        push_integers(rows, &self.grid);
        rows.pop();
        rows.push('\n');
    }
}

/// A ROCTx range, mark, pause or resume.
#[derive(Clone, Copy, Debug)]
pub struct MarkerRow<'a> {
    /// Whether it is a pause or a resume.
    pub is_control: bool,
    /// A range's or a mark's text, or else the function's name.
    pub text: &'a str,
    /// The process that made it.
    pub process_id: u32,
    /// The thread that began it.
    pub thread_id: u32,
    /// Its number among the process's markers and launches.
    pub correlation_id: u64,
    /// When it began, in nanoseconds.
    pub start_ns: u64,
    /// When it ended. That is its start for a mark.
    pub end_ns: u64,
}

impl MarkerRow<'_> {
    /// The file's first line.
    pub fn header() -> String {
        header([
            "Domain",
            "Function",
            "Process_Id",
            "Thread_Id",
            "Correlation_Id",
            "Start_Timestamp",
            "End_Timestamp",
        ])
    }

    /// Its line.
    pub fn line(&self) -> String {
        let domain = if self.is_control {
            "MARKER_CONTROL_API"
        } else {
            "MARKER_CORE_RANGE_API"
        };
        let mut line = format!("\"{domain}\",");
        push_text(&mut line, self.text);
        let _ = writeln!(
            line,
            ",{},{},{},{},{}",
            self.process_id, self.thread_id, self.correlation_id, self.start_ns, self.end_ns
        );
        line
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dispatch_s_cells_are_in_the_order_of_the_header() {
        let dispatch = Dispatch {
            agent: "Agent 4".into(),
            queue_id: 2,
            thread_id: 77,
            dispatch_id: 9,
            kernel_id: 3,
            kernel_name: "say \"hi\", twice".into(),
            correlation_id: 11,
            start_ns: 100,
            end_ns: 250,
            lds_bytes: 600,
            scratch_bytes: 8,
            vgprs: 64,
            accum_vgprs: 32,
            sgprs: 48,
            ..Dispatch::default()
        };
        let mut rows = String::new();
        KernelRow {
            dispatch,
            workgroup: [64, 2, 1],
            grid: [640, 4, 5],
        }
        .push_to(&mut rows);
        let expected = r#""KERNEL_DISPATCH","Agent 4",2,0,77,9,3,"say ""hi"", twice",11,100,250,1024,8,64,32,48,64,2,1,640,4,5"#;
        assert_eq!(rows, format!("{expected}\n"));
        assert_eq!(KernelRow::header().split(',').count(), 22);
    }
}
