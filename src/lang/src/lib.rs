//! The module language: syntax, values, expressions, functions and diagnostics.
