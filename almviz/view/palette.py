"""The colours of each theme. n is red and d is green in all of them."""

from dataclasses import dataclass

from almviz.core.scene.scene import Scene


@dataclass(frozen=True, kw_only=True)
class Palette:
    window: str
    panel: str
    border: str
    text: str
    muted: str
    accent: str
    warning: str
    error: str
    ground: str
    fixed: str
    fixed_edge: str
    bodies: tuple[str, ...]
    back: str  # is mixed into the colour of a sheet's back
    grid: str
    edge: str
    normal: str
    direction: str
    witness: str
    plane: str
    row_force: str
    net_force: str
    outline: str
    truncated: str
    capped: str
    selection: str
    trial: str
    ghost: str
    partner: str
    placed_plane: str
    driven: str
    hidden_row: str
    note: str
    pull: str

    def tint(self, colour: str) -> str:
        """`colour` is the name of a field, or #rrggbb."""
        return colour if colour.startswith("#") else getattr(self, colour)

    def body_colours(self, scene: Scene) -> list[str]:
        colours, free = [], 0
        for body in scene.original.bodies:
            colours.append(self.fixed if body.fixed else self.bodies[free % len(self.bodies)])
            free += not body.fixed
        return colours


BACK_TINT = 0.85  # the share of `back` in the colour of a sheet's back

# These tell compared runs apart. They are clear in both themes, and avoid n's red and d's green.
RUN_COLOURS = (
    "#2f7de1",
    "#f08c00",
    "#9b59e0",
    "#14a9b8",
    "#e0509a",
    "#8d6e3f",
    "#7cc4f0",
    "#b5a300",
    "#a8437f",
)

TRACE_COLOURS = (*RUN_COLOURS[1:6], RUN_COLOURS[0])  # of traced vertices; cloth is blue too
AXIS_COLOURS = (RUN_COLOURS[1], RUN_COLOURS[2], RUN_COLOURS[0])  # of x, y and z

# The field of a palette in which each part of the momentum ledger is plotted.
LEDGER_COLOURS = {
    "change": "ghost",
    "contact": "row_force",
    "pins": "plane",
    "truncation": "capped",
    "residual": "net_force",
    "gravity": "outline",
    "pull": "pull",
}

PALETTES = {
    "light": Palette(
        window="#eef0f3",
        panel="#ffffff",
        border="#d3d8df",
        text="#1d2530",
        muted="#626d7c",
        accent="#2563eb",
        warning="#b45309",
        error="#c81e1e",
        ground="#f5f7fa",
        fixed="#d9dde3",
        fixed_edge="#b2b9c3",
        bodies=("#8fbcf2", "#f3d08a", "#c9b0ee", "#93d7dd", "#eeb3c8"),
        back="#fbe3c4",
        grid="#c5cbd4",
        edge="#4f6f99",
        normal="#e01e24",
        direction="#12a150",
        witness="#1d2530",
        plane="#0891b2",
        row_force="#e07b00",
        net_force="#6d28d9",
        outline="#1d2530",
        truncated="#a16207",
        capped="#d6249f",
        selection="#1040e0",
        trial="#8b3fd9",
        ghost="#7c8798",
        partner="#4b5563",
        placed_plane="#8b3fd9",
        driven="#00a3a3",
        hidden_row="#7c3a0e",
        note="#b7791f",
        pull="#6f9400",
    ),
    "dark": Palette(
        window="#1b1f26",
        panel="#242932",
        border="#39404c",
        text="#e3e7ee",
        muted="#98a2b3",
        accent="#5b9bff",
        warning="#f2b24c",
        error="#ff7b7b",
        ground="#20252d",
        fixed="#4b5361",
        fixed_edge="#687282",
        bodies=("#4a7fc9", "#b08a3e", "#8465bd", "#3b929b", "#b0647f"),
        back="#c9ab86",
        grid="#3a424f",
        edge="#b4cdf0",
        normal="#ff4d4d",
        direction="#3ddc84",
        witness="#ffffff",
        plane="#4dd7ee",
        row_force="#ffa938",
        net_force="#c9a6ff",
        outline="#f1f4f8",
        truncated="#e0b040",
        capped="#ff66cc",
        selection="#fff04d",
        trial="#d9a8ff",
        ghost="#a3adbd",
        partner="#cbd5e1",
        placed_plane="#d9a8ff",
        driven="#3fe0e0",
        hidden_row="#f3cfa6",
        note="#f6c567",
        pull="#c3e65a",
    ),
}
