from tests.support.in_process import InProcessDaemon
from tests.support.references import requests


def test_every_request_has_one_route(sandbox):
    with sandbox.entered(), InProcessDaemon(sandbox) as daemon:
        assert sorted(route.method for route in daemon.app.routes) == sorted(requests())
