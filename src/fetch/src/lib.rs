//! Provider installation, lock files and caches.
