"""Named materials, and where their numbers come from."""

from typing import NamedTuple


class Material(NamedTuple):
    density: float  # kg/m³
    modulus: float  # Young's, Pa
    poisson: float
    thickness: float | None  # m, of a sheet. With none it is only a solid.
    source: str
    can_be_solid: bool = False
    rigidity: float | None = None  # N·m, in bending. With none it is that of a thin plate.

    def keys(self, *, is_solid: bool, edge: float) -> dict[str, float]:
        """The keys of a body that it stands for. `edge` is the body's median edge, m."""
        nu, mu = self.poisson, self.modulus / (2 * (1 + self.poisson))
        if is_solid:
            lame = 2 * mu * nu / (1 - 2 * nu)
            return {"density": self.density, "stretch_stiffness": mu, "area_stiffness": lame}
        assert self.thickness
        plate = self.modulus * self.thickness**3 / (12 * (1 - nu * nu))
        return {
            "density": self.density * self.thickness,
            "stretch_stiffness": mu * self.thickness,
            "area_stiffness": 2 * mu * nu / (1 - nu) * self.thickness,  # Its faces carry no load.
            # An edge's ½·k·L·θ² is a square cell's ½·B·κ²·L², with θ = κ·L.
            "bend_stiffness": (self.rigidity or plate) / edge,
        }


_PENAVA = "Penava et al. (2014)"
MATERIALS = {
    "silk": Material(
        473.0,
        0.821e6,
        0.243,
        0.146e-3,
        "An estimate: the measured cotton, thinned to the 69 g/m² of a 16-momme silk.",
    ),
    "cotton": Material(473.0, 0.821e6, 0.243, 0.318e-3, f"A woven cotton, measured by {_PENAVA}."),
    "wool": Material(413.0, 0.170e6, 0.277, 0.568e-3, f"A woven wool, measured by {_PENAVA}."),
    "denim": Material(
        324.0,
        0.456e6,
        0.0,
        1e-3,
        "Weight and stretch: the 11 oz denim of Wang, O'Brien and Ramamoorthi (2011), as the "
        "geometric mean of its two directions at rest. Bending: the mean of six denims on a "
        "Kawabata tester (Journal of Textiles, 2016, article 4614168).",
        rigidity=1.7e-5,
    ),
    "rubber": Material(
        950.0,
        1.5e6,
        0.45,
        0.3e-3,
        "Round figures for soft natural rubber, as a sheet of 0.3 mm or a solid. Real rubber has "
        "a Poisson's ratio of nearly 0.5; 0.45 is far cheaper to solve.",
        can_be_solid=True,
    ),
    "foam": Material(
        50.0, 3e4, 0.3, None, "Round figures for the foam of a cushion.", can_be_solid=True
    ),
}


def materials_for(*, is_solid: bool) -> list[str]:
    return [
        name
        for name, each in MATERIALS.items()
        if (each.can_be_solid if is_solid else each.thickness)
    ]
