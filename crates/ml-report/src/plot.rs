//! The one writer of SVG plots, for reports, the guide's pictures and the benchmarks.

use maud::{Markup, PreEscaped, html};

/// It shows on both white and black.
pub const GREY: &str = "#7d8590";

pub type Point = (f64, f64);

#[derive(Clone)]
pub struct Axis {
    pub(crate) title: String,
    pub(crate) range: (f64, f64),
    ticks: Vec<(f64, String)>,
}

impl Axis {
    /// From the first of the `ends` to the second, with these `ticks`.
    pub fn new(title: &str, ends: [f64; 2], ticks: impl IntoIterator<Item = f64>) -> Self {
        let ticks = ticks.into_iter().map(|tick| (tick, tick.to_string())).collect();
        Self { title: title.to_owned(), range: ends.into(), ticks }
    }

    /// Covers `values`, with ticks at round numbers.
    pub fn covering(title: &str, values: impl IntoIterator<Item = f64>) -> Self {
        let finite = values.into_iter().filter(|value| value.is_finite());
        let (low, high) =
            match finite.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v))) {
                (low, high) if low > high => (0.0, 1.0),
                (low, high) if high - low <= 1e-9 * high.abs() => {
                    (low - 0.5 - 0.1 * low.abs(), high + 0.5 + 0.1 * high.abs())
                }
                range => range,
            };
        let decade = 10_f64.powf(((high - low) / 5.0).log10().floor());
        let step = [1.0, 2.0, 5.0, 10.0]
            .map(|m| m * decade)
            .into_iter()
            .find(|step| (high - low) / step <= 5.001)
            .unwrap_or(high - low);
        let padding = 0.03 * (high - low);
        let multiples =
            ((low - padding) / step).ceil() as i64..=((high + padding) / step).floor() as i64;
        let ticks = multiples
            .take(8)
            .map(|multiple| (multiple as f64 * step, tick_label(multiple as f64 * step, step)))
            .collect();
        Self { title: title.to_owned(), range: (low - padding, high + padding), ticks }
    }

    /// Has the `labels` at 0, 1, 2, ….
    pub fn of_labels(title: &str, labels: impl IntoIterator<Item = String>) -> Self {
        let ticks: Vec<_> =
            labels.into_iter().enumerate().map(|(at, label)| (at as f64, label)).collect();
        Self { title: title.to_owned(), range: (-0.3, ticks.len() as f64 - 0.7), ticks }
    }

    /// Writes the ticks by `label`.
    pub fn labelled(mut self, label: impl Fn(f64) -> String) -> Self {
        self.ticks.iter_mut().for_each(|tick| tick.1 = label(tick.0));
        self
    }

    /// From 0 at one end to 1 at the other.
    pub fn share(&self, value: f64) -> f64 {
        (value - self.range.0) / (self.range.1 - self.range.0)
    }
}

fn tick_label(value: f64, step: f64) -> String {
    match step {
        _ if value == 0.0 => "0".to_owned(),
        1e9.. | ..1e-5 => format!("{value:.1e}"),
        1e6.. => format!("{}M", value / 1e6),
        5e3.. => format!("{}k", value / 1e3),
        _ => format!("{value:.*}", (-step.log10() - 1e-9).ceil().max(0.0) as usize),
    }
}

/// Two axes, and what has been drawn on them.
pub struct Plot {
    size: [f64; 2],
    /// Left, right, top and bottom of the area within the axes.
    frame: [f64; 4],
    axes: [Axis; 2],
    body: String,
}

impl Plot {
    /// The `margins` are the room to the left of the axes, to their right, and above them. A `y` without a
    /// title only names rows, and gets no lines.
    pub fn new(size: [f64; 2], margins: [f64; 3], x: Axis, y: Axis) -> Self {
        let frame = [margins[0], size[0] - margins[1], margins[2], size[1] - 44.0];
        let mut plot = Self { size, frame, axes: [x, y], body: String::new() };
        let ([left, right, top, bottom], [x, y]) = (frame, &plot.axes);
        plot.add(html! {
            @for (value, label) in &y.ticks {
                @let (y, is_ruled) = (plot.pixel((0.0, *value)).1, !y.title.is_empty());
                @if is_ruled { line x1=(left) x2=(right) y1=(y) y2=(y) stroke=(GREY) opacity=".25" {} }
                text x=(left - 6.0) y=(y + 4.0) text-anchor="end" { (label) }
            }
            @for (value, label) in &x.ticks {
                @let x = plot.pixel((*value, 0.0)).0;
                line x1=(x) x2=(x) y1=(top) y2=(bottom) stroke=(GREY) opacity=".25" {}
                text x=(x) y=(bottom + 17.0) text-anchor="middle" { (label) }
            }
            text x=(left.midpoint(right)) y=(size[1] - 7.0) text-anchor="middle" { (x.title) }
            text transform={ "translate(13," (top.midpoint(bottom)) ") rotate(-90)" } text-anchor="middle" { (y.title) }
        });
        plot
    }

