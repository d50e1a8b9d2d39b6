"""One trial, or one replicate of subset simulation: a pure function of a problem and a number."""
