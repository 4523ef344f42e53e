"""A reserved port is kept from everyone but the server that it is meant for."""

import socket

import pytest

from devtools.ports import is_free, reserve_port


def test_a_port_is_held_before_and_after_its_server_runs():
    address = ("127.0.0.1", reserve_port())
    for _ in range(2):
        with socket.socket() as stranger, pytest.raises(OSError, match="in use"):
            stranger.bind(address)
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        assert is_free(address[1])
        with socket.create_server(address):
            assert not is_free(address[1])
