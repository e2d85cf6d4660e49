"""The commands: arguments in, one call, output out."""
