//! The built-in adapter for Node.
