"""The tables of kernels, whose data already lies in the memory of the GPU or of the CPU."""

from benchmarks.campaign.layout import (
    Cells,
    Summary,
    Table,
    amount,
    in_events,
    in_nside,
    is_peer,
    memory,
    time_of,
    where,
    who,
    whole_time,
)
from benchmarks.campaign.steps import CEILING, Step

QUERIES = [
    "missing ET",
    "pt of all jets",
    "pt of central jets",
    "missing ET with two hard jets",
    "missing ET with a pair of muons",
    "the triple of jets nearest the top's mass",
    "summed pt of jets far from leptons",
    "transverse mass of a third lepton",
]
RUNGS = [
    "one frame a call",
    "batches and streams",
    "no barriers",
    "pinned input",
    "fewer launches",
    "overlap",
    "results read in place",
    "float32",
]
TRANSFORMS = {
    "sht_synthesis": "synthesis of one map",
    "sht_adjoint": "adjoint of one map",
    "sht_synthesis_spin2": "synthesis of Q and U",
    "sht_adjoint_spin2": "adjoint of Q and U",
}
VARIANTS = {
    "gauss": "one map on a Gauss-Legendre grid",
    "streamed": "one map of many, with its copies",
    **{f"spin{spin}": f"two maps of spin {spin}" for spin in (3, 30, 100, 1000)},
}
IN_BOTH_PRECISIONS = {
    "add": "x + y",
    "axpy": "a x + y",
    "transform": "sqrt(x^2 + 1) + sin(x)",
    "sum": "sum",
    "dot": "dot product",
    "norm": "norm",
    "min": "minimum",
    "max": "maximum",
}
VECTOR_KERNELS = {
    **{f"{work}_f{bits}": f"{name}, float{bits}" for work, name in IN_BOTH_PRECISIONS.items() for bits in (32, 64)},
    "moments_f32": "moments, float32",
    "functor_f32": "a user's own function, float32",
    "uniform_f32": "uniform random numbers, float32",
    "normal_f32": "normal random numbers, float32",
    "scan_u32": "running sum, uint32",
    "compact_f32": "keeping a quarter, float32",
    "histogram_f64": "histogram, float64",
}


def share_of_copy(step: Step, summary: Summary) -> float | None:
    """Against the copy on the same backend and threads: of the same size if there is one, or else the largest."""
    copies = [other for other in summary if (other.work, other.threads) == ("copy", step.threads)]
    if not copies:
        return None
    return summary[step].rate / summary[max(copies, key=lambda copy: (copy.size == step.size, copy.size))].rate


def time_and_bandwidth(step: Step, summary: Summary) -> Cells:
    text = time_of(step, summary)
    if step.implementation == CEILING or step.work == "dilepton_file":
        text += f" ({1e-9 * summary[step].rate:.0f} GB/s)"
    elif not is_peer(step) and (share := share_of_copy(step, summary)):
        text += f" ({share:.0%})"
    return {who(step): text}


def by_hardware_and_size(step: Step, summary: Summary) -> Cells:
    return {f"{who(step)}, {in_events(step)}": time_of(step, summary)}


def by_consumer(step: Step, summary: Summary) -> Cells:
    _, window, consumer, _ = step.work.split("_")
    return {f"{window}, {'kept' if consumer == 'keep' else 'discarded'}": time_of(step, summary, step.size)}


def time_and_flops(step: Step, summary: Summary) -> str:
    return f"{time_of(step, summary)} ({1e-12 * summary[step].operations / summary[step].seconds:.1f} TFLOP/s)"


def by_nside(step: Step, summary: Summary) -> Cells:
    text = time_and_flops(step, summary) if "legendre" in step.work else time_of(step, summary)
    return {in_nside(step): text + (f" ({memory(summary[step].device_bytes)})" if "synthesis" in step.work else "")}


def by_direction(step: Step, summary: Summary) -> Cells:
    direction = "adjoint" if "adjoint" in step.work or "transpose" in step.work else "synthesis"
    return {f"{direction}, {where(step)}": (time_and_flops if "sweep" in step.work else time_of)(step, summary)}


TABLES = {
    "dilepton": Table(
        "the dilepton kernels",
        "masses of lepton pairs",
        {"dilepton_f64": "float64", "dilepton_f32": "float32", "dilepton_file": "float64, from a file to a file"},
        time_and_bandwidth,
        in_events,
    ),
    "queries": Table(
        "the ADL kernels",
        "analysis",
        {
            **{f"adl_q{number}": f"{number}. {name}" for number, name in enumerate(QUERIES, 1)},
            "adl_all": "all eight, compiled",
            "adl_all/file": "all eight, as adl.toml",
            "adl_dilepton": "lepton pairs, compiled",
            "adl_dilepton/file": "lepton pairs, as dilepton.toml",
            "variations_nominal": "an analysis without variations",
            "variations_twenty_weights": "the same with twenty weights",
        },
        by_hardware_and_size,
    ),
    "ladder": Table(
        "the pipeline's gains",
        "time a frame",
        {
            f"ladder_{window}_{consumer}_{number}": f"{number}. {name}"
            for number, name in enumerate(RUNGS, 1)
            for window in ("3x3", "9x9")
            for consumer in ("discard", "keep")
        },
        by_consumer,
    ),
    "transforms": Table(
        "transforms on the GPU",
        "on the GPU",
        TRANSFORMS
        | {
            "sht_legendre": "Legendre stage",
            "sht_legendre_transpose": "Legendre stage, adjoint",
            "sht_ring_fft": "FFTs of the rings",
            "sht_ring_fft_transpose": "FFTs of the rings, adjoint",
            "sht_plan": "making a plan",
        },
        by_nside,
        backends=("cuda",),
    ),
    "ducc": Table("transforms on the CPU", "on the CPU", TRANSFORMS, size=in_nside, backends=("openmp",)),
    "variants": Table(
        "other transforms",
        "transform",
        {f"sht_{way}_{kind}": name for kind, name in VARIANTS.items() for way in ("synthesis", "adjoint")},
        by_direction,
        in_nside,
    ),
    "legendre": Table(
        "the Legendre sums",
        "Legendre sums",
        {
            f"sweep_{maps}_{units}{way}": f"{maps} {'map' if maps == 1 else 'maps'}, {name}"
            for units, name in (("vector", "no tensor cores"), ("tensor", "tensor cores"))
            for maps in (1, 2, 4, 8)
            for way in ("", "_transpose")
        },
        by_direction,
        in_nside,
    ),
    "sky_steps": Table(
        "other steps on skies",
        "step",
        {
            "sht_rotation": "rotating T, E and B",
            "sht_coupling": "a mask's four coupling matrices",
            "sht_product": "multiplying two matrices of lmax x lmax",
            "sht_download": "floor: copying one map from the GPU",
        },
        whole_time,
        in_nside,
    ),
    "vector": Table(
        "the vector kernels",
        "kernel",
        {"copy": "a plain copy", "upload": "a copy to the GPU"} | VECTOR_KERNELS,
        time_and_bandwidth,
        lambda step: amount(step.size, "numbers"),
    ),
}
