//! `drop_fills`: some of what is read from the origin never reaches the cache.

use super::Effect;
use crate::app::origin::Origin;
use crate::base::units::Share;

pub fn inject(origin: &Origin, dropped: Share) -> Effect<'_> {
    let kept = 1.0 - dropped.fraction();
    origin.fills_kept.apply(kept);
    Effect::until(move || origin.fills_kept.lift(kept))
}
