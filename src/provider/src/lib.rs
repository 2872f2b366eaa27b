//! Provider plugins: processes and protocols 5 and 6.
