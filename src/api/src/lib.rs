//! The custom resources of loam.dev.
