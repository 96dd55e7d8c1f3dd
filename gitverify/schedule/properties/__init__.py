"""Declared properties: each kind's checker, and the gate that holds commits to them."""
