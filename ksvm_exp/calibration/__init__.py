"""Check the intervals of studies and plans against problems whose answers are known."""
