//! The rocpd database, which is rocprofv3's default output since ROCm 7.
//!
//! Each process has tables of its own, whose names end with its id. Only those tables are read. The file's views are
//! queries of its author's, which could run for ever, and its table of processes holds the program's environment.
//!
//! The tables of counters and ranges follow AMD's writer (`generateRocpd.cpp`); no real file with them was at hand.

use crate::rocprof_csv::{AgentTable, Dispatch};
use crate::run::{Counter, MarkerRange, Repeat, Row, Table, TakeRange, TakeRow};
use rusqlite::{Connection, OpenFlags};
use std::collections::{BTreeSet, HashMap};
use std::ops::ControlFlow;
use std::path::Path;
use std::sync::Arc;
use wavetap_host::diagnostic::Warning;

const DISPATCH_TABLE: &str = "rocpd_kernel_dispatch";

/// The columns that [`Legend::row`] reads, from the table of dispatches `K` and that of events `E`.
const DISPATCH_COLUMNS: &str = "K.dispatch_id, K.kernel_id, K.agent_id, K.queue_id, K.tid, E.stack_id, K.start, K.\"end\", \
    K.group_segment_size, K.private_segment_size, K.grid_size_x, K.grid_size_y, K.grid_size_z, \
    K.workgroup_size_x, K.workgroup_size_y, K.workgroup_size_z";
const DISPATCH_COLUMN_COUNT: usize = 16;

/// A fault in the file, in SQLite's words or the reader's.
struct Problem(String);

impl From<rusqlite::Error> for Problem {
    fn from(cause: rusqlite::Error) -> Self {
        Self(match cause {
            // Without the query, which means nothing to the user.
            rusqlite::Error::SqlInputError { msg, .. } => {
                format!("its tables are not those that rocprofv3 writes: {msg}")
            }
            other => other.to_string(),
        })
    }
}

struct Database {
    connection: Connection,
    tables: BTreeSet<String>,
    /// The end of the names of the tables that are read.
    process: String,
}

impl Database {
    fn read<T>(
        path: &Path,
        process: &str,
        read: impl FnOnce(&Self) -> Result<T, Problem>,
    ) -> Result<T, String> {
        let database = Self::open(path, process);
        database
            .and_then(|database| read(&database))
            .map_err(|Problem(text)| text)
    }

    fn open(path: &Path, process: &str) -> Result<Self, Problem> {
        // SQLite takes a relative path that starts with `file:` for a URI.
        let path = std::path::absolute(path).map_err(|cause| Problem(cause.to_string()))?;
        let connection = Connection::open_with_flags(
            path,
            OpenFlags::SQLITE_OPEN_READ_ONLY | OpenFlags::SQLITE_OPEN_NO_MUTEX,
        )?;
        let tables = connection
            .prepare("SELECT name FROM sqlite_schema WHERE type = 'table'")?
            .query_map([], |row| row.get(0))?
            .collect::<Result<_, _>>()?;
        Ok(Self {
            connection,
            tables,
            process: process.to_owned(),
        })
    }

    /// The process's table of `kind`, as a query names it.
    fn table(&self, kind: &str) -> Result<String, Problem> {
        let name = format!("{kind}{}", self.process);
        if !self.tables.contains(&name) {
            return Err(Problem(format!("it lacks the table {name}")));
        }
        Ok(format!("\"{}\"", name.replace('"', "\"\"")))
    }