    fn add(&mut self, markup: Markup) {
        self.body += &(markup.0 + "\n");
    }

    /// To a tenth of a pixel, which keeps the page small.
    fn pixel(&self, (x, y): Point) -> Point {
        let [left, right, top, bottom] = self.frame;
        let rounded = |pixel: f64| (pixel * 10.0).round() / 10.0;
        (
            rounded(left + self.axes[0].share(x) * (right - left)),
            rounded(bottom + self.axes[1].share(y) * (top - bottom)),
        )
    }

    fn outline(&self, points: impl IntoIterator<Item = Point>) -> String {
        points.into_iter().map(|at| self.pixel(at)).map(|(x, y)| format!("{x},{y} ")).collect()
    }

    /// Joins those of the `points` that lie within the axes.
    pub fn line(&mut self, colour: &str, points: impl IntoIterator<Item = Point>) {
        let holds = |axis: usize, value| (0.0..=1.0).contains(&self.axes[axis].share(value));
        let line = self.outline(points.into_iter().filter(|&(x, y)| holds(0, x) && holds(1, y)));
        self.add(html! { polyline points=(line) fill="none" stroke=(colour) stroke-width="2" stroke-linejoin="round" {} });
    }

    /// Shades the area within the `points`.
    pub fn area(&mut self, colour: &str, points: impl IntoIterator<Item = Point>) {
        self.add(html! { polygon points=(self.outline(points)) fill=(colour) opacity=".22" {} });
    }

    /// A dashed line to compare with.
    pub fn guide(&mut self, ends: [Point; 2]) {
        let [from, to] = ends.map(|end| self.pixel(end));
        self.add(html! { line x1=(from.0) y1=(from.1) x2=(to.0) y2=(to.1) stroke=(GREY) stroke-dasharray="4 4" {} });
    }

    /// Dots that are `size` across.
    pub fn dots(
        &mut self,
        colour: &str,
        size: f64,
        opacity: f64,
        points: impl IntoIterator<Item = Point>,
    ) {
        let pixels = points.into_iter().map(|at| self.pixel(at));
        self.add(html! { g fill=(colour) fill-opacity=(opacity) { @for (x, y) in pixels { circle cx=(x) cy=(y) r=(size / 2.0) {} } } });
    }

    /// Fills the rectangles that have these opposite corners.
    pub fn fill(
        &mut self,
        colour: &str,
        opacity: f64,
        rectangles: impl IntoIterator<Item = [Point; 2]>,
    ) {
        let corners = rectangles.into_iter().map(|corners| corners.map(|at| self.pixel(at)));
        let path: String =
            corners.map(|[(a, b), (c, d)]| format!("M{a} {b}H{c}V{d}H{a}z")).collect();
        self.add(html! { path d=(path) fill=(colour) opacity=(opacity) {} });
    }

    /// Words to the right of a point.
    pub fn label(&mut self, at: Point, words: &str) {
        let (x, y) = self.pixel(at);
        self.add(html! { text x=(x) y=(y) dx="6" dy="4" { (words) } });
    }

    /// Words in their colours, in a row above the axes.
    pub fn key(&mut self, entries: &[(&str, &str)]) {
        self.add(html! { text x=(self.frame[0] - 14.0) y="16" font-weight="bold" {
            @for (words, colour) in entries { tspan dx="14" fill=(colour) { (words) } }
        } });
    }
}

/// The file of the `plots` in a row, on a transparent ground.
pub fn file(plots: &[Plot]) -> String {
    svg(plots, Some("http://www.w3.org/2000/svg")).0 + "\n"
}

/// Within a page it needs no `namespace`.
pub(crate) fn svg(plots: &[Plot], namespace: Option<&str>) -> Markup {
    let left = |index: usize| plots[..index].iter().fold(0.0, |sum, plot| sum + plot.size[0]);
    let (width, height, [x, y]) = (left(plots.len()), plots[0].size[1], &plots[0].axes);
    html! {
        svg.chart xmlns=[namespace] width=(width) height=(height) viewBox={ "0 0 " (width) " " (height) }
            font-family="sans-serif" font-size="12" fill=(GREY) role="img" aria-label={ @if !y.title.is_empty() { (y.title) " against " } (x.title) } {
            @for (index, plot) in plots.iter().enumerate() {
                g transform={ "translate(" (left(index)) ")" } { (PreEscaped(&plot.body)) }
            }
        }
    }
}
