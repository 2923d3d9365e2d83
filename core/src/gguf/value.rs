//! The values of metadata.

use core::fmt;

use super::reader::{Reader, within_limit};
use super::{Error, ErrorKind, limits};

macro_rules! values {
    ($($name:ident($number:ty) = $id:literal,)*) => {
        /// The type of a [`Value`].
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        #[non_exhaustive]
        pub enum ValueType {
            $(#[doc = concat!("`", stringify!($number), "`.")] $name = $id,)*
            /// One byte, zero for false.
            Bool = 7,
            /// A length and that many bytes.
            String = 8,
            /// A type, a length and that many values.
            Array = 9,
        }

        /// A value of the metadata. Writers differ in the widths that they use, so prefer the `as_` methods
        /// to a `match`.
        #[derive(Clone, Copy, Debug, PartialEq)]
        #[non_exhaustive]
        pub enum Value<'a> {
            $(#[doc = concat!("`", stringify!($number), "`.")] $name($number),)*
            /// True or false.
            Bool(bool),
            /// A string, which is not yet known to be UTF-8.
            String(&'a [u8]),
            /// Values of one type.
            Array(Array<'a>),
        }

        impl ValueType {
            pub(super) fn read(reader: &mut Reader<'_>) -> Result<Self, Error> {
                let offset = reader.offset();
                match reader.u32()? {
                    $($id => Ok(Self::$name),)*
                    7 => Ok(Self::Bool),
                    8 => Ok(Self::String),
                    9 => Ok(Self::Array),
                    id => Err(Error::new(offset, ErrorKind::ValueType(id))),
                }
            }

            /// The size of a number, or of an empty string or array.
            fn least_bytes(self) -> usize {
                match self {
                    $(Self::$name => size_of::<$number>(),)*
                    Self::Bool => 1,
                    Self::String => 8,
                    Self::Array => 12,
                }
            }
        }

        impl<'a> Value<'a> {
            /// The type that the file gives it.
            pub fn ty(&self) -> ValueType {
                match self {
                    $(Self::$name(_) => ValueType::$name,)*
                    Self::Bool(_) => ValueType::Bool,
                    Self::String(_) => ValueType::String,
                    Self::Array(_) => ValueType::Array,
                }
            }

            /// Passes the bytes that stand for it in a file, after its type id, to `write` in pieces.
            pub fn encode(&self, mut write: impl FnMut(&[u8])) {
                match *self {
                    $(Self::$name(number) => write(&number.to_le_bytes()),)*
                    Self::Bool(flag) => write(&[flag.into()]),
                    Self::String(bytes) => {
                        write(&(bytes.len() as u64).to_le_bytes());
                        write(bytes);
                    }
                    Self::Array(array) => {
                        write(&array.ty.id().to_le_bytes());
                        write(&(array.len as u64).to_le_bytes());
                        write(array.items);
                    }
                }
            }

            /// Reads a value that lies within `depth` arrays.
            #[inline]
            pub(super) fn read(reader: &mut Reader<'a>, ty: ValueType, depth: usize) -> Result<Self, Error> {
                Ok(match ty {
                    $(ValueType::$name => Self::$name(<$number>::from_le_bytes(reader.fixed()?)),)*
                    ValueType::Bool => Self::Bool(reader.fixed()? != [0]),
                    ValueType::String => Self::String(reader.string()?),
                    ValueType::Array => Self::Array(Array::read(reader, depth + 1)?),
                })
            }
        }
    };
}

values! {
    U8(u8) = 0,
    I8(i8) = 1,
    U16(u16) = 2,
    I16(i16) = 3,
    U32(u32) = 4,
    I32(i32) = 5,
    F32(f32) = 6,
    U64(u64) = 10,
    I64(i64) = 11,
    F64(f64) = 12,
}

impl ValueType {
    /// The number that stands for this type in a file.
    pub const fn id(self) -> u32 {
        self as u32
    }
}

impl<'a> Value<'a> {
    /// The inverse of [`encode`](Self::encode), in constant time, for bytes that hold exactly one value.
    ///
    /// Neither the [`limits`] nor the items of an array are checked here: iterating ends at the first item
    /// that is damaged.
    pub fn decode(ty: ValueType, encoded: &'a [u8]) -> Option<Self> {
        let mut reader = Reader::new(encoded);
        match ty {
            ValueType::Array => {
                let (ty, len) = Array::read_header(&mut reader, encoded.len()).ok()?;
                Some(Self::Array(Array { ty, len, items: reader.rest() }))
            }
            ValueType::String => {
                (reader.u64().ok()? == reader.rest().len() as u64).then_some(Self::String(reader.rest()))
            }
            _ => Self::read(&mut reader, ty, 0).ok(),
        }
    }

    #[inline]
    fn as_integer(&self) -> Option<i128> {
        Some(match *self {
            Self::U8(number) => number.into(),
            Self::I8(number) => number.into(),
            Self::U16(number) => number.into(),
            Self::I16(number) => number.into(),
            Self::U32(number) => number.into(),
            Self::I32(number) => number.into(),
            Self::U64(number) => number.into(),
            Self::I64(number) => number.into(),
            _ => return None,
        })
    }

    /// An integer of any width, unless it is negative.
    #[inline]
    pub fn as_u64(&self) -> Option<u64> {
        self.as_integer()?.try_into().ok()
    }

    /// An integer of any width, if it fits.
    #[inline]
    pub fn as_i64(&self) -> Option<i64> {
        self.as_integer()?.try_into().ok()
    }

    /// Any number, rounded.
    #[inline]
    pub fn as_f32(&self) -> Option<f32> {
        match *self {
            Self::F32(number) => Some(number),
            Self::F64(number) => Some(number as f32),
            Self::U64(number) => Some(number as f32),
            _ => self.as_i64().map(|number| number as f32),
        }
    }

    /// A boolean.
    pub fn as_bool(&self) -> Option<bool> {
        if let Self::Bool(flag) = *self { Some(flag) } else { None }
    }

    /// A string, if it is UTF-8.
    #[inline]
    pub fn as_str(&self) -> Option<&'a str> {
        str::from_utf8(self.as_bytes()?).ok()
    }

    /// The bytes of a string.
    #[inline]
    pub fn as_bytes(&self) -> Option<&'a [u8]> {
        if let Self::String(bytes) = *self { Some(bytes) } else { None }
    }

    /// An array.
    pub fn as_array(&self) -> Option<Array<'a>> {
        if let Self::Array(array) = *self { Some(array) } else { None }
    }

    /// A valid value of [`ALIGNMENT_KEY`](super::ALIGNMENT_KEY): a power of two within the limit.
    #[doc(hidden)]
    pub fn as_alignment(&self) -> Option<usize> {
        let alignment = usize::try_from(self.as_u64()?).ok()?;
        (alignment.is_power_of_two() && alignment <= limits::ALIGNMENT).then_some(alignment)
    }
}