    fn each_row(
        &self,
        query: &str,
        mut take: impl FnMut(&rusqlite::Row<'_>) -> Result<ControlFlow<()>, Problem>,
    ) -> Result<ControlFlow<()>, Problem> {
        let mut statement = self.connection.prepare(query)?;
        let mut rows = statement.query([])?;
        while let Some(row) = rows.next()? {
            if take(row)?.is_break() {
                return Ok(ControlFlow::Break(()));
            }
        }
        Ok(ControlFlow::Continue(()))
    }

    /// The rows of a small table, by the number in the query's first column.
    fn by_id<T>(
        &self,
        query: &str,
        read: impl Fn(&rusqlite::Row<'_>) -> Result<T, Problem>,
    ) -> Result<HashMap<u64, T>, Problem> {
        let mut entries = HashMap::new();
        let _ = self.each_row(query, |row| {
            entries.insert(integer(row, 0)?, read(row)?);
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(entries)
    }
}

/// A whole number, or 0 for NULL. SQLite's are signed, so rocprofv3's largest come back negative.
fn integer(row: &rusqlite::Row<'_>, column: usize) -> Result<u64, Problem> {
    Ok(row
        .get::<_, Option<i64>>(column)?
        .unwrap_or(0)
        .cast_unsigned())
}

/// A text, which is empty for NULL.
fn text(row: &rusqlite::Row<'_>, column: usize) -> Result<String, Problem> {
    let bytes = row.get_ref(column)?.as_bytes_or_null();
    let bytes = bytes.map_err(|_| Problem("it has a number in place of a name".to_owned()))?;
    Ok(String::from_utf8_lossy(bytes.unwrap_or_default()).into_owned())
}

/// The processes in the file, each as the end of its tables' names. `rocpd merge` puts several in one.
pub(crate) fn processes(path: &Path) -> Result<Vec<String>, String> {
    Database::read(path, "", |database| {
        let ends = database
            .tables
            .iter()
            .filter_map(|name| name.strip_prefix(DISPATCH_TABLE));
        let processes: Vec<_> = ends.map(str::to_owned).collect();
        if processes.is_empty() {
            return Err(Problem(format!(
                "it is an SQLite database without {DISPATCH_TABLE}, so it is not rocprofv3's"
            )));
        }
        Ok(processes)
    })
}

/// The `Guid` that `rocpd convert` writes for one of [`processes`].
pub(crate) fn guid(process: &str) -> String {
    process.trim_start_matches('_').replace('_', "-")
}

pub(crate) fn gpus(path: &Path, process: &str) -> Result<AgentTable, String> {
    Database::read(path, process, |database| {
        let agents = database.table("rocpd_info_agent")?;
        let mut table = AgentTable::default();
        let query =
            format!("SELECT logical_index, extdata FROM {agents} WHERE type = 'GPU' ORDER BY id");
        let _ = database.each_row(&query, |row| {
            let mut agent: serde_json::Map<_, _> =
                serde_json::from_str(&text(row, 1)?).map_err(|cause| {
                    Problem(format!("the description of a GPU is damaged: {cause}"))
                })?;
            agent.insert("logical_node_id".to_owned(), integer(row, 0)?.into());
            table.add_json(&agent).map_err(Problem)?;
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(table)
    })
}

/// The meaning of the numbers in a process's dispatches.
struct Legend {
    /// The label that the CSV files have for each GPU.
    agents: HashMap<u64, Arc<str>>,
    /// Each kernel's name and registers.
    kernels: HashMap<u64, Dispatch>,
}

impl Legend {
    fn read(database: &Database) -> Result<Self, Problem> {
        let agents = format!(
            "SELECT id, logical_index FROM {}",
            database.table("rocpd_info_agent")?
        );
        let kernels = format!(
            "SELECT id, coalesce(nullif(display_name, ''), kernel_name), arch_vgpr_count, accum_vgpr_count, sgpr_count FROM {}",
            database.table("rocpd_info_kernel_symbol")?
        );
        let kernel = |row: &rusqlite::Row<'_>| {
            Ok(Dispatch {
                kernel_id: integer(row, 0)?,
                kernel_name: text(row, 1)?.into(),
                vgprs: integer(row, 2)?,
                accum_vgprs: integer(row, 3)?,
                sgprs: integer(row, 4)?,
                ..Dispatch::default()
            })
        };
        Ok(Self {
            agents: database.by_id(&agents, |row| {
                Ok(format!("Agent {}", integer(row, 1)?).into())
            })?,
            kernels: database.by_id(&kernels, kernel)?,
        })
    }

    fn row(&self, row: &rusqlite::Row<'_>) -> Result<Row, Problem> {
        let sizes = |x: usize| {
            Ok::<_, Problem>([integer(row, x)?, integer(row, x + 1)?, integer(row, x + 2)?])
        };
        let kernel_id = integer(row, 1)?;
        let kernel = self.kernels.get(&kernel_id).cloned();
        let dispatch = Dispatch {
            dispatch_id: integer(row, 0)?,
            agent: self
                .agents
                .get(&integer(row, 2)?)
                .cloned()
                .unwrap_or_default(),
            queue_id: integer(row, 3)?,
            thread_id: integer(row, 4)?,
            correlation_id: integer(row, 5)?,
            start_ns: integer(row, 6)?,
            end_ns: integer(row, 7)?,
            lds_bytes: integer(row, 8)?,
            scratch_bytes: integer(row, 9)?,
            ..kernel.unwrap_or_else(|| Dispatch::of_unlisted_kernel(kernel_id))
        };
        Ok(Row::with_sizes(dispatch, sizes(10)?, sizes(13)?))
    }
}

/// Gives `take` the rows that `process` has of `tables`.
pub(crate) fn scan(
    path: &Path,
    process: &str,
    tables: &[Table],
    take: TakeRow<'_>,
) -> Result<Vec<Warning>, String> {
    Database::read(path, process, |database| {
        let legend = Legend::read(database)?;
        for table in tables {
            let flow = match table {
                Table::Counters => scan_counters(database, &legend, take)?,
                Table::Times => scan_times(database, &legend, take)?,
            };
            if flow.is_break() {
                break;
            }
        }
        Ok(Vec::new())
    })
}

fn scan_times(
    database: &Database,
    legend: &Legend,
    take: TakeRow<'_>,
) -> Result<ControlFlow<()>, Problem> {
    let dispatches = database.table(DISPATCH_TABLE)?;
    let events = database.table("rocpd_event")?;
    let query = format!(
        "SELECT {DISPATCH_COLUMNS} FROM {dispatches} K LEFT JOIN {events} E ON E.id = K.event_id ORDER BY K.id"
    );
    database.each_row(&query, |row| Ok(take(Table::Times, legend.row(row)?)))
}

/// The table has a row for each instance of each counter. Adjacent rows of one dispatch are handed on as one.
fn scan_counters(
    database: &Database,
    legend: &Legend,
    take: TakeRow<'_>,
) -> Result<ControlFlow<()>, Problem> {
    let dispatches = database.table(DISPATCH_TABLE)?;
    let events = database.table("rocpd_event")?;
    let values = database.table("rocpd_pmc_event")?;
    let names = format!("SELECT id, name FROM {}", database.table("rocpd_info_pmc")?);
    let names = database.by_id(&names, |row| Ok(Arc::<str>::from(text(row, 1)?)))?;
    // CROSS JOIN keeps the values as the outer loop, so nothing is sorted. SQLite indexes the dispatches in a temporary file.
    let query = format!(
        "SELECT {DISPATCH_COLUMNS}, P.pmc_id, P.value FROM {values} P CROSS JOIN {dispatches} K ON K.event_id = P.event_id \
         LEFT JOIN {events} E ON E.id = P.event_id ORDER BY P.id"
    );
    let mut open: Option<Row> = None;
    let flow = database.each_row(&query, |row| {
        let id = integer(row, 0)?;
        if let Some(finished) = open.take_if(|open| open.dispatch.dispatch_id != id)
            && take(Table::Counters, finished).is_break()
        {
            return Ok(ControlFlow::Break(()));
        }
        let counter = integer(row, DISPATCH_COLUMN_COUNT)?;
        let name = names.get(&counter);
        let name =
            name.ok_or_else(|| Problem(format!("its table of counters lacks number {counter}")))?;
        let value = row
            .get::<_, Option<f64>>(DISPATCH_COLUMN_COUNT + 1)?
            .unwrap_or(f64::NAN);
        let dispatch = match &mut open {
            Some(dispatch) => dispatch,
            none => none.insert(legend.row(row)?),
        };
        dispatch.add(Counter::new(name.clone(), value), Repeat::NextInstance);
        Ok(ControlFlow::Continue(()))
    })?;
    Ok(open.map_or(flow, |last| take(Table::Counters, last)))
}

/// Gives `take` the ROCTx ranges of `process`.
pub(crate) fn scan_ranges(path: &Path, process: &str, take: TakeRange<'_>) -> Result<(), String> {
    #[derive(serde::Deserialize)]
    struct Details {
        message: String,
    }
    Database::read(path, process, |database| {
        let regions = database.table("rocpd_region")?;
        let events = database.table("rocpd_event")?;
        let strings = database.table("rocpd_string")?;
        let query = format!(
            "SELECT E.extdata, N.string, R.tid, E.stack_id, R.start, R.\"end\" FROM {regions} R \
             CROSS JOIN {events} E ON E.id = R.event_id CROSS JOIN {strings} C ON C.id = E.category_id \
             CROSS JOIN {strings} N ON N.id = R.name_id WHERE C.string LIKE 'MARKER_CORE%'"
        );
        let _ = database.each_row(&query, |row| {
            // The region is named after the ROCTx function, and its event has the text.
            let name = match serde_json::from_str::<Details>(&text(row, 0)?) {
                Ok(details) => details.message,
                Err(_) => text(row, 1)?,
            };
            take(MarkerRange {
                name: &name,
                thread_id: integer(row, 2)?,
                correlation_id: integer(row, 3)?,
                time_ns: integer(row, 4)?..integer(row, 5)?,
            });
            Ok(ControlFlow::Continue(()))
        })?;
        Ok(())
    })
}
