"""Each spreadsheet format's way to a `Sheet`, and what they share: typed values, formulas, and the grid of rows."""
