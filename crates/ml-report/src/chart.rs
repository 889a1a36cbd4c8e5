//! Line and scatter charts as inline SVG.

use maud::{Markup, html};

const WIDTH: f64 = 420.0;
const HEIGHT: f64 = 290.0;
/// Left, right, top and bottom of the plotting area.
const FRAME: [f64; 4] = [62.0, WIDTH - 22.0, 10.0, HEIGHT - 46.0];
/// The style sheet has this many colours, and then grey.
pub const COLOURS: usize = 10;

pub type Point = (f64, f64);

pub fn colour(index: usize) -> String {
    format!("var(--c{})", index.min(COLOURS))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    LineWithDots,
    Dots,
}

pub struct Series {
    /// Empty to stay out of the legend.
    pub name: String,
    pub colour: usize,
    pub mark: Mark,
    pub points: Vec<Point>,
}

pub struct Axis {
    title: String,
    range: (f64, f64),
    ticks: Vec<(f64, String)>,
}

impl Axis {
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

pub struct Chart {
    x: Axis,
    y: Axis,
    series: Vec<Series>,
    /// Dashed lines to compare with.
    guides: Vec<[Point; 2]>,
}

impl Chart {
    /// A chart whose axes cover the series.
    pub fn new(x_title: &str, y_title: &str, series: Vec<Series>) -> Self {
        let points = || series.iter().flat_map(|series| &series.points);
        let (x, y) = (
            Axis::covering(x_title, points().map(|p| p.0)),
            Axis::covering(y_title, points().map(|p| p.1)),
        );
        Self { x, y, series, guides: Vec::new() }
    }

    pub fn x_axis(self, change: impl FnOnce(Axis) -> Axis) -> Self {
        Self { x: change(self.x), ..self }
    }

    /// Both axes from 0 to 1, with the diagonal.
    pub fn unit_square(self) -> Self {
        let [x, y] = [&self.x, &self.y].map(|axis| Axis::covering(&axis.title, [0.0, 1.0]));
        Self { x, y, guides: vec![[(0.0, 0.0), (1.0, 1.0)]], ..self }
    }

    /// Adds the line on which both values are equal.
    pub fn with_diagonal(mut self) -> Self {
        let (low, high) = (self.x.range.0.max(self.y.range.0), self.x.range.1.min(self.y.range.1));
        self.guides.extend((low < high).then_some([(low, low), (high, high)]));
        self
    }

    pub fn with_zero_line(mut self) -> Self {
        self.y = Axis::covering(&self.y.title, [self.y.range.0, self.y.range.1, 0.0]);
        self.guides.push([(self.x.range.0, 0.0), (self.x.range.1, 0.0)]);
        self
    }

    pub fn with_line_at(mut self, x: f64) -> Self {
        self.guides.push([(x, self.y.range.0), (x, self.y.range.1)]);
        self
    }

    /// To a tenth of a pixel, which keeps the page small.
    fn pixel(&self, (x, y): Point) -> Point {
        let [left, right, top, bottom] = FRAME;
        let rounded = |pixel: f64| (pixel * 10.0).round() / 10.0;
        (
            rounded(left + self.x.share(x) * (right - left)),
            rounded(bottom + self.y.share(y) * (top - bottom)),
        )
    }

    fn axes(&self) -> Markup {
        let [left, right, top, bottom] = FRAME;
        html! {
            @for (value, label) in &self.y.ticks {
                @let y = self.pixel((0.0, *value)).1;
                line.rule x1=(left) x2=(right) y1=(y) y2=(y) {}
                text x=(left - 6.0) y=(y + 4.0) text-anchor="end" { (label) }
            }
            @for (value, label) in &self.x.ticks {
                @let x = self.pixel((*value, 0.0)).0;
                line.rule x1=(x) x2=(x) y1=(top) y2=(bottom) {}
                text x=(x) y=(bottom + 17.0) text-anchor="middle" { (label) }
            }
            text x=(left.midpoint(right)) y=(HEIGHT - 8.0) text-anchor="middle" { (self.x.title) }
            text transform={ "translate(13," (top.midpoint(bottom)) ") rotate(-90)" } text-anchor="middle" { (self.y.title) }
        }
    }

    fn marks(&self, series: &Series) -> Markup {
        let pixels = || series.points.iter().map(|&point| self.pixel(point));
        let line: String = pixels().map(|(x, y)| format!("{x},{y} ")).collect();
        let radius = if series.mark == Mark::Dots { 2.2 } else { 3.2 };
        html! {
            @if series.mark != Mark::Dots {
                polyline points=(line) fill="none" stroke=(colour(series.colour)) stroke-width="2" stroke-linejoin="round" {}
            }
            @if series.mark != Mark::Line {
                g fill=(colour(series.colour)) fill-opacity=[(series.mark == Mark::Dots).then_some(0.55)] {
                    @for (x, y) in pixels() { circle cx=(x) cy=(y) r=(radius) {} }
                }
            }
        }
    }

    pub fn render(&self) -> Markup {
        html! {
            svg.chart viewBox={ "0 0 " (WIDTH) " " (HEIGHT) } role="img" aria-label={ (self.y.title) " against " (self.x.title) } {
                (self.axes())
                @for guide in &self.guides {
                    @let [from, to] = guide.map(|point| self.pixel(point));
                    line.guide x1=(from.0) y1=(from.1) x2=(to.0) y2=(to.1) {}
                }
                @for series in &self.series { (self.marks(series)) }
            }
            div.legend {
                @for series in self.series.iter().filter(|series| !series.name.is_empty()) {
                    span { i style={ "background:" (colour(series.colour)) } {} (series.name) }
                }
            }
        }
    }
}

/// A bar from `from` to `to` along `axis`, to fill a table cell. With a `dot`, it is an error bar.
pub fn bar(axis: &Axis, (from, to): (f64, f64), dot: Option<f64>, colour_index: usize) -> Markup {
    let at = |value: f64| format!("{:.1}%", 100.0 * axis.share(value).clamp(0.0, 1.0));
    html! {
        svg stroke=(colour(colour_index)) fill=(colour(colour_index)) aria-hidden="true" {
            line x1=(at(from)) x2=(at(to)) y1="8" y2="8" stroke-width=(if dot.is_some() { 2 } else { 12 }) {}
            @if let Some(dot) = dot { circle cx=(at(dot)) cy="8" r="3.5" {} }
        }
    }
}

pub fn figure(title: &str, caption: &str, content: Markup) -> Markup {
    html! { figure { h3 { (title) } figcaption { (caption) } (content) } }
}
