"""How the ranks of a new job find each other through PyTorch's store."""

from __future__ import annotations

import contextlib
import json
import secrets
import socket
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from urllib.parse import urlsplit

import torch.distributed as dist

from _rondo_store import variable
from rondo._errors import InvalidError

_LOOPBACK = "127.0.0.1"
_MAX_SEEDS = 16


@dataclass
class _Card:
    """What each rank publishes."""

    hostname: str
    address: str  # Empty on the store's own host, which each rank knows by a name of its own.
    port: int
    job: str

    @property
    def host(self) -> tuple[str, str]:
        return self.hostname, self.address


@contextlib.contextmanager
def meet(store: dist.Store, rank: int, size: int) -> Iterator[tuple[dict[str, str], int]]:
    """Yields the settings to join with, and the number of ranks on this host. The port is reserved meanwhile."""
    store_host = _host_of(store)
    bound = urlsplit("//" + variable("RONDO_BIND")).hostname or ""
    with _reserved_port() as port:
        address = bound if bound not in ("", "0.0.0.0", "::") else _own_address(store_host)
        own = _Card(socket.gethostname(), address, port, "torch-" + secrets.token_hex(8))
        cards = _exchange(store, rank, size, own)
        elsewhere = list({card.host: card for card in cards if card.host != own.host}.values())[:_MAX_SEEDS]
        if elsewhere and not variable("RONDO_SECRET"):
            raise InvalidError("rondo: the ranks are on several hosts: set RONDO_SECRET to the same random string on all")
        seeds = [_join_address(card.address or store_host, card.port) for card in elsewhere]
        settings = {
            "RONDO_RANK": str(rank),
            "RONDO_WORKERS": str(size),
            "RONDO_JOB": cards[0].job,
            "RONDO_BIND": _join_address(bound if elsewhere else _LOOPBACK, port),
            "RONDO_JOIN": ",".join(seeds or [_join_address(_LOOPBACK, cards[0].port)]),
        }
        yield settings, sum(card.host == own.host for card in cards)


def _exchange(store: dist.Store, rank: int, size: int, own: _Card) -> list[_Card]:
    # A store may outlive a job, and then still has its cards.
    attempt = f"rondo/{variable('TORCHELASTIC_RESTART_COUNT')}"
    prefix = f"{attempt}/{store.add(f'{attempt}/jobs/{rank}', 1)}"
    store.set(f"{prefix}/{rank}", json.dumps(asdict(own)))
    return [_Card(**json.loads(card)) for card in store.multi_get([f"{prefix}/{each}" for each in range(size)])]


def _host_of(store: dist.Store) -> str:
    while isinstance(store, dist.PrefixStore):
        store = store.underlying_store
    return store.host if isinstance(store, dist.TCPStore) else ""


def _own_address(store_host: str) -> str:
    """Returns the address from which this host reaches the store, or its name if the store is not on the network."""
    if not store_host:
        return socket.gethostname()
    family, kind, _, _, peer = min(socket.getaddrinfo(store_host, 9, type=socket.SOCK_DGRAM))
    with socket.socket(family, kind) as probe:
        probe.connect(peer)  # This asks the routing table, and sends nothing.
        own: str = probe.getsockname()[0]
    return "" if own in (peer[0], _LOOPBACK) else own


def _join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


@contextlib.contextmanager
def _reserved_port() -> Iterator[int]:
    """Holds a TCP port whose UDP twin is free. The library can bind it, since this socket does not listen."""
    while True:
        with socket.socket() as tcp:
            tcp.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            tcp.bind(("", 0))
            port = tcp.getsockname()[1]
            if _free_for_udp(port):
                yield port
                return


def _free_for_udp(port: int) -> bool:
    with socket.socket(type=socket.SOCK_DGRAM) as udp, contextlib.suppress(OSError):
        udp.bind(("", port))
        return True
    return False
