//! Loads, validates, plans and applies a configuration.
