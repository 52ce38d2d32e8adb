"""Families of rule that were not used until the engine was finished."""

from .rule_systems import Family

FAMILIES: list[Family] = []
