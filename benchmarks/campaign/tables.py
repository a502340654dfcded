"""The generated parts of the performance page."""

import textwrap
from collections.abc import Iterable
from typing import Any

from benchmarks.campaign import job_tables, kernel_tables
from benchmarks.campaign.layout import PEER_NAMES, Summary

TABLES = job_tables.TABLES | kernel_tables.TABLES
"""The keys are the names of the page's markers."""


def shows(step_name: str) -> bool:
    return any(table.name_of(step_name) for table in TABLES.values())


def sections(summary: Summary) -> dict[str, str]:
    return {name: table.text(summary) for name, table in TABLES.items() if table.rows(summary)}


def leads_of_peers(summaries: dict[str, Summary]) -> str:
    """Takes the campaign of each table."""
    leads = [lead for name in TABLES if name in summaries for lead in TABLES[name].leads_of_peers(summaries[name])]
    items = (textwrap.fill(f"- {lead}", 120, subsequent_indent="  ", break_on_hyphens=False) for lead in leads)
    return ("\n".join(items) or "No peer is ahead in any table.") + "\n"


def machine(environment: dict[str, Any]) -> str:
    def known(parts: Iterable[tuple[str, object]]) -> str:
        return ", ".join(f"{name} {value}".strip() for name, value in parts if value)

    hardware = [("", environment["gpu"]), ("driver", environment["driver"]), ("", environment["cpu"])]
    tools = [("", "compiler"), ("for", "cpu_arch"), ("CUDA", "cuda"), ("Kokkos", "kokkos"), ("HDF5", "hdf5")]
    peers = {PEER_NAMES.get(name, name): version for name, version in environment["peers"].items()}
    commit = ("commit", (environment["commit"] or "")[:7])
    software = known([commit, *((name, environment[key]) for name, key in tools), *peers.items()])
    return f"{known(hardware)} ({environment['cores']} cores); {software}.\n"
