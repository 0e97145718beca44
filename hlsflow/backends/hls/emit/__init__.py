"""Prints a program tree as C++: its files, functions, declarations and statements."""
