//! The first checks on a real GPU, from the smallest packet up: can wavetap's numbers be trusted here?
//!
//! They send commands that firmware has perhaps never seen from wavetap, so use a machine that can bear a GPU reset.
//!
//! **This crate is a part of the `wavetap` program, and has no stable interface.**
//!
//! ```no_run
//! use wavetap_host::Families;
//! use wavetap_record::ToolLibrary;
//!
//! let helper = ["wavetap", "selftest", "--workload"].map(Into::into);
//! let tool = ToolLibrary::at("libwavetap_tool.so".as_ref())?;
//! for check in wavetap_selftest::selftest(&Families::linked(), None, &helper, &tool)?.checks {
//!     println!("{check:?}");
//! }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod on_device;
mod recorded;
mod sampled;

use std::ffi::OsString;
use wavetap_host::Families;
use wavetap_host::device::{Device, DeviceError};
use wavetap_hsa::{Check, HsaDevice, Runtime, Verdict};
use wavetap_record::ToolLibrary;

pub use recorded::workload;

/// The results of the checks, with the context that a remote reader needs. They name no host or user.
#[derive(Clone, Debug, serde::Serialize)]
pub struct Report {
    version: u32,
    /// Whether the GPU was a simulated one, about which the checks prove nothing.
    pub simulated: bool,
    /// The program, the system and the GPU, a fact each.
    #[serde(serialize_with = "as_object")]
    pub machine: Vec<(&'static str, String)>,
    /// The checks, in order.
    pub checks: Vec<Check>,
}

fn as_object<S: serde::Serializer>(
    facts: &[(&str, String)],
    serializer: S,
) -> Result<S::Ok, S::Error> {
    serializer.collect_map(facts.iter().map(|(fact, value)| (fact, value)))
}

type Finding = Result<(Verdict, String), Box<dyn std::error::Error>>;

fn judged(passed: bool, detail: impl Into<String>) -> Finding {
    Ok((
        if passed {
            Verdict::Passed
        } else {
            Verdict::Failed
        },
        detail.into(),
    ))
}

/// Runs checks until one cannot even be made, after which the GPU is in no known state.
#[derive(Default)]
struct Checks {
    done: Vec<Check>,
    broken: bool,
}

impl Checks {
    fn run(&mut self, name: &str, check: impl FnOnce() -> Finding) {
        let finding = if self.broken {
            Ok((Verdict::Skipped, "an earlier check broke off".into()))
        } else {
            check()
        };
        self.broken |= finding.is_err();
        let (verdict, detail) =
            finding.unwrap_or_else(|error| (Verdict::Failed, error.to_string()));
        self.done.push(Check::new(name, verdict, detail));
    }
}

/// Checks the GPU with `index` in `wavetap agents`, or the first that is ready.
///
/// `helper` is a command that calls [`workload`], once the GPU's index and a number of queues are added to it.
pub fn selftest(
    families: &Families,
    index: Option<usize>,
    helper: &[OsString],
    tool: &ToolLibrary,
) -> Result<Report, DeviceError> {
    let device = HsaDevice::open(families, index)?;
    let machine = describe(&device);
    let agent = device.agent().clone();
    let mut checks = Checks::default();
    on_device::run(&mut checks, families, &device);
    drop(device);
    recorded::run(&mut checks, families, &agent, helper, tool);
    Ok(Report {
        version: 1,
        simulated: agent.is_simulated(),
        machine,
        checks: checks.done,
    })
}

fn describe(device: &HsaDevice) -> Vec<(&'static str, String)> {
    let agent = device.agent();
    let unknown = || "unknown".to_owned();
    let file = |path| {
        std::fs::read_to_string(path).map_or_else(|_| unknown(), |text| text.trim().to_owned())
    };
    let library = Runtime::open().ok().and_then(|runtime| {
        Some(
            runtime
                .path()?
                .canonicalize()
                .ok()?
                .file_name()?
                .display()
                .to_string(),
        )
    });
    let shape = format!(
        "{} XCCs, {} shader engines, {} CUs",
        agent.xccs, agent.shader_engines, agent.compute_units
    );
    let bitmap = agent
        .cu_bitmap
        .map(|bitmap| format!("{:x?}", bitmap.as_flattened()));
    vec![
        ("wavetap", env!("CARGO_PKG_VERSION").to_owned()),
        ("linux", file("/proc/sys/kernel/osrelease")),
        ("amdgpu", file("/sys/module/amdgpu/version")),
        ("runtime", library.unwrap_or_else(unknown)),
        ("target", agent.gfx.to_string()),
        (
            "product",
            device.gpu().product_name().unwrap_or_else(unknown),
        ),
        ("shape", shape),
        ("cu_bitmap", bitmap.unwrap_or_else(unknown)),
        (
            "firmware",
            agent
                .node
                .property("fw_version")
                .map_or_else(unknown, |version| version.to_string()),
        ),
    ]
}
