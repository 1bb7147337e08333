//! Sets of flags that are plain data, so that they can lie in tables and cross a plugin's C table.

/// Declares a `Pod` set of `bitflags`, each by the number of its bit.
macro_rules! flags {
    ($(#[$doc:meta])* $vis:vis $name:ident: $bits:ty { $($(#[$($flag_doc:tt)*])* $flag:ident = $bit:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, bytemuck::Pod, bytemuck::Zeroable)]
        #[repr(transparent)]
        $vis struct $name($bits);

        bitflags::bitflags! {
            impl $name: $bits {
                $($(#[$($flag_doc)*])* const $flag = 1 << $bit;)*
            }
        }

        #[allow(dead_code, reason = "not every private set needs these")]
        impl $name {
            /// The union of `sets`, where `|` cannot be used because it is not `const`.
            $vis const fn of(sets: &[Self]) -> Self {
                match sets {
                    [] => Self::empty(),
                    [first, rest @ ..] => first.union(Self::of(rest)),
                }
            }

            /// Whether any of `flags` is in the set.
            #[inline(always)]
            $vis const fn has(self, flags: Self) -> bool {
                self.intersects(flags)
            }
        }
    };
}
