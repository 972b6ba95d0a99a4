"""Search by meaning. Only `service` and `location` can be imported without the `semantic` extra."""
