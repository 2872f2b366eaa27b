//! Addresses, schemas, state, plans and how they are shown.
