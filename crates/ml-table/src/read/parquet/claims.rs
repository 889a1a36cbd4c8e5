//! The sizes and counts that a Parquet page states of itself.

use parquet::basic::Encoding;
use parquet::column::page::Page;
use parquet::schema::types::ColumnDescriptor;

/// Takes an integer of seven bits a byte, the lowest first, off the front.
fn varint(bytes: &mut &[u8]) -> Option<u64> {
    let digits = bytes.split_off(..=bytes.iter().position(|byte| byte & 0x80 == 0)?)?;
    let add =
        |value: u64, byte: &u8| value.saturating_mul(128).saturating_add((byte & 0x7f).into());
    Some(digits.iter().rev().fold(0, add))
}

/// The second field of a page's header, which is in Thrift's compact form.
pub(super) fn decompressed_bytes(mut header: &[u8]) -> Option<u64> {
    let mut next_integer = || {
        header = header.strip_prefix(b"\x15")?;
        Some(varint(&mut header)? / 2)
    };
    next_integer().and_then(|_| next_integer())
}

/// Whether no list in the page is said to be longer than the page allows.
pub(super) fn are_possible(page: &Page, column: &ColumnDescriptor) -> bool {
    let values = u64::from(page.num_values());
    let lists = match page.encoding() {
        _ if page.is_dictionary_page() => return values <= 8 * page.buffer().len() as u64 + 1,
        Encoding::DELTA_LENGTH_BYTE_ARRAY => 1,
        Encoding::DELTA_BYTE_ARRAY => 2,
        _ => return true,
    };
    // A page of nulls may have no lists at all.
    after_levels(page, column).is_some_and(|mut bytes| {
        bytes.is_empty() || (0..lists).all(|_| skip_lengths(&mut bytes, values).is_some())
    })
}

/// The page's values, which follow its repetition and definition levels.
fn after_levels<'a>(page: &'a Page, column: &ColumnDescriptor) -> Option<&'a [u8]> {
    match page {
        Page::DataPageV2 { buf, def_levels_byte_len, rep_levels_byte_len, .. } => {
            buf.get(def_levels_byte_len.checked_add(*rep_levels_byte_len)? as usize..)
        }
        Page::DataPage { buf, num_values, def_level_encoding, rep_level_encoding, .. } => {
            let levels = [
                (column.max_rep_level(), rep_level_encoding),
                (column.max_def_level(), def_level_encoding),
            ];
            levels.into_iter().filter(|level| level.0 > 0).try_fold(
                &buf[..],
                |bytes, (most, encoding)| {
                    if *encoding != Encoding::RLE {
                        return bytes.get(
                            (*num_values as usize)
                                .checked_mul(most.ilog2() as usize + 1)?
                                .div_ceil(8)..,
                        );
                    }
                    let (length, rest) = bytes.split_first_chunk()?;
                    rest.get(u32::from_le_bytes(*length) as usize..)
                },
            )
        }
        _ => None,
    }
}

/// Takes a delta-encoded list of at most `most` lengths off the front.
fn skip_lengths(bytes: &mut &[u8], most: u64) -> Option<()> {
    let [block, parts, count, _first] = [(); 4].map(|()| varint(bytes));
    let (parts, count) = (parts?, count.filter(|&count| count <= most)?);
    let (part, mut left) = (block?.checked_div(parts)?, count.saturating_sub(1));
    while left > 0 {
        let _least = varint(bytes)?;
        for &bits in bytes.split_off(..usize::try_from(parts).ok()?)? {
            if left > 0 {
                // The last part may lack its padding.
                let size = usize::try_from(part.checked_mul(bits.into())? / 8).ok()?;
                *bytes = bytes.get(size..).unwrap_or_default();
            }
            left = left.saturating_sub(part);
        }
    }
    Some(())
}
