//! Line and scatter charts as inline SVG.

use maud::{Markup, html};

pub use crate::plot::{Axis, Point};
use crate::plot::{Plot, svg};

/// The style sheet has this many colours, and then grey.
pub const COLOURS: usize = 10;

pub fn colour(index: usize) -> String {
    format!("var(--c{})", index.min(COLOURS))
}

#[derive(Clone, Copy, PartialEq)]
pub enum Mark {
    Line,
    LineWithDots,
    Dots,
    /// The area within the points.
    Band,
}

pub struct Series {
    name: String,
    pub colour: usize,
    mark: Mark,
    points: Vec<Point>,
}

impl Mark {
    /// The `points`, drawn so. With an empty `name`, they stay out of the legend.
    pub fn of(self, name: &str, colour: usize, points: impl IntoIterator<Item = Point>) -> Series {
        Series { name: name.to_owned(), colour, mark: self, points: points.into_iter().collect() }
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
    pub fn new(x_title: &str, y_title: &str, series: impl IntoIterator<Item = Series>) -> Self {
        let series = Vec::from_iter(series);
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

    pub fn figure(self, title: &str, caption: &str) -> Markup {
        let mut plot = Plot::new([420.0, 290.0], [62.0, 22.0, 10.0], self.x, self.y);
        self.guides.iter().for_each(|&ends| plot.guide(ends));
        for series in &self.series {
            let (colour, points) = (colour(series.colour), || series.points.iter().copied());
            match series.mark {
                Mark::Dots => plot.dots(&colour, 4.4, 0.55, points()),
                Mark::Band => plot.area(&colour, points()),
                _ => plot.line(&colour, points()),
            }
            if series.mark == Mark::LineWithDots {
                plot.dots(&colour, 6.4, 1.0, points());
            }
        }
        let content = html! {
            (svg(&[plot], None))
            div.legend {
                @for series in self.series.iter().filter(|series| !series.name.is_empty()) {
                    span { i style={ "background:" (colour(series.colour)) } {} (series.name) }
                }
            }
        };
        figure(title, caption, content)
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
