"""Newton's own arrays in its own unit, from which `almviz reduce` builds a small model again."""

from typing import Any

import numpy as np

_OF_ELEMENTS = {
    "particle": ("mass", "radius"),
    "tri": ("poses", "materials", "areas"),
    "edge": ("rest_angle", "rest_length", "bending_properties"),
    "tet": ("poses", "materials"),
    "spring": ("rest_length", "stiffness", "damping"),
    "shape": (
        *("type", "scale", "margin", "material_ke", "material_kd", "material_kf", "material_mu"),
        "material_restitution",
    ),
}


def own_arrays(model: Any, kept: dict[str, Any], numbers: Any, poses: Any) -> dict[str, Any]:
    """`kept` has the elements that are recorded, and `numbers` each particle's number there."""
    arrays = {}
    if model.edge_count:
        corners = numbers[model.edge_indices.numpy()]
        kept = kept | {"edge": np.flatnonzero((corners[:, 2:] >= 0).all(axis=1))}
        arrays["edge_indices"] = corners[kept["edge"]].astype(np.int32)
    for element, own in kept.items():
        for name in (f"{element}_{end}" for end in _OF_ELEMENTS[element] if len(own)):
            arrays[name] = getattr(model, name).numpy()[own]
    if len(shapes := kept["shape"]):
        # A recording turns a closed mesh outwards, and its first triangle tells whether it did.
        sources = (getattr(model.shape_source[number], "indices", [0, 0, 0]) for number in shapes)
        arrays["shape_first_triangle"] = np.array([np.ravel(own)[:3] for own in sources])
        arrays["shape_pose"] = poses
    return arrays
