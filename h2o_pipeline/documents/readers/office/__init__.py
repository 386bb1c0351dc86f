"""Word-processor and slide formats. The readers are `docx`, `rtf`, `pptx`, `opendocument` and `legacy` (`doc`, `ppt`).

`wordml` and `drawingml` are the text of Word and of slides, and RTF and PPT are translated into them. All share
`outline`, `numerals`, `symbols`, `equations` and `charts`.
"""
