"""Opens a port, with an error that names the setting."""

import socket

from hostwise_core.errors import HostwiseError


def listen(address: str, port: int, setting: str) -> socket.socket:
    """An empty address is every address, IPv6 included where there is any."""
    try:
        if not address and socket.has_dualstack_ipv6():
            return socket.create_server(("", port), family=socket.AF_INET6, dualstack_ipv6=True)
        return socket.create_server((address, port), family=socket.AF_INET6 if ":" in address else socket.AF_INET)
    except OSError as error:
        raise HostwiseError(f"cannot listen on port {port} ({setting}): {error.strerror}") from None
