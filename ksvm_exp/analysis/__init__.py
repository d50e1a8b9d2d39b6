"""Pure functions from stored rows to tables and typed findings. report/text/ words them."""
