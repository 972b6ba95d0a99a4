"""Sessions in kon's layout: `projects/<repo>/sessions/<id>/session.json`, with artifacts beside it."""
