"""From raw cells to numbers, categories and the label."""
