"""Keeps every test away from real AWS, and provides the sandbox."""

import gc
import ipaddress
import os
import socket
import sys
from functools import cache

import pytest
import typer.main

from sagekeeper.cli.commit import SYSTEMS
from sagekeeper.sandbox.core import Sandbox


def is_loopback(host):
    host = host.decode() if isinstance(host, bytes) else host
    try:
        return host in (None, "localhost") or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def refuse_the_network(event, arguments):
    """An audit hook: Python calls it before a socket connects, sends or looks up a name."""
    if event in ("socket.connect", "socket.sendto", "socket.sendmsg"):
        sock, address = arguments
        if address is None or sock.family not in (socket.AF_INET, socket.AF_INET6):
            return
        host = address[0]
    elif event in ("socket.getaddrinfo", "socket.gethostbyname"):
        host = arguments[0]
    else:
        return
    if not is_loopback(host):
        raise RuntimeError(f"tests may reach only loopback, not {host}")


def pytest_configure():
    for name in [name for name in os.environ if name.startswith(("AWS_", "SAGEKEEPER_", *SYSTEMS))]:
        del os.environ[name]
    os.environ.update(
        AWS_ACCESS_KEY_ID="testing",
        AWS_SECRET_ACCESS_KEY="testing",
        AWS_DEFAULT_REGION="us-east-1",
        AWS_CONFIG_FILE=os.devnull,
        AWS_SHARED_CREDENTIALS_FILE=os.devnull,
        AWS_EC2_METADATA_DISABLED="true",
        # A proxy on loopback would carry a request past the guard.
        NO_PROXY="*",
        no_proxy="*",
    )
    sys.addaudithook(refuse_the_network)
    # botocore's and moto's models are millions of objects, which each full collection would walk.
    gc.set_threshold(50_000, 20, 100)
    # Typer builds every command from its signature on each run, and a test makes many runs.
    typer.main.get_command = cache(typer.main.get_command)


@pytest.fixture
def aws():
    """The simulated account alone."""
    with Sandbox(service=False) as account:
        yield account


@pytest.fixture
def sandbox():
    """The simulated account with the service running in it."""
    with Sandbox() as account:
        yield account
