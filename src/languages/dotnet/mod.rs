//! The dotnet policy.
