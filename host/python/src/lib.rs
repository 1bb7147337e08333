//! The native half of the Python package. It hands over bytes and JSON, and `python/wavetap` gives them their types.

mod rows;

use pyo3::prelude::*;
use pyo3::types::PyByteArray;
use rows::Tables;
use std::path::PathBuf;
use wavetap_host::agent::Agent;
use wavetap_host::counters::{Catalogue, Plan};
use wavetap_host::job::Job;
use wavetap_host::{Families, Gfx};
use wavetap_trace::capture::{self, NamedCode};
use wavetap_trace::code::Disassembler;
use wavetap_trace::decode::Options;
use wavetap_trace::report::{Analysis, DiffQuery, Focus, Query, Selection, UserMetrics};

pyo3::create_exception!(
    wavetap,
    Error,
    pyo3::exceptions::PyValueError,
    "A capture or a request cannot be used."
);

type Failure = Box<dyn std::error::Error>;

/// Runs `work` while other Python threads run too.
fn detached<T: Send>(
    py: Python<'_>,
    work: impl FnOnce() -> Result<T, Failure> + Send,
) -> PyResult<T> {
    py.detach(|| work().map_err(|why| Error::new_err(why.to_string())))
}

/// The linked families, after the plugins of `WAVETAP_PLUGIN_PATH`.
fn families() -> Result<Families, Failure> {
    let mut first_problem = None;
    let families = Families::with_plugins(&[], |problem| _ = first_problem.get_or_insert(problem))?;
    first_problem.map_or(Ok(families), |problem| Err(problem.into()))
}

#[pyclass(frozen, module = "wavetap._native")]
struct Capture {
    capture: capture::Capture,
    options: Options,
}

#[pymethods]
#[allow(clippy::type_complexity, reason = "results become Python tuples")]
impl Capture {
    #[new]
    fn new(
        py: Python<'_>,
        paths: Vec<PathBuf>,
        code_objects: Vec<(PathBuf, Option<u64>)>,
        threads: u16,
        disassemble: bool,
    ) -> PyResult<Self> {
        detached(py, || {
            let code = Vec::from_iter(
                code_objects
                    .into_iter()
                    .map(|(path, address)| NamedCode::new(path, address)),
            );
            let options = Options::new(&families()?).with_threads(threads.into());
            let options = options.with_disassembler(disassemble.then(Disassembler::find).flatten());
            Ok(Self {
                capture: capture::Capture::open(&paths, &code)?,
                options,
            })
        })
    }

    /// A row for each dispatch: its number, its process, its traced engines, and whether it is simulated.
    fn dispatches(&self, py: Python<'_>) -> PyResult<Vec<(u64, &str, Vec<u32>, bool)>> {
        let engines = |dispatch: &capture::TracedDispatch| {
            dispatch.traces.iter().map(|trace| trace.engine).collect()
        };
        detached(py, || {
            Ok(self
                .capture
                .traced()?
                .iter()
                .map(|it| (it.id, it.process.as_str(), engines(it), it.simulated))
                .collect())
        })
    }

    /// The rows of waves, instructions, lines and occupancy, then the lines' texts and the warnings.
    fn decode<'py>(
        &self,
        py: Python<'py>,
        index: usize,
        engines: Vec<u32>,
    ) -> PyResult<([Bound<'py, PyByteArray>; 4], Vec<String>, Vec<String>)> {
        let tables = detached(py, || {
            let dispatch = self
                .capture
                .traced()?
                .get(index)
                .ok_or("the capture has no such dispatch")?;
            Ok(Tables::decode(dispatch, &engines, &self.options)?)
        })?;
        Ok((
            tables.bytes().map(|rows| PyByteArray::new(py, rows)),
            tables.texts,
            tables.warnings,
        ))
    }

    /// The report as JSON.
    #[allow(clippy::too_many_arguments, reason = "each is a keyword in Python")]
    fn report(
        &self,
        py: Python<'_>,
        top: Option<usize>,
        kernel: Option<String>,
        dispatch: Option<u64>,
        rank: Option<u32>,
        listing: bool,
        formulas: Vec<String>,
        definitions: Vec<PathBuf>,
    ) -> PyResult<String> {
        let selection = Selection {
            kernel,
            dispatch,
            rank,
        };
        let usual = Query::default();
        let query = Query {
            top: top.unwrap_or(usual.top),
            focus: listing.then_some(Focus::Listing),
            ..usual
        };
        let metrics = UserMetrics {
            formulas,
            definitions,
        };
        detached(py, || {
            let analysis = Analysis::new(&self.capture, &self.options, selection)?;
            let analysis = analysis.with_metrics(&metrics)?;
            Ok(serde_json::to_string(&analysis.report(&query)?)?)
        })
    }

    /// The comparison with `after` as JSON.
    fn diff(
        &self,
        py: Python<'_>,
        after: &Self,
        fail_above: Option<f64>,
        kernel: Option<String>,
        dispatch: Option<u64>,
        rank: Option<u32>,
    ) -> PyResult<String> {
        let selection = Selection {
            kernel,
            dispatch,
            rank,
        };
        let query = DiffQuery {
            fail_above,
            ..DiffQuery::default()
        };
        detached(py, || {
            let before = Analysis::new(&self.capture, &self.options, selection.clone())?;
            let after = Analysis::new(&after.capture, &after.options, selection)?;
            Ok(serde_json::to_string(&before.diff_with(&after, &query)?)?)
        })
    }
}

/// The passes that `names` need on `gpu`, as JSON, and the warnings about `definitions`.
#[pyfunction]
fn plan(
    py: Python<'_>,
    gpu: &str,
    names: &str,
    definitions: Vec<PathBuf>,
) -> PyResult<(String, Vec<String>)> {
    detached(py, || {
        let families = families()?;
        let gfx = gpu
            .parse::<Gfx>()
            .map_err(|why| format!("{why}, not {gpu:?}"))?;
        let mut catalogue = Catalogue::new(&families, &Agent::typical(&families, gfx)?)?;
        let mut job = Job::default();
        let mut warnings = Vec::new();
        for file in &definitions {
            for warning in catalogue.add_definitions(file)? {
                warnings.push(warning.message);
            }
        }
        job.set("pmc", names)?;
        Ok((
            serde_json::to_string(&Plan::outline(gfx, &catalogue.plan_job(&job, None)?))?,
            warnings,
        ))
    })
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("Error", module.py().get_type::<Error>())?;
    module.add_class::<Capture>()?;
    module.add_function(wrap_pyfunction!(plan, module)?)
}