/// Values of one type, which are decoded as they are visited.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Array<'a> {
    ty: ValueType,
    len: usize,
    items: &'a [u8],
}

impl<'a> Array<'a> {
    /// The type of the items.
    pub fn item_type(&self) -> ValueType {
        self.ty
    }

    /// The number of items, which is never more than their bytes.
    pub fn len(&self) -> usize {
        self.len
    }

    /// Whether there are no items.
    pub fn is_empty(&self) -> bool {
        self.len == 0
    }

    /// The items in order.
    pub fn iter(&self) -> Items<'a> {
        Items { ty: self.ty, left: self.len, reader: Reader::new(self.items) }
    }

    fn read_header(reader: &mut Reader<'a>, limit: usize) -> Result<(ValueType, usize), Error> {
        let ty = ValueType::read(reader)?;
        let len = reader.count("the length of an array", limit)?;
        reader.require(len as u64 * ty.least_bytes() as u64)?;
        Ok((ty, len))
    }

    fn read(reader: &mut Reader<'a>, depth: usize) -> Result<Self, Error> {
        within_limit(reader.offset(), "the nesting of arrays", depth as u64, limits::NESTING)?;
        let (ty, len) = Self::read_header(reader, limits::ARRAY_ITEMS)?;
        let start = reader.offset();
        match ty {
            ValueType::String => (0..len).try_for_each(|_| reader.string().map(drop)),
            ValueType::Array => (0..len).try_for_each(|_| Self::read(reader, depth + 1).map(drop)),
            _ => reader.take(len * ty.least_bytes()).map(drop),
        }?;
        Ok(Self { ty, len, items: reader.since(start) })
    }
}

impl fmt::Debug for Array<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{:?}; {}]", self.ty, self.len)
    }
}

impl<'a> IntoIterator for Array<'a> {
    type Item = Value<'a>;
    type IntoIter = Items<'a>;

    fn into_iter(self) -> Items<'a> {
        self.iter()
    }
}

/// The items of an [`Array`].
#[derive(Clone)]
pub struct Items<'a> {
    ty: ValueType,
    left: usize,
    reader: Reader<'a>,
}

impl<'a> Iterator for Items<'a> {
    type Item = Value<'a>;

    #[inline]
    fn next(&mut self) -> Option<Value<'a>> {
        self.left = self.left.checked_sub(1)?;
        let item = Value::read(&mut self.reader, self.ty, 1).ok();
        if item.is_none() {
            self.left = 0;
        }
        item
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        (self.left, Some(self.left))
    }
}

impl ExactSizeIterator for Items<'_> {}
