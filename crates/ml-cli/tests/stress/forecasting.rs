//! `ml forecast` on many series, and on a long one.

use std::f64::consts::TAU;

use crate::Tables;

impl Tables {
    /// The forecast beats the naive one and has so many `rows`, as has that of its saved model.
    #[track_caller]
    fn assert_forecasts(&self, options: &str, season: usize, rows: usize) {
        let found =
            self.json(&format!("forecast train.csv --time t --target y --save model {options}"));
        assert_eq!(found["seasons"][0], season);
        assert!(found["estimate"].as_f64().unwrap() < 0.9 * found["naive"].as_f64().unwrap());
        assert_eq!(found["rows"], rows);
        assert_eq!(self.text("predict model train.csv --interval 0.9").lines().count(), rows + 1);
    }
}

#[test]
fn ten_thousand_series() {
    let tables = Tables::new("shop,t,y", 1_000_000, |row, uniform| {
        let (shop, day) = (row % 10_000, row / 10_000);
        let sales = (1 + shop % 50) * [5, 4, 4, 6, 8, 12, 9][day % 7];
        format!("s{shop},{day},{:.2}", sales as f64 * (0.8 + 0.4 * uniform()))
    });
    tables.assert_forecasts("--series shop --horizon 14", 7, 140_000);
}

#[test]
fn a_series_of_a_million_steps() {
    let tables = Tables::new("t,y", 1_000_000, |hour, uniform| {
        format!("{hour},{:.3}", 10.0 + 3.0 * (TAU * hour as f64 / 24.0).sin() + uniform())
    });
    tables.assert_forecasts("--horizon 48 --effort quick", 24, 48);
    tables.assert_refuses("forecast train.csv --time t --target y --horizon 20000", "10000");
}
