"""All the English of a study: one template for each kind of finding, and their vocabulary."""
