//! One policy for each language. Nothing outside this folder names a language.

mod custom;
mod dialect;
mod dotnet;
mod go;
mod java;
mod javascript;
mod js_debug;
mod native;
mod plan;
mod policy;
mod python;
mod ruby;

pub use dialect::*;
pub use plan::*;
pub use policy::*;
