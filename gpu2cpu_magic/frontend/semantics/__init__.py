"""What the syntax means: types, scopes, lookup, overloads and classes."""
