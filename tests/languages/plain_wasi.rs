//! The examples that use no SDK.
