"""HTML, for every format that holds some. Nothing is fetched and no script runs.

`tree` parses a page with its `styles`, `folds` drops what stays hidden, `article` drops a site's furniture, and
`writer` adds the rest to an outline, with the help of `looks`, `fields`, `lists`, `grid` and `mathml`.
"""
