//! Telling a file's format.

use std::path::Path;

ml_core::choice! {
    /// A kind of file. Each is read only with the Cargo feature of its name.
    pub enum Format {
        /// Cells between commas, semicolons, tabs or bars.
        Csv = "csv",
        /// Lines of `label index:value …`, as LIBSVM has them too.
        Svmlight = "svmlight",
        /// Apache Parquet.
        Parquet = "parquet",
        /// An Arrow file, also called Feather, or an Arrow stream.
        Arrow = "arrow",
        /// JSON or JSON Lines.
        Json = "json",
        /// An Excel or OpenDocument workbook.
        Workbook = "workbook",
    }
}

pub(super) const ARROW_MAGIC: &[u8] = b"ARROW1";
pub(super) const ZIP_MAGIC: &[u8] = b"PK\x03\x04";
const MAGICS: [(&[u8], Format); 5] = [
    (b"PAR1", Format::Parquet),
    (ARROW_MAGIC, Format::Arrow),
    (b"\xff\xff\xff\xff", Format::Arrow),
    (ZIP_MAGIC, Format::Workbook),
    (b"\xd0\xcf\x11\xe0", Format::Workbook),
];

/// In lower case, and without a last `.gz`.
pub(super) fn extension(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    name.trim_end_matches(".gz").rsplit_once('.').unwrap_or_default().1.to_owned()
}

impl Format {
    /// The format that the extension of `path` stands for, if it is a table's.
    pub fn of_path(path: impl AsRef<Path>) -> Option<Self> {
        Self::of_extension(&extension(path.as_ref()))
    }

    fn of_extension(extension: &str) -> Option<Self> {
        Some(match extension {
            "csv" | "tsv" | "tab" | "psv" => Self::Csv,
            "svm" | "svmlight" | "libsvm" => Self::Svmlight,
            "parquet" | "parq" | "pq" => Self::Parquet,
            "arrow" | "arrows" | "feather" | "ipc" => Self::Arrow,
            "json" | "jsonl" | "ndjson" => Self::Json,
            "xlsx" | "xlsm" | "xlsb" | "xls" | "ods" => Self::Workbook,
            _ => return None,
        })
    }

    /// The format of a file that has this `start`.
    pub(super) fn of(start: &[u8], extension: &str) -> Self {
        // A header may start with the same letters, but then goes on as text.
        let is_binary =
            start.iter().any(|byte| byte.is_ascii_control() && !byte.is_ascii_whitespace());
        if let Some((_, format)) =
            MAGICS.iter().find(|(magic, _)| is_binary && start.starts_with(magic))
        {
            return *format;
        }
        // Dropping all else reads UTF-16 and passes over a byte-order mark.
        let text: String =
            start.iter().filter(|&&b| b != 0 && b.is_ascii()).map(|&b| b as char).collect();
        let mut marks = text.chars().filter(|c| !c.is_whitespace());
        let named = Self::of_extension(extension);
        match (marks.next(), marks.next(), named) {
            (Some('{'), Some('"'), _) | (Some('['), Some('{'), _) => Self::Json,
            (.., Some(Self::Json)) if text.contains(['[', '{']) => Self::Json,
            // A comment in svmlight, or the name of a column.
            (Some('#'), _, Some(Self::Csv)) => Self::Csv,
            #[cfg(feature = "svmlight")]
            _ if super::svmlight::starts_like(&text, start.len() == super::PEEKED_BYTES) => {
                Self::Svmlight
            }
            (.., Some(Self::Svmlight)) if !text.contains([',', ';']) => Self::Svmlight,
            (.., Some(format @ (Self::Parquet | Self::Arrow | Self::Workbook)))
                if is_binary && !start.starts_with(b"\xff\xfe") =>
            {
                format
            }
            _ => Self::Csv,
        }
    }
}
