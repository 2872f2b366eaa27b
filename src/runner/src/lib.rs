//! The runner API, and one plan or apply from request to result.
