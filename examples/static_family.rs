//! A program with one GPU family linked in, and no code for the others.
//!
//! ```text
//! cargo run -p wavetap-host --no-default-features --features mi300 --example static_family
//! ```
//!
//! Your own program says the same with `wavetap-host = { version = "0.1", default-features = false, features = ["mi300"] }`.

use wavetap_core::counters::{Layout, Request};
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::counters::Catalogue;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let families = Families::linked();
    println!("linked: {families:?}");

    let agent = Agent::typical(&families, "gfx942".parse()?)?;
    let gpu = agent.gpu(&families)?;
    for pass in Catalogue::new(&families, &agent)?
        .plan(["memory"])?
        .passes()
    {
        let sizes = Layout::new(&gpu, &Request::new(pass.events()))?.sizes()?;
        println!(
            "{} dwords of commands give {}",
            sizes.commands,
            Vec::from_iter(pass.reports()).join(", ")
        );
    }

    if let Err(missing) = families.get("gfx1201".parse()?) {
        println!("{missing}");
    }
    Ok(())
}
