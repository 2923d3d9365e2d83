//! Builder methods for structs of options.

/// Defines, for each field, a method of its name that sets it. `Some(T)` stands for a field of `Option<T>`.
#[macro_export]
macro_rules! setters {
    (@one $field:ident: $ty:ty, $convert:expr) => {
        #[doc = concat!("Sets [`", stringify!($field), "`](field@Self::", stringify!($field), ").")]
        #[must_use]
        pub fn $field(mut self, $field: $ty) -> Self {
            self.$field = $convert($field);
            self
        }
    };
    () => {};
    ($field:ident: Some($ty:ty), $($rest:tt)*) => {
        $crate::setters!(@one $field: $ty, Some);
        $crate::setters!($($rest)*);
    };
    ($field:ident: $ty:ty, $($rest:tt)*) => {
        $crate::setters!(@one $field: $ty, ::core::convert::identity);
        $crate::setters!($($rest)*);
    };
}
