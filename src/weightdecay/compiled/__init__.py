"""SIMD, special functions, random draws and compiling. Nothing here knows of the model."""
