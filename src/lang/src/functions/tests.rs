//! What the conformance cases cannot see: limits, secrecy, cost and all that needs a host.
