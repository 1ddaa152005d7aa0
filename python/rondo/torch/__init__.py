"""Helpers for a PyTorch job that loses and gains ranks.

The backend itself needs no import: init_process_group("rondo"). On any other backend these helpers act as if nobody died.
"""

from rondo.torch._ranks import alive, leader
from rondo.torch._sampler import Sampler
from rondo.torch._state import State

__all__ = ["Sampler", "State", "alive", "leader"]
