"""How things stand: status, doctor, paths, settings, the dashboard's queries and the change feed."""
