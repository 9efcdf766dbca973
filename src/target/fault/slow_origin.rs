//! `slow_origin`: every query takes longer by a factor, and holds its connection meanwhile.

use super::Effect;
use crate::app::origin::Origin;

pub fn inject(origin: &Origin, factor: f64) -> Effect<'_> {
    origin.slowness.apply(factor);
    Effect::until(move || origin.slowness.lift(factor))
}
