//! Only a right answer is a success, and every acknowledged write is accounted for.
