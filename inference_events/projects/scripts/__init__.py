"""C# and GDScript, read for the sizes that they state. No script is ever run.

Both languages are parsed with tree-sitter into one small syntax. A function is then followed on
paper: numbers and lengths are known where the source settles them, and all else is `Unknown`.
"""
