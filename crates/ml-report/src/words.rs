//! Numbers and names as the pages word them, for other displays that should agree with those.

/// A number to four significant digits, or to the unit where it has more.
pub fn number(value: f64) -> String {
    if value == 0.0 {
        return "0".to_owned();
    }
    match value.abs().log10().floor() as i32 {
        magnitude @ -4..=8 => format!("{value:.*}", (3 - magnitude).max(0) as usize),
        _ => format!("{value:.3e}"),
    }
}

/// A total weight, which is mostly a whole number of rows.
pub fn count(value: f64) -> String {
    if value.fract() == 0.0 { value.to_string() } else { number(value) }
}

/// A [`number`], or nothing.
pub fn maybe_number(value: Option<f64>) -> String {
    value.map(number).unwrap_or_default()
}

/// A share as a whole percentage.
pub fn percent(share: f64) -> String {
    format!("{:.0}%", 100.0 * share)
}

/// The first few names, and how many more there are.
pub fn listed(names: &[String]) -> String {
    const MOST_SHOWN: usize = 8;
    let more =
        names.len().checked_sub(MOST_SHOWN + 1).map(|more| format!(" and {} more", more + 1));
    names[..names.len().min(MOST_SHOWN)].join(", ") + &more.unwrap_or_default()
}

/// A metric's name as it stands in a sentence.
pub fn spoken(metric: &str) -> String {
    match metric {
        "rmse" | "mse" | "mae" | "mape" | "f1" | "roc_auc" => {
            metric.to_uppercase().replace('_', " ")
        }
        "brier" => "Brier score".to_owned(),
        "r2" => "R²".to_owned(),
        _ => metric.replace('_', " "),
    }
}
