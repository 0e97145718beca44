"""Prints values as C++ expressions, and checks each against the value that it stands for."""
