//! Both ends of the C table through which a [`Family`] crosses from a plugin to its host.
//!
//! A plugin is a `cdylib` whose whole source is one [`export!`]. The host finds the [`Table`] under [`SYMBOL`] and
//! wraps it in an [`Imported`], which is a `Family` again. The two may be built by different compilers: only plain
//! data crosses, neither side frees what the other allocated, and no panic unwinds through the table.
//!
//! Here both ends are in one program:
//!
//! ```
//! use wavetap_plugin::{Family, Imported, Table};
//!
//! static FAMILY: &dyn Family = &wavetap_gfx9::Gfx9;
//! static TABLE: Table = Table::new(&FAMILY);
//!
//! // SAFETY: the table is a static, so it lasts for good.
//! let imported = unsafe { Imported::new(&TABLE) }?;
//! assert_eq!(imported.name(), "gfx9");
//! # Ok::<(), wavetap_plugin::Refusal>(())
//! ```

mod export;
mod import;
mod table;

pub use import::{Imported, Refusal};
pub use table::{SYMBOL, Table, VERSION};
pub use wavetap_core::Family;

/// Makes this library the plugin of a family, given as a constant expression: `export!(wavetap_gfx12::Gfx12)`.
#[macro_export]
macro_rules! export {
    ($family:expr) => {
        /// The table that a wavetap host looks for in this library.
        #[allow(unsafe_code)]
        #[unsafe(no_mangle)]
        pub static WAVETAP_PLUGIN: $crate::Table = {
            static FAMILY: &dyn $crate::Family = &$family;
            $crate::Table::new(&FAMILY)
        };
    };
}
