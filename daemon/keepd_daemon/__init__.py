"""The keepd daemon. docs/architecture.md lists its packages, in the order in which imports point."""
