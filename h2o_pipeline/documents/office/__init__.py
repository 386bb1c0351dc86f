"""What the readers of word-processor and slide formats share: numbering, symbols, equations, tables and charts."""
