"""Reads a plan, in whichever format it comes, into units."""

from swarm.plans.argument import looks_like_path
from swarm.plans.plan import Plan
from swarm.plans.read import parse_plan, read_plan

__all__ = ["Plan", "looks_like_path", "parse_plan", "read_plan"]
