//! A program with no GPU family of its own, which loads one at run time.
//!
//! ```text
//! cargo build -p wavetap-gfx12-plugin
//! cargo run -p wavetap-host --no-default-features --example plugin_host -- target/debug/libwavetap_gfx12.so
//! ```

use std::path::PathBuf;
use wavetap_host::Families;
use wavetap_host::agent::Agent;
use wavetap_host::counters::Catalogue;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let plugin = PathBuf::from(
        std::env::args_os()
            .nth(1)
            .ok_or("give the path of a plugin")?,
    );
    let mut families = Families::default();
    families
        .load(&plugin)
        .map_err(|refusal| refusal.to_string())?;

    // From here on nothing tells a loaded family from a linked one.
    for product in families.iter().flat_map(|family| family.products()) {
        let catalogue = Catalogue::new(&families, &Agent::typical(&families, product.gfx)?)?;
        let counters = catalogue.counters();
        let passes = catalogue
            .plan(counters.iter().map(|counter| &counter.name))?
            .passes()
            .len();
        println!(
            "{} ({}): {} counters in {passes} passes",
            product.gfx,
            product.name(),
            counters.len()
        );
    }
    Ok(())
}
