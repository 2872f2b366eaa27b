//! Tests of the provisioner.
