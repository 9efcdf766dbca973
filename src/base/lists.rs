//! Adding up and grouping short lists.

/// Groups the items that are the `same`, in the order of their first appearance.
pub fn grouped<T>(
    items: impl IntoIterator<Item = T>,
    same: impl Fn(&T, &T) -> bool,
) -> Vec<Vec<T>> {
    let mut groups: Vec<Vec<T>> = Vec::new();
    for item in items {
        match groups.iter_mut().find(|group| same(&group[0], &item)) {
            Some(group) => group.push(item),
            None => groups.push(vec![item]),
        }
    }
    groups
}

/// The first item of each group.
pub fn distinct<T>(items: impl IntoIterator<Item = T>, same: impl Fn(&T, &T) -> bool) -> Vec<T> {
    grouped(items, same).into_iter().map(|mut group| group.swap_remove(0)).collect()
}

/// Adds by position. If `parts` is longer, as after an interruption, its tail is copied.
pub fn add_each<T: Clone>(sums: &mut Vec<T>, parts: &[T], add: impl Fn(&mut T, &T)) {
    sums.iter_mut().zip(parts).for_each(|(sum, part)| add(sum, part));
    sums.extend(parts.iter().skip(sums.len()).cloned());
}
