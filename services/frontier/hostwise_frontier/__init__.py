"""Chooses what is fetched next."""
