"""The intermediate representation: small, structured, in SSA form, and made to be read."""
