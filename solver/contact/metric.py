"""The metric: ρ = max(rho_scale / Σ(bᵢ²/Sᵢ), rho_floor·K), over a row's free vertices."""

from typing import NamedTuple

from almviz.solver.arrays import Floats
from almviz.solver.contact.law import Law, Terms
from almviz.solver.contact.rows import Rows
from almviz.solver.geometry.closest import Weights
from almviz.solver.parallel.formulas import formula
from almviz.solver.parallel.lanes import Index, Lanes, Mask, greatest
from almviz.solver.parallel.records import by_reference

# A row whose free vertices all have weight 0 would otherwise have an infinite metric.
LEAST_WEIGHT_SQUARED = 0.01


@by_reference
class Compliance(NamedTuple):
    """1/S for each vertex, m/N; 0 for one that is not free."""

    normal: Floats  # (V,) by the chosen rule
    tangent: Floats  # (V,) by inertia


def unfloored_metric(law: Law, corners: tuple[Index, ...], b: Weights, compliance: Floats) -> Lanes:
    softness = [compliance[corner] for corner in corners]
    total = sum(weight * weight * own for weight, own in zip(b, softness, strict=True))
    return law.rho_scale / greatest(total, LEAST_WEIGHT_SQUARED * greatest(*softness))


def has_free_vertex(corners: tuple[Index, ...], compliance: Compliance) -> Mask:
    return sum(compliance.tangent[corner] for corner in corners) > 0.0


@formula
def metric(terms: Terms, rows: Rows, row: Index) -> Lanes:
    return greatest(rows.rho_unfloored[row], terms.rho_floor)
