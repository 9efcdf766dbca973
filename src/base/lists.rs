//! Adding up lists whose items line up by position.

/// Where `parts` is the longer, as after an interruption, its tail is kept as it is.
pub fn add_each<T: Clone>(sums: &mut Vec<T>, parts: &[T], add: impl Fn(&mut T, &T)) {
    sums.iter_mut().zip(parts).for_each(|(sum, part)| add(sum, part));
    sums.extend(parts.iter().skip(sums.len()).cloned());
}
