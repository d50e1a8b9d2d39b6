"""Identify, reload and check the code that users bring, so that an edit gets new rows."""
