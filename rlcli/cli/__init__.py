"""Commands: parse, call, print. The only package that imports rich."""
