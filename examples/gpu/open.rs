//! What the examples in this folder share: the choice of a GPU, and their exit statuses.

use std::error::Error;
use std::process::ExitCode;
use wavetap_host::device::{Device, DeviceError};
use wavetap_host::{Families, Gfx};
use wavetap_hsa::HsaDevice;
use wavetap_sim::Simulator;

pub(crate) type Outcome = Result<(), Box<dyn Error>>;

/// Runs `example` on this machine's GPU, or with `--simulate [GFX]` on the simulator.
pub(crate) fn run(example: fn(&Families, &dyn Device) -> Outcome) -> ExitCode {
    let (families, arguments) = (Families::linked(), Vec::from_iter(std::env::args().skip(1)));
    let on = |device: &dyn Device| {
        let agent = device.agent();
        println!(
            "{}{}",
            agent.gfx,
            if agent.is_simulated() {
                " (simulated: nothing here is a measurement)"
            } else {
                ""
            }
        );
        example(&families, device)
    };
    let simulate = |gfx: &str| on(&Simulator::typical(&families, gfx.parse::<Gfx>()?)?);
    let outcome = match Vec::from_iter(arguments.iter().map(String::as_str))[..] {
        [] => HsaDevice::open(&families, None)
            .map_err(Into::into)
            .and_then(|device| on(&device)),
        ["--simulate"] => simulate("gfx942"),
        ["--simulate", gfx] => simulate(gfx),
        _ => {
            eprintln!("the only option is --simulate [GFX]");
            return ExitCode::from(2);
        }
    };
    let Err(error) = outcome else {
        return ExitCode::SUCCESS;
    };
    eprintln!("error: {error}");
    if let Some(DeviceError::Unavailable(_)) = error.downcast_ref() {
        eprintln!("--simulate runs this example without a GPU");
        return ExitCode::from(3);
    }
    ExitCode::FAILURE
}
