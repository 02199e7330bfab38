//! Judging, on histories that real clusters left.
